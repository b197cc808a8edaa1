import { createEngine, stp } from "stp-engine";
import { evm, viemLocalSigner, type EvmSigner } from "stp-engine/evm";
import { solana, solanaLocalSigner, type SolanaSigner } from "stp-engine/solana";
import { x402 } from "stp-engine/x402";

export type { Database } from "stp-engine/postgres";
export type { EvmDevnet, SolanaDevnet } from "stp-engine/testing";

const [onEvm, onSolana] = [viemLocalSigner({ generate: true }), solanaLocalSigner({ generate: true })];
await createEngine({ packs: [stp(), evm({ signer: onEvm }), solana({ signer: onSolana }), x402()] });

// A type from a package that is not installed would be `any`, and take these.
// @ts-expect-error A transaction is an object.
await (onEvm satisfies EvmSigner).signTransaction(1);
// @ts-expect-error So is this one.
await (onSolana satisfies SolanaSigner).signTransactions([1]);
