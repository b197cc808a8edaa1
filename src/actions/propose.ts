import { plus, type Amount } from "../../machines/model/amount.ts";
import { nameOf, type AssetId, type Balances } from "../../machines/model/asset.ts";
import { refusal } from "../../machines/model/codes.ts";
import { valueOf, type Place } from "../../machines/model/evidence.ts";
import type { Move, MoveKind, Network } from "../../machines/model/move.ts";
import { isBlocking, refusalsOf, type Check } from "../../machines/rules/check.ts";
import { positionOf, type Fee, type Position } from "../../machines/rules/economics.ts";
import { mayWait, runChecks } from "../../machines/rules/gate.ts";
import { MOVES } from "../../machines/rules/moves/index.ts";
import { forecast, moveOf, type Draft, type Setting } from "../../machines/rules/plan.ts";
import { reading } from "../evidence/sources.ts";
import type { Proposal } from "../kit/action.ts";
import { look, type Context } from "./context.ts";

/** What every request has, in one spelling. */
export interface Asked {
  asset: AssetId;
  amount: Amount;
  to: Place | null;
  channelId: string | null;
  feeRate: number | null;
  notes: Move["notes"];
}

export interface Route<Terms extends Asked> {
  machine: string;
  /** The move whose checks stand in when no plan can be made. */
  typical: MoveKind;
  draft(terms: Terms, setting: Setting): Draft;
  /** The summary, and the two ends, for the amount that will arrive. */
  describe(terms: Terms, moves: Move[]): { summary: string; from: string; to: string };
}

/** What an intent fixes. */
export interface Itinerary {
  machine: string;
  network: Network;
  wallet: string;
  channelId: string | null;
  asset: AssetId;
  amount: Amount;
  from: string;
  to: string;
  moves: Move[];
}

export interface Holdings {
  l1: Balances;
  channel: Balances | null;
  satoshinet: Balances;
}

export interface Preview {
  network: Network;
  asset: { name: string; amount: Amount };
  from: string;
  to: string;
  channel_id: string | null;
  fee_rate: number | null;
  steps: { action: string; description: string; fees: Fee[] }[];
  fees_sats: Amount;
  /** `null` when they could not be read. */
  balances: { before: Holdings; after: Holdings } | null;
  risks: string[];
  waivers: string[];
  checks: Check[];
}

export const named = (balances: Balances): Balances =>
  Object.fromEntries(Object.entries(balances).map(([asset, amount]) => [nameOf(asset), amount]));

const holdingsOf = ({ l1, l2, channel }: Position): Holdings => ({
  l1: named(l1),
  channel: channel && named(channel.local),
  satoshinet: named(l2),
});

export const waiversIn = (checks: Check[]): string[] => [
  ...new Set(checks.filter(({ status }) => status === "waived").map(({ id }) => id)),
];

const OFF_CHAIN: MoveKind[] = ["lock", "unlock"];

const NO_ESTIMATE = refusal(
  "MISSING_L1_TX_STATUS",
  "an estimate",
  "unknown",
  "The indexer gave no fee estimate. Pass fee_rate.",
);

/** Plans from live evidence, and lists everything that stands in the way. */
export async function propose<Terms extends Asked>(
  route: Route<Terms>,
  terms: Terms,
  context: Context,
): Promise<Proposal<Itinerary, Preview>> {
  const [evidence, estimate] = await Promise.all([
    look(context, { channelId: terms.channelId, asset: terms.asset }),
    terms.feeRate ??
      (OFF_CHAIN.includes(route.typical) ? 1 : reading(() => context.indexers.btc_l1.feeRate()).then(valueOf)),
  ]);
  const position = positionOf(evidence);
  const channelPlace = valueOf(evidence.wallet)?.channelPlace ?? null;
  const setting: Setting = {
    position: position ?? { l1: {}, l2: {}, channel: null },
    wallet: context.owner,
    channelPlace,
    asset: terms.asset,
    feeRate: estimate ?? 1,
    notes: terms.notes,
  };
  const draft = position ? route.draft(terms, setting) : { moves: [], amount: terms.amount, refusals: [] };
  const { steps, after, risks, refusals: unaffordable } = forecast(draft.moves, setting);

  const first = draft.moves[0] ?? moveOf(route.typical, "0", setting);
  const agreed = {
    operationId: "",
    wallet: context.owner.address,
    channelId: terms.channelId,
    deadline: evidence.at + 1,
  };
  // The plan speaks for the funds, and says more than the gate can of a channel that is absent.
  const checks = runChecks(first, agreed, evidence).filter(
    (check) =>
      check.id !== "deadline" &&
      !(isBlocking(check) && (check.id === "funds" || draft.refusals.some(({ rule }) => rule === check.rule))),
  );
  const waits = position !== null && mayWait(checks, false);
  const blocking = checks.filter(isBlocking);
  const onL1 = draft.moves.some(({ kind }) => !OFF_CHAIN.includes(kind));
  const { summary, from, to } = route.describe({ ...terms, amount: draft.amount }, draft.moves);
  const { network } = evidence.limits;
  const channelId = channelPlace?.address ?? null;
  return {
    summary,
    refusals: [
      ...(waits ? [] : refusalsOf(blocking.filter(({ remedy }) => remedy !== "wait"))),
      ...draft.refusals,
      ...unaffordable,
      ...(onL1 && estimate === null ? [NO_ESTIMATE] : []),
    ],
    plan: {
      machine: route.machine,
      network,
      wallet: agreed.wallet,
      channelId,
      asset: terms.asset,
      amount: draft.amount,
      from,
      to,
      moves: draft.moves,
    },
    preview: {
      network,
      asset: { name: nameOf(terms.asset), amount: draft.amount },
      from,
      to,
      channel_id: channelId,
      fee_rate: onL1 ? estimate : null,
      steps: steps.map(({ move, fees }) => ({
        action: `stp.${move.kind}`,
        description: MOVES[move.kind].describe(move),
        fees,
      })),
      fees_sats: plus(...steps.flatMap(({ fees }) => fees.map(({ sats }) => sats))),
      balances: position && { before: holdingsOf(position), after: holdingsOf(after) },
      risks: [...new Set(risks), ...(waits ? blocking.map(({ message }) => `It waits first: ${message}`) : [])],
      waivers: waiversIn(checks),
      checks,
    },
  };
}
