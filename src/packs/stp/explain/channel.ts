import { isDeepStrictEqual } from "node:util";
import { grouped, plus, positive } from "../../../../machines/amount.ts";
import { evidenceIn, isUnchanged } from "../../../../machines/stp/effects.ts";
import { assetsIn, balanceOf, nameOf, SATS, type Balances } from "../../../../machines/stp/model/asset.ts";
import { valueOf, type Evidence } from "../../../../machines/stp/model/evidence.ts";
import { assessChannel } from "../../../../machines/stp/rules/channel-state.ts";
import { amountOn } from "../../../../machines/stp/rules/provenance.ts";
import type { GateContext } from "../../../../machines/stp/phases/gate.ts";
import type { AccountView } from "../../../core/explanation.ts";
import type { ReplayedStep } from "../../../runtime/replayed-step.ts";
import { whyChannelIsStale } from "../holdings.ts";
import { stepsOf } from "../reports/steps.ts";

type Places = AccountView["assets"][number]["places"];

const NOT_YET_COUNTED =
  "The chains show this step's transaction, and the wallet still gives the channel as it was before, so the amount may be counted twice.";
/** The steps that change what a channel holds, and leave it open. */
const UPDATES = ["unlock", "lock", "lock_with_expand", "splicing_in", "splicing_out"];

/** The asset that the wallet has yet to move in its channel. This needs no answer from the Core Node, which most users cannot read. */
function laggingAsset({ tree }: ReplayedStep, now: Evidence, atGate: Evidence): string | undefined {
  const { attempt, stepInput } = stepsOf(tree).at(-1) ?? {};
  const [before, after] = [atGate, now].map(({ wallet }) => valueOf(wallet)?.channel?.local);
  const isShown = !!attempt?.status?.found && UPDATES.includes(stepInput?.step.kind ?? "");
  return isShown && !!before && isDeepStrictEqual(before, after) ? stepInput?.step.asset : undefined;
}

/** Where each asset was at one read, and how safe the channel was. */
function channelIn(evidence: Evidence, lagging: string | undefined): Omit<AccountView, "step" | "gate"> {
  const wallet = valueOf(evidence.wallet);
  const channel = wallet?.channel;
  const l1 = valueOf(evidence.l1);
  const onL1: [string, Balances | null][] = l1?.walletUnread ? [] : [["Wallet on L1", l1?.balances ?? null]];
  const places: [string, Balances | null][] = [
    ...onL1,
    ["Channel, our side", wallet && (channel?.local ?? {})],
    ["Channel, Core Node's side", wallet && (channel?.remote ?? {})],
    ["Wallet on SatoshiNet", valueOf(evidence.l2)?.balances ?? null],
  ];
  const unmanaged = valueOf(evidence.addressScan)?.unmanaged ?? [];
  const rowsOf = (asset: string): Places => {
    const stale = whyChannelIsStale(evidence) ?? (asset === lagging ? NOT_YET_COUNTED : undefined);
    const rare: [string, string][] = [
      ["Of the channel's, pending on SatoshiNet", balanceOf(channel?.pendingL2 ?? {}, asset)],
      ["Unmanaged at the channel's address", plus(...unmanaged.map((utxo) => amountOn(utxo, asset)))],
    ];
    return [
      ...places.map(([place, balances]): Places[number] => {
        const amount = balances && grouped(balanceOf(balances, asset));
        return stale && place.startsWith("Channel") ? [place, amount, stale] : [place, amount];
      }),
      ...rare
        .filter(([, amount]) => positive(amount))
        .map(([place, amount]): [string, string] => [place, grouped(amount)]),
    ];
  };
  const assets = assetsIn(...places.map(([, balances]) => balances ?? {}), ...unmanaged.map((utxo) => utxo.assets));
  const { state, checks } = assessChannel(evidence, []);
  return {
    state,
    checks,
    id: evidence.channelAddress?.address ?? null,
    assets: [SATS, ...assets.sort()].map((asset) => ({ name: nameOf(asset), places: rowsOf(asset) })),
    heights: [
      ["Wallet", (channel ?? wallet?.inactiveChannel)?.height ?? null],
      ["Core Node", valueOf(evidence.peer)?.channel?.height ?? null],
      ["Engine's checkpoint", evidence.memory.channel?.height ?? null],
    ],
  };
}

export function channelAfter(past: ReplayedStep[]): AccountView | null {
  const read = past.findLastIndex(
    ({ effect, stimulus }) => effect === "observe" && !(stimulus?.type === "done" && isUnchanged(stimulus)),
  );
  const gated = past.findLastIndex(
    ({ effect, machineSteps }) => effect === "observe" && machineSteps[0]?.machine.id === "gate",
  );
  const [step, atGate] = [past[read], past[gated]?.stimulus];
  if (step?.stimulus?.type !== "done") return null;
  const evidence = evidenceIn(step.stimulus);
  const lagging =
    read > gated && atGate?.type === "done" ? laggingAsset(step, evidence, evidenceIn(atGate)) : undefined;
  const gate = past[gated]?.machineSteps[0]?.after.context as GateContext | undefined;
  return {
    ...channelIn(evidence, lagging),
    step: read + 1,
    gate: gate ? { step: gated + 1, checks: gate.checks } : null,
  };
}
