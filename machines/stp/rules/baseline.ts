import { txidOf, valueOf, type Evidence } from "../model/evidence.ts";
import type { Baseline, Step } from "../model/step.ts";
import { coinsFor } from "./coins.ts";
import { layerOf, STEP_RULES, usesL2 } from "./steps/index.ts";

/** The wallet's outputs on the step's layer that nothing has spent or reserved, where the read lists them. */
export function freeOutputs(step: Step, evidence: Evidence): string[] | null {
  const l1 = valueOf(evidence.l1);
  const chain = layerOf(step) === "btc_l1" ? l1 : valueOf(evidence.l2);
  const own = chain?.unlisted ? undefined : chain?.own;
  const taken = new Set([...(l1?.spent ?? []), ...(valueOf(evidence.wallet)?.lockedUtxos ?? [])]);
  return own?.filter((outpoint) => !taken.has(outpoint)) ?? null;
}

export function baselineOf(step: Step, evidence: Evidence): Baseline | null {
  const [wallet, l1, l2] = [valueOf(evidence.wallet), valueOf(evidence.l1), valueOf(evidence.l2)];
  if (!wallet || !l1 || (!l2 && usesL2(step))) return null;
  const { channel, inactiveChannel } = wallet;
  const outpoints = [
    ...(channel?.outpointsL1 ?? []),
    ...(channel?.outpointsL2 ?? []),
    ...(l2?.channelOutpoints ?? []),
    ...l1.own,
    ...(l2?.own ?? []),
  ];
  const coins = coinsFor(step, evidence)?.map(({ outpoint }) => outpoint);
  const commitment = valueOf(evidence.safety)?.localCommitment ?? null;
  const toBeRevoked = evidence.memory.penaltiesSaved && valueOf(evidence.safety)?.remoteCommitment;
  return {
    wallet: { address: wallet.address, script: wallet.script },
    channelAddress: wallet.channelAddress,
    channel: channel && {
      point: channel.point,
      height: channel.height,
      local: channel.local,
      remote: channel.remote,
      commitment,
    },
    inactiveChannel: inactiveChannel && { status: inactiveChannel.status, point: inactiveChannel.point },
    balancesL1: l1.balances,
    own: freeOutputs(step, evidence) ?? [],
    heightL1: l1.indexed,
    heightL2: l2?.indexed ?? 0,
    ...(coins && { coins }),
    ...(wallet.asksUser && { asksUser: true }),
    ...(toBeRevoked && STEP_RULES[step.kind].onlyOnL2 && { toBeRevoked }),
    reservations: wallet.reservations.map((it) => it.id),
    txids: [...new Set([...outpoints.map(txidOf), ...(channel?.lastPaymentId ? [channel.lastPaymentId] : [])])],
  };
}
