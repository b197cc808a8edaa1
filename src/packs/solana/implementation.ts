// All of the pack that needs @solana/kit. It is loaded on first use.

export { readSolana } from "./actions/read.ts";
export { proposeSwap, quoteSwap } from "./actions/swap.ts";
export { proposeTransfer } from "./actions/transfer.ts";
export { connect } from "./connection.ts";
export { diagnose } from "./diagnose.ts";
export { broadcast, preflight, sign, track } from "./transactions.ts";
export { readHoldings, requestPayment } from "./treasury.ts";
