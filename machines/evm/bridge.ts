import { assign, setup } from "xstate";
import { effect, errorText, type OutsideEvent } from "../effect.ts";
import { LONG_WAIT, pollMs } from "../transaction/networks.ts";
import { acrossAddressOf, isFillOf, spokePoolOf, type Deposit, type Fill, type Mined } from "./across.ts";
import type { Address, Hex } from "./chains.ts";
import type { Delivery } from "./plan.ts";
import type { Transfer } from "./transaction/model.ts";
import type { Network } from "./types.ts";

export interface BridgeInput {
  /** `logRange` is the account's part of a receipt that also holds others' deposits. */
  source: { network: Network; account: Address; hash: Hex; logRange?: [from: number, to: number] };
  delivery: Delivery;
}

type Side = "destination" | "source";

/** A transaction that the venue or a person named. */
export interface Named extends Mined {
  side: Side;
  timestamp: number;
  /** Whether it fills any deposit. Anyone can have a SpokePool pay out WETH in that way. */
  hasFill: boolean;
  /** Those to the recipient, or on the source chain to the sender. */
  transfers: Transfer[];
}

/** What the bridge paid the recipient, or on the source chain the sender. */
export interface Payout extends Mined {
  side: Side;
  gains: { token: Address; amount: bigint }[];
}

export interface BridgeSighting {
  /** From the receipt on the source chain. */
  deposit: Deposit;
  /** Those with the deposit's id. */
  fills: Fill[];
  /** The last block of the destination whose logs were read, and its last final one. */
  reached: number;
  finalized: { block: number; timestamp: number };
  /** Whether the destination's SpokePool has it down as filled, read after its deadline. `null` where that is unknown. */
  filled: boolean | null;
  /** The venue's word, which decides nothing but when to ask a person. `null` when it could not be asked. */
  status: { ended: boolean; text: string } | null;
  named: Named[];
}

export interface BridgeContext extends BridgeInput {
  sighting: BridgeSighting | null;
  /** Up to this block, the destination is final and its logs hold no fill of the deposit. */
  searchedTo: number;
  /** The hash that a person says is the delivery or the refund. */
  claimed: string | null;
  problem: string | null;
  polls: number;
  /** Looks since the venue, or the SpokePool, said that it had ended. */
  pollsSinceEnd: number;
}

export interface BridgeResult {
  verdict: "arrived" | "partial" | "refunded";
  payout: Payout | null;
}

export type BridgeRequest = BridgeInput & Pick<BridgeContext, "claimed" | "searchedTo"> & { deposit: Deposit | null };

export const gainOf = (payout: Payout | null, token: Address): bigint =>
  payout?.gains.find((it) => it.token === token)?.amount ?? 0n;

const pauseOf = ({ source, polls, pollsSinceEnd }: BridgeContext): number =>
  pollMs(source.network, polls - pollsSinceEnd > LONG_WAIT || source.network.kind !== "fork");

const minedOf = ({ hash, block, confirmations, final }: Mined): Mined => ({ hash, block, confirmations, final });

function fillOf({ sighting, delivery: { token, recipient } }: BridgeContext): Payout | null {
  const fill = sighting?.fills.find((it) => isFillOf(sighting.deposit, token, it));
  if (!fill) return null;
  const { relay, paid } = fill;
  const arrived = relay.outputToken === acrossAddressOf(token) ? token.address : relay.outputToken;
  const gains = paid.recipient === recipient ? [{ token: arrived, amount: paid.amount }] : [];
  return { ...minedOf(fill), side: "destination", gains };
}

/**
 * Whether no fill was made and none can be: a final block is past the deadline, and every log up to it was read. A node
 * whose log index has a gap says nothing of that, so the SpokePool's own state must agree.
 */
export function hasExpired({ sighting, searchedTo }: BridgeContext): boolean {
  if (sighting?.filled !== false) return false;
  return sighting.finalized.timestamp > sighting.deposit.fillDeadline && searchedTo >= sighting.finalized.block;
}

/** What a named transaction paid from the SpokePool, after the deposit had expired. Anyone can send any other transfer. */
function compensationOn(side: Side, context: BridgeContext): Payout | null {
  const { sighting, source, delivery } = context;
  if (!sighting || !hasExpired(context)) return null;
  const { fillDeadline, inputToken, inputAmount } = sighting.deposit;
  const pool = spokePoolOf((side === "source" ? source : delivery).network.chain);
  for (const named of sighting.named.filter((it) => it.side === side && !it.hasFill && it.timestamp > fillDeadline)) {
    const paid = named.transfers.filter(({ from, amount }) => from === pool && amount > 0n);
    // Across refunds a deposit whole, and in one transfer with the depositor's other refunds.
    const refunds = paid.some(({ token, amount }) => token === inputToken && amount >= inputAmount);
    const refund = refunds ? [{ token: inputToken, amount: inputAmount }] : [];
    const gains = side === "source" ? refund : paid.map(({ token, amount }) => ({ token, amount }));
    if (gains.length > 0) return { ...minedOf(named), side, gains };
  }
  return null;
}

export const payoutOf = (context: BridgeContext): Payout | null =>
  fillOf(context) ?? compensationOn("source", context) ?? compensationOn("destination", context);

const result =
  (verdict: BridgeResult["verdict"]) =>
  ({ context }: { context: BridgeContext }): BridgeResult => ({ verdict, payout: payoutOf(context) });

function searchedAfter(context: BridgeContext, sighting: BridgeSighting): number {
  if (fillOf({ ...context, sighting })) return context.searchedTo;
  const { filled, reached, finalized } = sighting;
  // It is filled and no log says so, so the logs that were read had a gap.
  if (filled && reached >= finalized.block) return context.delivery.afterBlock;
  return Math.max(context.searchedTo, Math.min(reached, finalized.block));
}

function afterLook(context: BridgeContext, sighting: BridgeSighting): Partial<BridgeContext> {
  return {
    sighting,
    searchedTo: searchedAfter(context, sighting),
    problem: null,
    polls: context.polls + 1,
    pollsSinceEnd: sighting.status?.ended || sighting.filled ? context.pollsSinceEnd + 1 : 0,
  };
}

/** The second half of a bridge. The SpokePools' own events say what became of the deposit. */
export const bridgeMachine = setup({
  types: {
    input: {} as BridgeInput,
    context: {} as BridgeContext,
    events: {} as OutsideEvent,
    output: {} as BridgeResult,
  },
  actors: { trackBridge: effect<BridgeRequest, BridgeSighting>() },
  delays: { pause: ({ context }) => pauseOf(context) },
  guards: {
    filledWithMinimum: ({ context }) => {
      const [fill, { token, minimum }] = [fillOf(context), context.delivery];
      return !!fill?.final && gainOf(fill, token.address) >= minimum;
    },
    payoutNotFinal: ({ context }) => payoutOf(context)?.final === false,
    filledWithLess: ({ context }) => fillOf(context) !== null,
    expiredAndRefunded: ({ context }) => compensationOn("source", context) !== null,
    expiredAndPaidOtherwise: ({ context }) => compensationOn("destination", context) !== null,
    logsLeftToRead: ({ context: { sighting, searchedTo } }) =>
      !!sighting && Math.max(searchedTo, sighting.reached) < sighting.finalized.block,
    endedWithNothingToShow: ({ context }) => context.pollsSinceEnd > LONG_WAIT,
    personNamesHash: ({ event }) => event.type === "RESOLVE" && event.decision === "applied",
  },
  actions: {
    // The node that gave no fill may have been missing logs, and another may stand behind the URL by now.
    searchAfresh: assign({ searchedTo: ({ context }) => context.delivery.afterBlock }),
  },
}).createMachine({
  id: "evm.bridge",
  version: "1",
  description: "Follows money that has left one chain until it arrives on the other, or comes back.",
  context: ({ input }) => ({
    ...input,
    ...{
      sighting: null,
      searchedTo: input.delivery.afterBlock,
      claimed: null,
      problem: null,
      polls: 0,
      pollsSinceEnd: 0,
    },
  }),
  output: ({ event }) => event.output as BridgeResult,
  initial: "tracking",
  on: {
    RESOLVE: {
      guard: "personNamesHash",
      target: ".tracking",
      actions: assign({ claimed: ({ event }) => event.txid?.toLowerCase() ?? null }),
    },
  },
  states: {
    tracking: {
      description: "Looking for the deposit's fill, and reading what the venue names",
      invoke: {
        src: "trackBridge",
        input: ({ context }) => {
          const { source, delivery, claimed, searchedTo, sighting } = context;
          return {
            source,
            delivery,
            claimed,
            searchedTo,
            deposit: sighting?.deposit ?? null,
          };
        },
        onDone: { target: "deciding", actions: assign(({ context, event }) => afterLook(context, event.output)) },
        onError: {
          target: "waiting",
          actions: assign(({ context, event }) => ({ problem: errorText(event), polls: context.polls + 1 })),
        },
      },
    },
    deciding: {
      description: "Deciding on what the chains show",
      always: [
        { guard: "filledWithMinimum", target: "arrived" },
        { guard: "payoutNotFinal", target: "waiting" },
        { guard: "filledWithLess", target: "partial" },
        { guard: "expiredAndRefunded", target: "refunded" },
        { guard: "expiredAndPaidOtherwise", target: "partial" },
        { guard: "logsLeftToRead", target: "waiting" },
        { guard: "endedWithNothingToShow", target: "unproven" },
        { target: "waiting" },
      ],
    },
    waiting: { description: "Waiting for the bridge", after: { pause: "tracking" } },
    unproven: {
      description: "The venue says that the bridge has ended, and neither chain shows the money",
      on: { RECHECK: { target: "tracking", actions: "searchAfresh" } },
    },
    arrived: { description: "Arrived", type: "final", output: result("arrived") },
    partial: { description: "Less arrived, or another token", type: "final", output: result("partial") },
    refunded: { description: "Refunded on the source chain", type: "final", output: result("refunded") },
  },
});
