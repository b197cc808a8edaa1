import { createHash, createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { fromBase58, toBase58 } from "@exodus/bytes/base58.js";
import type { SignatureBytes } from "@solana/kit";
import { z } from "zod";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import type { SolanaSigner } from "./signer.ts";

export interface SolanaLocalSignerOptions {
  /** 64 bytes: as such, as the JSON array of a keypair file, or in base58. */
  secretKey?: Uint8Array | number[] | string;
  /** In place of `secretKey`: a key that is forgotten when the process ends. */
  generate?: boolean;
  /** Unused, since the engine broadcasts. Sato Kit takes it. */
  rpc?: unknown;
}

/** PKCS #8's header for an Ed25519 seed. */
const PKCS8 = Buffer.from("302e020100300506032b657004220420", "hex");

function signerOf(seed: Uint8Array): SolanaSigner {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8, seed]), format: "der", type: "pkcs8" });
  const address = toBase58(createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32));
  return {
    kind: "solana-local",
    address,
    networks: ["fork", "testnet"],
    signTransactions: (transactions) =>
      Promise.resolve(
        transactions.map(({ messageBytes }) => ({
          [address]: sign(null, Uint8Array.from(messageBytes), key) as Uint8Array as SignatureBytes,
        })),
      ),
  };
}

const NOT_A_KEY = "must be the 64 bytes of a keypair";
const numbers = z.array(z.int().min(0).max(255));
const text = z.string().trim();
const keySchema = z.union(
  [
    z.instanceof(Uint8Array),
    numbers,
    text
      .regex(/^\[[\d,\s]*\]$/)
      .transform((json) => (json.match(/\d+/g) ?? []).map(Number))
      .pipe(numbers),
    text.regex(/^[1-9A-HJ-NP-Za-km-z]{64,88}$/).transform((base58) => fromBase58(base58)),
  ],
  NOT_A_KEY,
);
const optionsSchema = z
  .strictObject({
    secretKey: keySchema
      .transform((key) => Uint8Array.from(key))
      .refine(({ length }) => length === 64, NOT_A_KEY)
      .optional(),
    generate: z.boolean().optional(),
    rpc: z.unknown().optional(),
  })
  .refine(({ secretKey, generate }) => !secretKey === !!generate, "give either secretKey or generate: true");

/**
 * A key in this process, for `solana-devnet` only. On mainnet, pass one of @solana/kit's signers.
 *
 * @example
 * ```ts
 * import { solanaLocalSigner } from "stp-engine/solana";
 *
 * console.log(solanaLocalSigner({ generate: true }).address);
 * ```
 */
export function solanaLocalSigner(options: SolanaLocalSignerOptions): SolanaSigner {
  const { secretKey } = parseOrExplain(
    optionsSchema,
    options,
    "not_configured",
    "The options of solanaLocalSigner are not valid",
  );
  const signer = signerOf(secretKey?.subarray(0, 32) ?? randomBytes(32));
  if (!secretKey || toBase58(secretKey.subarray(32)) === signer.address) return signer;
  throw new EngineError(
    "not_configured",
    "The two halves of secretKey do not belong together. Copy the keypair again.",
  );
}

/** `SATO_SIGNER=viem-local-fork`. Its key is public, so that every command has the same one and nobody can entrust money to it. */
export const forkSigner = (): SolanaSigner => ({
  ...signerOf(createHash("sha256").update("stp-engine: public key for forks").digest()),
  networks: ["fork"],
});
