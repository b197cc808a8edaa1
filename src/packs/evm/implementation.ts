// All of the pack that needs viem. It is loaded on first use.

export { listApprovals, proposeRevoke } from "./actions/approvals.ts";
export { proposeBridge, quoteBridge } from "./actions/bridge.ts";
export { lookUpAgent, proposeRegistration } from "./actions/erc8004.ts";
export { readChain, simulateTransaction } from "./actions/reads.ts";
export { proposeToSafe, safeInfo } from "./actions/safe.ts";
export { proposeSwap, quoteSwap } from "./actions/swap.ts";
export { proposeTransfer } from "./actions/transfer.ts";
export { connect } from "./connection.ts";
export { diagnose } from "./diagnose.ts";
export { proposeImported, readImported } from "./importers/run.ts";
export { postProposal, savedProposal, signProposal, simulateProposal, trackProposal } from "./safe/effects.ts";
export { broadcast, rebroadcastEarlier } from "./transactions/broadcast.ts";
export { preflight } from "./transactions/preflight.ts";
export { fillGap, sign } from "./transactions/signing.ts";
export { trackBridge } from "./transactions/track-bridge.ts";
export { track } from "./transactions/track.ts";
export { readHoldings, requestPayment } from "./treasury.ts";
