import { evmRules } from "../../../machines/evm/transaction/machine.ts";
import type { Observation, Preflight } from "../../../machines/evm/transaction/model.ts";
import type { Explanation, Fact } from "../../core/explanation.ts";
import { explainEffects, explainGuards, TRANSACTION_EVENTS } from "../signing/explain.ts";

const EVENTS: Record<string, string> = {
  ...TRANSACTION_EVENTS,
  signCancellation: "Signed a cancellation",
  broadcastCancellation: "Broadcast the cancellation",
  fillGap: "Filled an earlier nonce",
  rebroadcastEarlier: "Broadcast an earlier transaction again",
  resumeOperation: "Resumed the operation before it",
  trackBridge: "Looked for the bridge's payout",
  simulateProposal: "Simulated the Safe's call",
  signProposal: "Asked the signer",
  savedProposal: "Asked the store for the signature",
  postProposal: "Posted the proposal",
  trackProposal: "Looked at the Safe",
  simulateHandOff: "Simulated the calls",
  deliverCalls: "Handed the calls off",
  trackHandOff: "Looked up the hashes that came back",
  claimExecution: "Reserved the hash for this operation",
};

const preflightFacts = ({ simulation, gas, market }: Preflight): Fact[] => [
  ["Block", String(simulation.block)],
  ["Result", simulation.failure ?? `succeeds within ${gas} gas`],
  ["Base fee", `${market.baseFee} wei`],
  ...simulation.changes.map(({ owner, token, amount }): Fact => [
    `Change of ${owner}`,
    `${amount} base units of ${token}`,
  ]),
];

const observationFacts = ({ head, nonce, nextNonce, attempts, pooled, inclusion }: Observation): Fact[] => [
  ["Head", String(head)],
  ["Nonce", `${nonce}, and the account's next is ${nextNonce}`],
  ...attempts.map(({ kind, hash, maxFee }): Fact => [
    `Signed ${kind}`,
    `${hash}, at up to ${maxFee} wei${pooled.includes(hash) ? ", in the pool" : ""}`,
  ]),
  ...(inclusion
    ? [
        [
          "Mined",
          `${inclusion.hash} in block ${inclusion.block}, ${inclusion.final ? "final" : "not final"}`,
        ] satisfies Fact,
      ]
    : []),
];

export const explain: Explanation = {
  ...explainEffects(EVENTS, { preflight: preflightFacts, track: observationFacts }),
  ...explainGuards(evmRules),
  // What the policy judged is no part of a machine's input.
  planIn: ({ plan }: { plan: object }) => ({ subject: { recipients: [] }, ...plan }),
};
