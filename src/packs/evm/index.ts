import { callsMachine } from "../../../machines/evm/calls.ts";
import { CHAIN_NAMES } from "../../../machines/evm/chains.ts";
import { handOffMachine } from "../../../machines/evm/hand-off/machine.ts";
import { safeProposalMachine } from "../../../machines/evm/safe-proposal.ts";
import { parseOrExplain } from "../../common/errors.ts";
import { definePack, type Pack, type PackEffect } from "../../core/pack.ts";
import { actions } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { explain } from "./explain.ts";
import { handOffEffects } from "./hand-off/index.ts";
import { lazy } from "./lazy.ts";
import { signingPolicy, type SigningPolicyKeys } from "../signing/policy.ts";
import { savedAttemptsIn } from "../signing/saved-attempts.ts";
import { CANCEL } from "../signing/steps.ts";
import { transactions } from "./records.ts";
import { optionsSchema, type EvmOptions } from "./settings.ts";

/**
 * The policy is asked before a call is signed or broadcast. It is not asked about a self-send, which only ends one, nor
 * before an earlier step, which was mined once, is broadcast again.
 */
const effects: Record<string, PackEffect<Connection>> = {
  preflight: { kind: "read", run: lazy("preflight") },
  sign: { kind: "send", run: lazy("sign") },
  savedAttempts: savedAttemptsIn(transactions),
  broadcast: { kind: "send", run: lazy("broadcast") },
  track: { kind: "read", run: lazy("track") },
  signCancellation: { kind: "idempotent", run: lazy("sign") },
  broadcastCancellation: { kind: "idempotent", run: lazy("broadcast") },
  fillGap: { kind: "idempotent", run: lazy("fillGap") },
  rebroadcastEarlier: { kind: "idempotent", run: lazy("rebroadcastEarlier") },
  resumeOperation: {
    kind: "idempotent",
    run: ({ operationId }: { operationId: string }, { host }) =>
      host.operations.drive(operationId, { type: "RECHECK" }).then(() => null),
  },
  trackBridge: { kind: "read", run: lazy("trackBridge") },
  simulateProposal: { kind: "read", run: lazy("simulateProposal") },
  signProposal: { kind: "send", run: lazy("signProposal") },
  savedProposal: { kind: "read", run: lazy("savedProposal") },
  postProposal: { kind: "send", run: lazy("postProposal") },
  trackProposal: { kind: "read", run: lazy("trackProposal") },
  ...handOffEffects,
};

export type EvmPack = Pack<typeof actions, Connection, SigningPolicyKeys>;

/**
 * Transfers, swaps, bridges, approvals, Safe proposals and ERC-8004, on nine EVM chains.
 *
 * @example
 * ```ts
 * import { createEngine } from "stp-engine";
 * import { evm } from "stp-engine/evm";
 *
 * const engine = await createEngine({ packs: [evm({ rpc: { base: "http://127.0.0.1:8545" } })] });
 * console.log((await engine.read("chain.read", { chain: "base", kind: "block_number" })).result);
 * ```
 */
export function evm(options: EvmOptions = {}): EvmPack {
  parseOrExplain(optionsSchema, options, "not_configured", "The options of evm() are not valid");
  return definePack({
    id: "evm",
    chains: [...CHAIN_NAMES],
    connect: (host) => lazy("connect")(host, options),
    ...{ actions, effects, explain, policy: signingPolicy },
    payer: { chains: CHAIN_NAMES, request: lazy("requestPayment") },
    holdings: lazy("readHoldings"),
    cancelEvent: () => CANCEL,
    waitsInRealTime: true,
    questions: {
      not_applied:
        "Cancel it? If it is signed, the engine signs a transfer of nothing on its nonce, at the going fee up to 0.05 ETH or 50 POL, and the chain decides which of the two is mined.",
    },
    machines: [callsMachine, safeProposalMachine, handOffMachine],
    diagnose: lazy("diagnose"),
  });
}
