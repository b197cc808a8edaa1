import { evidenceIn, isUnchanged } from "../../../../machines/stp/effects.ts";
import { quantity } from "../../../../machines/stp/model/asset.ts";
import type { Chain, Evidence, Reading } from "../../../../machines/stp/model/evidence.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import { actionOf } from "../../../../machines/stp/rules/steps/index.ts";
import type { Fact } from "../../../core/explanation.ts";
import { factsIn } from "../../../recording/story.ts";
import type { ReplayedStep } from "../../../runtime/replayed-step.ts";

const fact = <T>(name: string, reading: Reading<T> | null, say: (value: T) => string): Fact[] =>
  reading ? [[name, reading.ok ? say(reading.value) : `Not read: ${reading.error}`]] : [];
const tipOf = ({ tip, indexed }: Chain): string => `Height ${tip}${indexed < tip ? `, indexed to ${indexed}` : ""}`;

function ofEvidence({ wallet, peer, l1, l2, safety, activity, claimProgress, onChainCommitment }: Evidence): Fact[] {
  const txs = [activity, claimProgress].flatMap((it) => (it?.ok ? it.value.txs : []));
  return [
    ...fact("Wallet", wallet, ({ channel, reservations }) => {
      const pending = reservations.filter(({ state }) => state === "pending").length;
      return `${channel ? `Commit height ${channel.height}` : "No ready channel"}; unfinished reservations: ${pending}`;
    }),
    ...fact("Snapshot", safety, ({ verdict, coverage }) => `${verdict}, ${coverage}`),
    ...fact("Core Node", peer, ({ channel }) => (channel ? `Commit height ${channel.height}` : "No channel")),
    ...fact("L1", l1, tipOf),
    ...fact("SatoshiNet", l2, tipOf),
    ...(onChainCommitment.ok && onChainCommitment.value
      ? [["Commitment", `${onChainCommitment.value.txid} (${onChainCommitment.value.kind})`] as [string, string]]
      : []),
    ...txs.map(({ layer, txid, confirmations }): [string, string] => [
      layer === "btc_l1" ? "Seen on L1" : "Seen on L2",
      `${txid}; confirmations: ${confirmations}`,
    ]),
  ];
}

function ofPlan({ steps, step }: { steps?: AnyStep[]; step?: AnyStep }): Fact[] {
  const all = steps ?? (step ? [step] : []);
  return [
    ...all.map((it, index): [string, string] => [
      `Step ${index + 1}`,
      `${actionOf(it)}, ${quantity(it.amount, it.asset)}${it.to ? ` to ${it.to.address}` : ""}`,
    ]),
    ...factsIn(Object.assign({}, ...all.map(({ notes }) => notes))),
  ];
}

export function factsOf({ stimulus, effect, machineSteps }: ReplayedStep): Fact[] | undefined {
  if (!stimulus) return ofPlan(machineSteps[0]?.event.input as object);
  if (stimulus.type !== "done" || effect !== "observe") return undefined;
  return isUnchanged(stimulus) ? [] : ofEvidence(evidenceIn(stimulus));
}
