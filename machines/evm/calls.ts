import { assign, setup } from "xstate";
import type { TransactionInput, TransactionResult } from "./transaction/model.ts";
import { costOfFills } from "./transaction/fees.ts";
import { transactionMachine } from "./transaction/machine.ts";
import { bridgeMachine, type BridgeInput, type BridgeResult } from "./bridge.ts";
import { arrivedInFull, bridging, undelivered } from "./bridging.ts";
import { partAt, type CallsPlan, type Delivery, type Step } from "./plan.ts";

export interface CallsInput {
  operationId: string;
  plan: Omit<CallsPlan, "subject">;
}

export interface CallsContext extends CallsInput {
  /** Of the steps that have ended, in order. */
  results: TransactionResult[];
  arrival: BridgeResult | null;
}

export const transactionIdOf = (operationId: string, step: number): string => `${operationId}/${step}`;

function nextTransaction({ operationId, plan, results }: CallsContext): TransactionInput {
  const { network, account, steps } = plan;
  const { last, bounds } = partAt(plan, results.length);
  const [{ description, call, feeLimit }, ...later] = steps.slice(results.length, last + 1) as [Step, ...Step[]];
  return {
    ...{ id: transactionIdOf(operationId, results.length), network, account, description, bounds, feeLimit },
    calls: [call, ...later.map((step) => step.call)],
    until: later.length > 0 ? "mined" : "final",
    afterBlock: results.at(-1)?.observation?.inclusion?.block ?? 0,
    earlier: steps.slice(0, results.length).map((step, at) => ({
      ...step,
      id: transactionIdOf(operationId, at),
      feeLimit: step.feeLimit - costOfFills(results[at]?.observation?.fills ?? []),
    })),
  };
}

/** An earlier step ended when it was first mined, and may have been mined anew since, at another price. */
const withResult = (results: TransactionResult[], latest: TransactionResult): TransactionResult[] => [
  ...results.map((result) => {
    const { observation } = result;
    const now = latest.observation?.earlier.find(({ nonce }) => nonce === observation?.nonce);
    if (!now || !observation?.inclusion) return result;
    const inclusion = { ...observation.inclusion, hash: now.hash, block: now.block, fee: now.fee };
    return { ...result, observation: { ...observation, inclusion } };
  }),
  latest,
];

function departure({ plan: { network, account, delivery }, results }: CallsContext): BridgeInput {
  const hash = results.at(-1)?.observation?.inclusion?.hash ?? "0x";
  return { source: { network, account, hash }, delivery: delivery as Delivery };
}

/** A transfer, a swap, a bridge or any other goal that one account's transactions reach. */
export const callsMachine = setup({
  types: { input: {} as CallsInput, context: {} as CallsContext },
  actors: { transaction: transactionMachine, bridge: bridgeMachine },
  guards: {
    stepFailed: ({ context }) => context.results.at(-1)?.verdict !== "confirmed",
    cancelledBeforeLastStep: ({ context: { results, plan } }) =>
      results.length < plan.steps.length && !!results.at(-1)?.cancel,
    stepsRemain: ({ context }) => context.results.length < context.plan.steps.length,
    crossesChains: ({ context }) => context.plan.delivery !== null,
    arrivedInFull,
  },
  actions: { noteArrival: assign((_, arrival: BridgeResult) => ({ arrival })) },
}).createMachine({
  id: "evm.calls",
  version: "1",
  description: "Sends a plan's transactions in order, and follows a bridge to the other chain.",
  context: ({ input }) => ({ ...input, results: [], arrival: null }),
  initial: "sending",
  states: {
    sending: {
      description: "Sending the next transaction",
      invoke: {
        id: "transaction",
        src: "transaction",
        input: ({ context }: { context: CallsContext }) => nextTransaction(context),
        onDone: {
          target: "deciding",
          actions: assign({
            results: ({ context, event }) => withResult(context.results, event.output as TransactionResult),
          }),
        },
      },
    },
    deciding: {
      description: "Deciding what comes next",
      always: [
        { guard: "stepFailed", target: "failed" },
        { guard: "cancelledBeforeLastStep", target: "failed" },
        { guard: "stepsRemain", target: "sending" },
        { guard: "crossesChains", target: "bridging" },
        { target: "confirmed" },
      ],
    },
    bridging: bridging(departure),
    confirmed: { description: "Confirmed", type: "final" },
    failed: { description: "A transaction did not go through, or the rest was cancelled", type: "final" },
    undelivered,
  },
});
