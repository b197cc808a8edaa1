export { evm, type EvmPack } from "./packs/evm/index.ts";
export type { CallsPreview } from "./packs/evm/planning/preview.ts";
export type { CallsReport } from "./packs/evm/reports/calls.ts";
export type { ProposalReport } from "./packs/evm/reports/safe.ts";
export type { EvmOptions } from "./packs/evm/settings.ts";
export type { EvmSigner, SigningNote } from "./packs/evm/signer.ts";
export { viemLocalSigner, type LocalSignerOptions } from "./packs/evm/signers.ts";
export {
  followHashes,
  handToWallet,
  type HandOffReport,
  type WalletCalls,
} from "./surfaces/hand-off/outside-wallet.ts";
export { humanApprove } from "./packs/signing/human-approve.ts";
export type { ChainName } from "../machines/evm/chains.ts";
