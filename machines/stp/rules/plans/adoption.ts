import { assetsIn, nameOf, SATS, type AssetId } from "../../model/asset.ts";
import { valueOf } from "../../model/evidence.ts";
import type { AnyStep, Step } from "../../model/step.ts";
import { reopenMin } from "../core-fees.ts";
import {
  carrying,
  expandable,
  isCrowded,
  rebuildPicks,
  reopenPick,
  unmanagedUtxosOf,
  totalOn,
  unadoptableMessage,
  worthAdopting,
  type UnmanagedUtxo,
} from "../provenance.ts";
import { drains } from "../steps/index.ts";
import { inSats, stepOf, type PlannerInput } from "./forecast.ts";

// The steps that take up what already lies at the channel's address.

const subjectsOf = (picks: UnmanagedUtxo[]): Pick<Step, "subjects" | "fresh"> => ({
  subjects: picks.map(({ outpoint }) => outpoint),
  fresh: picks.filter(({ provenance }) => provenance === "fresh").map(({ outpoint }) => outpoint),
});

/** What is still outside the channel after some steps. */
export function unmanagedUtxosAfter(steps: AnyStep[], { evidence }: PlannerInput): UnmanagedUtxo[] {
  // An opening's drain burns every anchor's output that an expand could have taken up.
  const drained = steps.some(drains);
  return (unmanagedUtxosOf(evidence) ?? [])
    .filter(({ outpoint }) => !steps.some(({ subjects }) => subjects?.includes(outpoint)))
    .map((it) => ({ ...it, resumable: it.resumable && !drained }));
}

export function expandStep(
  kind: "expand" | "expand_all",
  asset: AssetId,
  unmanagedUtxos: UnmanagedUtxo[],
  plannerInput: PlannerInput,
): Step {
  const picks = carrying(unmanagedUtxos, asset);
  return stepOf(kind, totalOn(picks, asset), inSats(plannerInput), { asset, ...subjectsOf(picks) });
}

/**
 * One step for each asset, so that each has a gate of its own. An asset is left out if an output of it is already
 * anchored, or if it is mostly dust.
 */
export function expandEach(earlier: AnyStep[], plannerInput: PlannerInput): Step[] {
  const steps: Step[] = [];
  for (const asset of [SATS, ...assetsIn(...unmanagedUtxosAfter(earlier, plannerInput).map(({ assets }) => assets))]) {
    const picks = carrying(unmanagedUtxosAfter([...earlier, ...steps], plannerInput), asset);
    if (picks.length > 0 && worthAdopting(picks, asset, plannerInput.evidence))
      steps.push(expandStep("expand_all", asset, picks, plannerInput));
  }
  return steps;
}

/** A warning for the outputs that a plan could safely adopt and leaves at the channel's address, because of dust. */
export function leftBehind(steps: AnyStep[], plannerInput: PlannerInput): string[] {
  const unmanagedUtxos = unmanagedUtxosAfter(steps, plannerInput).filter(expandable);
  const ours = unmanagedUtxos.filter(({ outpoint }) =>
    valueOf(plannerInput.evidence.addressScan)?.returned?.includes(outpoint),
  );
  if (ours.length > 0) return [unadoptableMessage(ours)];
  const held = [
    valueOf(plannerInput.evidence.addressScan)?.unlisted ?? {},
    ...unmanagedUtxos.map(({ assets }) => assets),
  ];
  const plain = carrying(unmanagedUtxos, SATS).length > 0 || isCrowded(SATS, plannerInput.evidence);
  const names = [...(plain ? [SATS] : []), ...assetsIn(...held)].map(nameOf);
  if (names.length === 0) return [];
  const list = names.slice(0, 5).join(", ") + (names.length > 5 ? ", and more" : "");
  return [
    `Dust, or tokens that this channel has never held, stay at its address: ${list}. ` +
      "Taking them in costs fees. If one is yours, name it as the asset of stp.expand_all.",
  ];
}

export function reopenStep(plannerInput: PlannerInput): Step {
  const { fees } = plannerInput.position;
  const pick = reopenPick(unmanagedUtxosAfter([], plannerInput), fees);
  return stepOf("reopen", pick?.sats ?? reopenMin(fees), inSats(plannerInput), subjectsOf(pick ? [pick] : []));
}

export function rebuildStep(plannerInput: PlannerInput): Step {
  const picks = rebuildPicks(unmanagedUtxosAfter([], plannerInput)).slice(0, 1);
  return stepOf("rebuild", totalOn(picks, SATS), inSats(plannerInput), subjectsOf(picks));
}
