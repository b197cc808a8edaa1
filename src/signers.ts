export type { AdaptedSigner, SigningAccount } from "./packs/evm/adapters/adapter.ts";
export { cdpSigner, privySigner, turnkeySigner, type HostedSignerOptions } from "./packs/evm/adapters/hosted.ts";
export { owsSigner, type OwsSignerOptions } from "./packs/evm/adapters/ows.ts";
export type { EvmSigner } from "./packs/evm/signer.ts";
export { viemLocalSigner, type LocalSignerOptions } from "./packs/evm/signers.ts";
export { humanApprove } from "./packs/signing/human-approve.ts";
export type { SolanaSigner } from "./packs/solana/signer.ts";
export { solanaLocalSigner, type SolanaLocalSignerOptions } from "./packs/solana/signers.ts";
