import {
  numberToHex,
  parseSignature,
  serializeTransaction,
  type TransactionSerializableEIP1559,
  type TypedDataDefinition,
} from "viem";
import { z } from "zod";
import type { Address, Hex } from "../../../../machines/evm/chains.ts";
import { EngineError, plainText } from "../../../common/errors.ts";
import { method } from "../../signing/settings.ts";
import {
  accountSchema,
  adapt,
  commonShape,
  parseOptions,
  type AdaptedSigner,
  type AdapterOptions,
  type Provider,
  type SigningAccount,
} from "./adapter.ts";

type Sign = (
  wallet: string,
  chain: string,
  payload: string,
  passphrase?: string,
  index?: number,
  vaultPath?: string,
) => { signature: string };

/** The functions of @open-wallet-standard/core that are called. */
export interface OwsModule {
  getWallet(nameOrId: string, vaultPath?: string): { accounts: { chainId: string; address: string }[] };
  signTransaction: Sign;
  signTypedData: Sign;
}

export interface OwsVaultOptions extends AdapterOptions {
  /** `import * as ows from "@open-wallet-standard/core"`. */
  ows: OwsModule;
  /** The wallet's name or id. */
  wallet: string;
  /** An API key's token, under which OWS enforces that key's policies. The owner's passphrase skips them. */
  passphrase?: string;
  vaultPath?: string;
}

export interface OwsAccountOptions extends AdapterOptions {
  /** What `owsToViemAccount` gives. */
  wallet: SigningAccount;
  /** Unused, since the engine broadcasts. Sato Kit takes it. */
  rpc?: unknown;
}

export type OwsSignerOptions = OwsVaultOptions | OwsAccountOptions;

const moduleSchema = z.object({ getWallet: method, signTransaction: method, signTypedData: method });
const vaultSchema = z.strictObject({
  ows: z.custom<OwsModule>((it) => moduleSchema.safeParse(it).success, "must be @open-wallet-standard/core"),
  wallet: z.string().min(1),
  passphrase: z.string().optional(),
  vaultPath: z.string().min(1).optional(),
  ...commonShape,
});
const viemSchema = z.strictObject({ wallet: accountSchema, rpc: z.unknown().optional(), ...commonShape });

const DENIED = "policy denied: ";

/** OWS runs in this process and its errors are its own, but a policy's executable may give any reason. */
const providerOf = (passphrase?: string): Provider => ({
  kind: "ows",
  title: "OWS",
  explain(error) {
    const words = (error instanceof Error ? error.message : String(error)).replace(/ows_key_\w+/g, "[removed]");
    const reason = words.replace(DENIED, "");
    const cause = plainText(passphrase ? reason.replaceAll(passphrase, "[removed]") : reason);
    const advice = /^(decryption failed|API key)/.test(words) ? "; check its token or passphrase" : "";
    return { byPolicy: words.startsWith(DENIED), cause: cause + advice };
  },
});

/** JSON has no bigint, and OWS takes no decimal above 128 bits. */
const jsonOf = (data: TypedDataDefinition): string =>
  JSON.stringify(data, (_key, value: unknown) =>
    typeof value === "bigint" ? numberToHex(value, { size: 32, signed: value < 0n }) : value,
  );

function addressIn({ ows, wallet, vaultPath }: OwsVaultOptions, provider: Provider): Address {
  try {
    const found = ows.getWallet(wallet, vaultPath).accounts.find(({ chainId }) => chainId.startsWith("eip155:"));
    if (!found) throw new Error("the wallet has no EVM account");
    return found.address as Address;
  } catch (error) {
    throw new EngineError("not_configured", `OWS: ${provider.explain(error).cause}. Check wallet and vaultPath.`);
  }
}

/** OWS's policies judge the chain that they are told, and not the one in the bytes, so each call names that one. */
function accountInVault(options: OwsVaultOptions, provider: Provider): SigningAccount {
  const { ows, wallet, passphrase, vaultPath } = options;
  function signature(how: "signTransaction" | "signTypedData", chainId: unknown, payload: string): Hex {
    const signed = ows[how](wallet, `eip155:${Number(chainId)}`, payload, passphrase, undefined, vaultPath);
    return `0x${signed.signature.replace(/^0x/, "")}`;
  }
  return {
    address: addressIn(options, provider),
    signTransaction(transaction: TransactionSerializableEIP1559) {
      const signed = signature("signTransaction", transaction.chainId, serializeTransaction(transaction).slice(2));
      return Promise.resolve(serializeTransaction(transaction, parseSignature(signed)));
    },
    signTypedData: (data: TypedDataDefinition) =>
      Promise.resolve(signature("signTypedData", data.domain?.chainId, jsonOf(data))),
  };
}

/** OWS's viem account passes typed data through `JSON.stringify`, which throws on a bigint. */
const takingBigints = (account: SigningAccount): SigningAccount => ({
  address: account.address,
  signTransaction: (transaction) => account.signTransaction(transaction),
  signTypedData: (data: TypedDataDefinition) => account.signTypedData(JSON.parse(jsonOf(data)) as never),
});

/** Signs with a wallet of the Open Wallet Standard: one in a vault, or the viem account of one. */
export function owsSigner(given: OwsSignerOptions): AdaptedSigner {
  if (typeof (given as Partial<OwsSignerOptions> | undefined)?.wallet !== "string") {
    const options = parseOptions(providerOf(), viemSchema, given);
    return adapt(providerOf(), takingBigints(options.wallet), options);
  }
  const options = parseOptions(providerOf(), vaultSchema, given);
  const provider = providerOf(options.passphrase);
  return adapt(provider, accountInVault(options, provider), options);
}
