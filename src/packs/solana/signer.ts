import type { TransactionPartialSigner } from "@solana/kit";
import type { Network } from "../../../machines/solana/model.ts";

/** Signs, and never sends. Any `TransactionPartialSigner` of @solana/kit is one. */
export interface SolanaSigner extends Pick<TransactionPartialSigner, "signTransactions"> {
  address: string;
  /** Its name in `stp doctor` and the `status` tool. */
  kind?: string;
  /** Where it may sign, by default anywhere. A `fork` is `solana-devnet` on loopback. */
  networks?: Network["kind"][];
}
