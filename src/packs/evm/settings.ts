import { z } from "zod";
import { CHAIN_NAMES, type ChainName } from "../../../machines/evm/chains.ts";
import { method, optionsSchemaOf, type Options, type Settings } from "../signing/settings.ts";
import type { EvmSigner } from "./signer.ts";

export const NAMES = { chains: CHAIN_NAMES, services: ["lifi", "0x", "sato", "safe"] } as const;

type Service = (typeof NAMES.services)[number];
export type EvmOptions = Options<ChainName, Service, EvmSigner>;
export type EvmSettings = Settings<ChainName, Service, EvmSigner>;

export const signerSchema = z.object({
  address: z.string().regex(/^0x[\da-f]{40}$/i),
  signTransaction: method,
  signTypedData: method,
});

export const optionsSchema = optionsSchemaOf(NAMES, signerSchema);
