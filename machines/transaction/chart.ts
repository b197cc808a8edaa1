import { assign, setup, type AnyStateMachine } from "xstate";
import { effect, errorText, type OutsideEvent } from "../effect.ts";
import { refusal, type Refusal, type SendOutcome } from "../refusal.ts";
import {
  BY_A_PERSON,
  ON_REQUEST,
  isCall,
  type Context,
  type Observation,
  type Rejection,
  type Result,
  type Rules,
  type TransactionRef,
  type Verdict,
} from "./model.ts";
import { LONG_WAIT, PATIENCE, pollMs } from "./networks.ts";

/** How often a simulation is tried before the transaction is given up. That is safe, since nothing signed can still land. */
const READS_MAX = 15;
/** How often a transaction that expires is signed. */
const SIGNATURES_MAX = 3;

/** The effects that are invoked only under rules with `nonces`. */
export const NONCE_EFFECTS = [
  "signCancellation",
  "broadcastCancellation",
  "fillGap",
  "rebroadcastEarlier",
  "resumeOperation",
];

/** A public EVM chain takes many minutes to finalize a block. */
const pauseOf = ({ network, observation, polls, readFailures }: Context): number =>
  pollMs(network, polls + readFailures > LONG_WAIT || (!!observation?.inclusion && network.kind !== "fork"));

/** With nothing read, that is a reason too. */
export const reasonsNotToSign = <Own extends Context>(rules: Rules<Own>, context: Own): Refusal[] =>
  context.preflight
    ? rules.signingRefusals(context)
    : [refusal("simulation_required", "simulated", "unknown", context.problem ?? "Nothing was simulated.")];

const result =
  (verdict: Verdict) =>
  ({ context: { observation, refusals, cancel } }: { context: Context }): Result => ({
    verdict,
    observation,
    refusals,
    cancel,
  });

/** The count of looks starts again whenever the transaction, or the nonce before it, has moved on. */
function afterLook(rules: Rules<Context>, context: Context, observation: Observation): Partial<Context> {
  const stateOf = (it: Context): string =>
    [it.observation?.attempts.length, it.observation?.inclusion?.hash, rules.positionOf(it)].join();
  const changed = stateOf(context) !== stateOf({ ...context, observation });
  return {
    observation,
    readFailures: 0,
    problem: context.signFailures > 0 ? context.problem : null,
    polls: changed ? 1 : context.polls + 1,
    sinceBlock: changed ? observation.head : context.sinceBlock,
  };
}

const afterBroadcast = (outcome: SendOutcome<Rejection | null>): Partial<Context> => ({
  refusals: "refused" in outcome ? outcome.refused : [],
  rejection: "result" in outcome ? outcome.result : null,
  accepted: "result" in outcome && outcome.result === null,
});

const signFailed = ({ signFailures }: Context, problem: string): Partial<Context> => ({
  signFailures: signFailures + 1,
  problem,
});

const refOf = ({ id, network, account }: Context): TransactionRef => ({ id, network, account });
const isFinal = ({ observation }: Context): boolean => observation?.inclusion?.final === true;
const attemptsOf = ({ observation }: Context): Observation["attempts"] => observation?.attempts ?? [];
/** Helping another transaction along costs calls, so it is tried at every few looks. */
const isHelpDue = ({ polls }: Context): boolean => polls % PATIENCE === 0;

/** One signed transaction, from its last check to its final block, under the rules of one family of chains. */
export function transactionChart<Own extends Context>(own: Rules<Own>): AnyStateMachine {
  // The context is the machine's input with the chart's own fields, so it is an `Own`.
  const rules: Rules<Context> = own;
  const { nonces } = rules;
  return setup({
    types: { input: {} as TransactionRef, context: {} as Context, events: {} as OutsideEvent, output: {} as Result },
    actors: {
      preflight: effect<Context, unknown>(),
      sign: effect<object | undefined, SendOutcome>(),
      savedAttempts: effect<TransactionRef, number>(),
      broadcast: effect<TransactionRef, SendOutcome<Rejection | null>>(),
      track: effect<object, Observation>(),
      signCancellation: effect<object | undefined, null>(),
      broadcastCancellation: effect<TransactionRef, Rejection | null>(),
      fillGap: effect<object | undefined, null>(),
      rebroadcastEarlier: effect<object, null>(),
      resumeOperation: effect<object | null | undefined, null>(),
    },
    delays: { pause: ({ context }) => pauseOf(context) },
    guards: {
      mayReadAgain: ({ context }) => context.readFailures < READS_MAX,
      passesEveryCheck: ({ context }) => reasonsNotToSign(rules, context).length === 0,
      policyRefused: (_, outcome: SendOutcome) => "refused" in outcome,
      signed: (_, outcome: SendOutcome) => "result" in outcome,
      savedInStore: ({ context }, saved: number) => saved > attemptsOf(context).length,
      signerFailed: ({ context }) => context.refusals.length > 0,
      personCancels: ({ event }) => event.type === "RESOLVE" && event.decision === "not_applied",
      personNamesHash: ({ event }) => event.type === "RESOLVE" && event.decision === "applied",
      personConfirmsIt: ({ context, event }) =>
        event.type === "RESOLVE" && event.txid?.toLowerCase() === context.observation?.inclusion?.hash.toLowerCase(),
      succeededDeepEnough: ({ context }) => {
        const inclusion = context.observation?.inclusion;
        return !!inclusion && isCall(inclusion) && inclusion.failure === null && rules.isProven(context);
      },
      replacedForGood: ({ context }) => isFinal(context) && context.observation?.inclusion?.kind === "other",
      cancelledForGood: ({ context }) => isFinal(context) && context.observation?.inclusion?.kind === "cancel",
      revertedForGood: ({ context }) => isFinal(context) && context.observation?.inclusion?.failure !== null,
      finalWithoutItsTransfers: ({ context }) => isFinal(context),
      expiredAndMaySignAnew: ({ context }) =>
        !!rules.hasExpired?.(context) && context.cancel === null && attemptsOf(context).length < SIGNATURES_MAX,
      expired: ({ context }) => !!rules.hasExpired?.(context),
      spentAndNothingFound: ({ context }) =>
        rules.isSpent(context) && !context.observation?.inclusion && context.polls > LONG_WAIT,
      spent: ({ context }) => rules.isSpent(context),
      mustCancel: ({ context }) => !!nonces && nonces.reasonToCancel(context) !== null && nonces.mayCancel(context),
      stuckAndBumpAffordable: ({ context }) => nonces?.reasonToCancel(context) === null && nonces.mayBump(context),
      behindAnotherOperation: ({ context }) => isHelpDue(context) && nonces?.blockerOf(context)?.kind === "operation",
      behindOwnTransaction: ({ context }) => isHelpDue(context) && nonces?.blockerOf(context)?.kind === "own",
      behindGapAndFillAffordable: ({ context }) => isHelpDue(context) && !!nonces?.mayFillGap(context),
      longBehindGapItCannotFill: ({ context }) => context.polls > LONG_WAIT && !!nonces?.cannotFillGap(context),
      inThePool: ({ context }) =>
        !!context.observation?.pooled.some((hash) => hash === attemptsOf(context).at(-1)?.hash),
      cancellationSigned: ({ context }) => attemptsOf(context).at(-1)?.kind === "cancel",
      holdsNonceAndMayNotBeResent: ({ context }) =>
        !!nonces && (context.cancel !== null || context.refusals.length > 0) && context.polls > PATIENCE,
      expiresUnlessResent: ({ context }) => !nonces && context.cancel === null && !rules.isSpent(context),
      cancellationWanted: ({ context }) => context.cancel !== null,
    },
    actions: {
      noteReadFailure: assign(({ context, event }) => ({
        readFailures: context.readFailures + 1,
        problem: errorText(event),
      })),
      noteCancel: assign(({ context, event }) => ({
        cancel: "unattended" in event && context.cancel !== BY_A_PERSON ? ON_REQUEST : BY_A_PERSON,
        signFailures: 0,
        polls: 0,
      })),
      lookAfresh: assign({ refusals: [], signFailures: 0, polls: 0 }),
    },
  }).createMachine({
    id: "transaction",
    version: "1",
    description: "Signs a call once, saves it, and broadcasts those bytes until they are final or never can be.",
    context: ({ input }) => ({
      ...input,
      ...{ preflight: null, observation: null, refusals: [], rejection: null, cancel: null, claimed: null },
      ...{ accepted: false, problem: null, readFailures: 0, signFailures: 0, polls: 0, sinceBlock: null },
    }),
    output: ({ event }) => event.output as Result,
    initial: "simulating",
    states: {
      simulating: {
        description: "Simulating it on the latest block",
        invoke: {
          src: "preflight",
          input: ({ context }) => context,
          onDone: {
            target: "checking",
            actions: assign(({ event }) => ({ preflight: event.output, readFailures: 0, problem: null })),
          },
          onError: [
            {
              guard: "mayReadAgain",
              target: "unreadable",
              actions: "noteReadFailure",
            },
            { target: "checking", actions: assign({ preflight: null }) },
          ],
        },
      },
      unreadable: { description: "The node could not simulate it, and is asked again", after: { pause: "simulating" } },
      checking: {
        description: "Holding its effects and its fee to what was approved",
        always: [
          { guard: "passesEveryCheck", target: "signing" },
          { target: "refused", actions: assign({ refusals: ({ context }) => reasonsNotToSign(rules, context) }) },
        ],
      },
      signing: {
        description: "Signing it, and saving it",
        invoke: {
          src: "sign",
          input: ({ context }) => rules.signature(context),
          onDone: [
            { guard: { type: "signed", params: ({ event }) => event.output }, target: "signed" },
            {
              target: "recovering",
              actions: assign({
                refusals: ({ event: { output } }) =>
                  "refused" in output
                    ? output.refused
                    : [refusal("NOT_SIGNED", "signed", "not signed", "unknown" in output ? output.unknown : "")],
              }),
            },
          ],
          onError: "recovering",
        },
      },
      recovering: {
        description: "Asking the store whether a signature was saved. One that was not has never been broadcast",
        invoke: {
          src: "savedAttempts",
          input: ({ context }) => refOf(context),
          onDone: [
            { guard: { type: "savedInStore", params: ({ event }) => event.output }, target: "signed" },
            { guard: "signerFailed", target: "refused" },
            { target: "simulating" },
          ],
        },
      },
      signed: {
        description: "Signed. Only the chain can end it now",
        initial: "broadcasting",
        on: { RESOLVE: { guard: "personCancels", actions: "noteCancel" } },
        states: {
          broadcasting: {
            description: "Broadcasting the saved bytes",
            invoke: {
              src: "broadcast",
              input: ({ context }) => refOf(context),
              onDone: { target: "waiting", actions: assign(({ event }) => afterBroadcast(event.output)) },
              onError: "tracking",
            },
          },
          waiting: { description: "Waiting for the chain", after: { pause: "tracking" } },
          tracking: {
            description: "Looking for it on the chain",
            invoke: {
              src: "track",
              input: ({ context }) => rules.look(context),
              onDone: {
                target: "deciding",
                actions: assign(({ context, event }) => afterLook(rules, context, event.output)),
              },
              onError: [
                { guard: "expiresUnlessResent", target: "broadcasting", actions: "noteReadFailure" },
                { target: "waiting", actions: "noteReadFailure" },
              ],
            },
          },
          deciding: {
            description: "Deciding on what the chain shows",
            always: [
              { guard: "succeededDeepEnough", target: "#transaction.confirmed" },
              { guard: "replacedForGood", target: "#transaction.replaced" },
              { guard: "cancelledForGood", target: "#transaction.cancelled" },
              { guard: "revertedForGood", target: "#transaction.reverted" },
              { guard: "finalWithoutItsTransfers", target: "unproven" },
              { guard: "expiredAndMaySignAnew", target: "#transaction.simulating", actions: "lookAfresh" },
              { guard: "expired", target: "#transaction.expired" },
              { guard: "spentAndNothingFound", target: "untraced" },
              { guard: "spent", target: "waiting" },
              { guard: "mustCancel", target: "cancelling" },
              { guard: "stuckAndBumpAffordable", target: "bumping" },
              { guard: "behindAnotherOperation", target: "resumingEarlier" },
              { guard: "behindOwnTransaction", target: "rebroadcastingEarlier" },
              { guard: "behindGapAndFillAffordable", target: "fillingGap" },
              { guard: "longBehindGapItCannotFill", target: "held" },
              { guard: "inThePool", target: "waiting" },
              { guard: "cancellationSigned", target: "broadcastingCancellation" },
              { guard: "holdsNonceAndMayNotBeResent", target: "held" },
              { guard: "cancellationWanted", target: "waiting" },
              { target: "broadcasting" },
            ],
          },
          bumping: {
            description: "Signing the same call on the same nonce, at a higher price",
            invoke: {
              src: "sign",
              input: ({ context }) => nonces?.bump(context),
              onDone: [
                { guard: { type: "signed", params: ({ event }) => event.output }, target: "broadcasting" },
                {
                  guard: { type: "policyRefused", params: ({ event }) => event.output },
                  target: "waiting",
                  actions: assign({ polls: 0 }),
                },
                {
                  target: "waiting",
                  actions: assign(({ context, event: { output } }) => ({
                    ...signFailed(context, "unknown" in output ? output.unknown : ""),
                    polls: 0,
                  })),
                },
              ],
              onError: "tracking",
            },
          },
          cancelling: {
            description: "Signing a self-send on its nonce, so that the call can never be mined",
            entry: assign({ cancel: ({ context }) => nonces?.reasonToCancel(context) ?? null }),
            invoke: {
              src: "signCancellation",
              input: ({ context }) => nonces?.cancellation(context),
              onDone: "broadcastingCancellation",
              onError: {
                target: "waiting",
                actions: assign(({ context, event }) => signFailed(context, errorText(event))),
              },
            },
          },
          broadcastingCancellation: {
            description: "Broadcasting the cancellation",
            invoke: {
              src: "broadcastCancellation",
              input: ({ context }) => refOf(context),
              onDone: { target: "waiting", actions: assign(({ event }) => afterBroadcast({ result: event.output })) },
              onError: "waiting",
            },
          },
          resumingEarlier: {
            description: "Driving the operation that holds an earlier nonce, unless another process does",
            invoke: {
              src: "resumeOperation",
              input: ({ context }) => nonces?.blockerOf(context),
              onDone: "waiting",
              onError: "waiting",
            },
          },
          rebroadcastingEarlier: {
            description: "Broadcasting again this operation's own transaction on an earlier nonce",
            invoke: {
              src: "rebroadcastEarlier",
              input: ({ context }) => ({ ...refOf(context), nonce: nonces?.blockerOf(context)?.nonce }),
              onDone: "waiting",
              onError: "waiting",
            },
          },
          fillingGap: {
            description: "Sending nothing to the account itself, on an earlier nonce that nothing else will use",
            invoke: {
              src: "fillGap",
              input: ({ context }) => nonces?.gapFill(context),
              onDone: "waiting",
              onError: {
                target: "waiting",
                actions: assign(({ context, event }) => signFailed(context, errorText(event))),
              },
            },
          },
          held: {
            description: "Signed, and not being broadcast",
            on: {
              RECHECK: { target: "tracking", actions: "lookAfresh" },
              RESOLVE: { guard: "personCancels", target: "tracking", actions: "noteCancel" },
            },
          },
          untraced: {
            description: "Its last block has passed, and the node does not show whether it was mined by then",
            on: {
              RECHECK: "tracking",
              RESOLVE: {
                guard: "personNamesHash",
                target: "tracking",
                actions: assign({ claimed: ({ event }) => event.txid ?? null }),
              },
            },
          },
          unproven: {
            description: "It was mined, and the chain does not show the tokens arriving",
            on: { RECHECK: "tracking", RESOLVE: { guard: "personConfirmsIt", target: "#transaction.confirmed" } },
          },
        },
      },
      confirmed: {
        description: "Mined, with the effect that was approved",
        type: "final",
        output: result("confirmed"),
      },
      refused: { description: "Refused before it was signed", type: "final", output: result("refused") },
      reverted: { description: "Reverted. Only its fee was paid", type: "final", output: result("reverted") },
      cancelled: { description: "Cancelled. Only a fee was paid", type: "final", output: result("cancelled") },
      expired: { description: "Expired", type: "final", output: result("expired") },
      replaced: { description: "Replaced by another transaction", type: "final", output: result("replaced") },
    },
  });
}
