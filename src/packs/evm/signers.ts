import { keccak256, toHex } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { z } from "zod";
import { CHAINS, MAINNETS, type Hex } from "../../../machines/evm/chains.ts";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import { readVariables, variable, type Environment } from "../../core/variables.ts";
import type { EvmSigner } from "./signer.ts";

export interface LocalSignerOptions {
  /** 32 bytes of hex, with or without `0x`. */
  privateKey?: string;
  /** In place of `privateKey`: a throwaway key that is forgotten when the process ends. */
  generate?: boolean;
  /** Your word that `privateKey` is a throwaway, which holds nothing on any mainnet. */
  fork?: boolean;
  allowMainnet?: boolean;
  /** Unused, since the engine broadcasts. Sato Kit takes it. */
  rpc?: unknown;
}

const keySchema = z
  .string()
  .trim()
  .regex(/^(0x)?[\da-f]{64}$/i, "must be 32 bytes of hex")
  .transform((key): Hex => `0x${key.slice(-64)}`)
  // viem's error for a number outside the curve's order would quote the key.
  .refine((key) => /[^0x]/.test(key) && !/^0xf{31}/i.test(key), "is not a valid key");

const optionsSchema = z
  .strictObject({
    privateKey: keySchema.optional(),
    generate: z.boolean().optional(),
    fork: z.boolean().optional(),
    allowMainnet: z.boolean().optional(),
    rpc: z.unknown().optional(),
  })
  .refine(({ privateKey, generate }) => !privateKey === !!generate, "give either privateKey or generate: true")
  .refine(
    ({ allowMainnet, fork, generate }) => !(allowMainnet && (fork ?? generate)),
    "a throwaway key cannot allowMainnet",
  );

/**
 * A key in this process. It refuses mainnets unless `allowMainnet` is set.
 *
 * @example
 * ```ts
 * import { viemLocalSigner } from "stp-engine/evm";
 *
 * console.log(viemLocalSigner({ generate: true }).address);
 * ```
 */
export function viemLocalSigner(options: LocalSignerOptions): EvmSigner {
  const what = "The options of viemLocalSigner are not valid";
  const { privateKey, generate, fork, allowMainnet } = parseOrExplain(optionsSchema, options, "not_configured", what);
  const account = privateKeyToAccount(privateKey ?? generatePrivateKey());
  const throwaway = generate === true || fork === true;
  function requireAllowed(chainId: unknown): void {
    if (!throwaway && !allowMainnet && MAINNETS.some((chain) => CHAINS[chain].id === Number(chainId)))
      throw new EngineError("not_configured", "This signer refuses mainnets. Give it allowMainnet: true.");
  }
  return {
    kind: "viem-local",
    address: account.address,
    networks: throwaway ? ["fork", "testnet"] : allowMainnet ? ["testnet", "mainnet"] : ["testnet"],
    async signTransaction(transaction) {
      requireAllowed(transaction.chainId);
      return account.signTransaction(transaction);
    },
    async signTypedData(data) {
      requireAllowed(data.domain?.chainId);
      return account.signTypedData(data);
    },
  };
}

const forkKeySchema = z.object({ SATO_FORK_PRIVATE_KEY: variable(keySchema) });

/**
 * `SATO_SIGNER=viem-local-fork`. Its default key is public, so that every command has the same one and nobody can entrust
 * money to it.
 */
export function forkSigner(env: Environment = process.env): EvmSigner {
  const { SATO_FORK_PRIVATE_KEY: privateKey = keccak256(toHex("stp-engine: public key for forks")) } = readVariables(
    forkKeySchema,
    env,
  );
  return { ...viemLocalSigner({ privateKey, fork: true }), networks: ["fork"] };
}
