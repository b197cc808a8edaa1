import { getTypesForEIP712Domain, type TransactionSerializableEIP1559, type TypedDataDefinition } from "viem";
import { z } from "zod";
import type { Address, Hex } from "../../../../machines/evm/chains.ts";
import { EngineError, parseOrExplain } from "../../../common/errors.ts";
import { signerSchema } from "../settings.ts";
import type { EvmSigner } from "../signer.ts";

/** The members of a viem account that are called. An SDK may have its own copy of viem, with other types. */
export interface SigningAccount {
  address: Address;
  signTransaction(transaction: never): Promise<Hex>;
  signTypedData(data: never): Promise<Hex>;
}

export interface AdapterOptions {
  /** Your word that the key is a throwaway, which holds nothing on any mainnet. It then signs on forks and testnets only. */
  fork?: boolean;
  /** The policy that you gave the provider. The signer carries it, and does not register it. */
  nativePolicy?: unknown;
}

export interface AdaptedSigner extends EvmSigner {
  kind: string;
  nativePolicy?: { format: string; document: unknown };
}

export interface Provider {
  kind: string;
  title: string;
  /** What an error of the provider's SDK means, in words that hold no credential. */
  explain(error: unknown): { byPolicy: boolean; cause: string };
}

/** It keeps the object itself, whose methods may need their `this`. */
export const accountSchema = z.custom<SigningAccount>(
  (it) => signerSchema.safeParse(it).success,
  "must be the SDK's account, with address, signTransaction and signTypedData",
);

export const commonShape = { fork: z.boolean().optional(), nativePolicy: z.unknown().optional() };

export const parseOptions = <T>({ kind }: Pick<Provider, "kind">, schema: z.ZodType<T>, options: unknown): T =>
  parseOrExplain(schema, options, "not_configured", `The options of ${kind}Signer are not valid`);

/** viem's accounts infer the domain's type. Turnkey's would send an empty domain without it, and OWS requires it. */
const withDomainType = (data: TypedDataDefinition): object => ({
  ...data,
  types: { EIP712Domain: getTypesForEIP712Domain({ domain: data.domain }), ...data.types },
});

/** A provider's account as a signer. The engine checks what any signer returns, so that is not done here. */
export function adapt(provider: Provider, account: SigningAccount, options: AdapterOptions): AdaptedSigner {
  const { kind, title } = provider;
  async function explaining(sign: () => Promise<Hex>): Promise<Hex> {
    try {
      return await sign();
    } catch (error) {
      // The SDK's error is not kept as a cause, since it may hold the request and its headers.
      const { byPolicy, cause } = provider.explain(error);
      throw byPolicy
        ? new EngineError("policy_refused", `${title}'s policy refused it: ${cause}`)
        : new EngineError("error", `${title}: ${cause}`);
    }
  }
  return {
    kind,
    address: account.address,
    networks: options.fork ? ["fork", "testnet"] : ["testnet", "mainnet"],
    signTransaction: (transaction: TransactionSerializableEIP1559) =>
      explaining(() => account.signTransaction(transaction as never)),
    signTypedData: (data) => explaining(() => account.signTypedData(withDomainType(data) as never)),
    ...(options.nativePolicy !== undefined && { nativePolicy: { format: kind, document: options.nativePolicy } }),
  };
}
