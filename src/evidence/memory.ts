import { valueOf, type ChannelMarks, type Evidence, type Memory } from "../../machines/model/evidence.ts";
import { advanceMarks } from "../../machines/rules/marks.ts";
import type { Transaction } from "../store/store.ts";
import { channelMarks, commitmentsOn, tips } from "./records.ts";

type Read = Pick<Evidence, "at" | "wallet" | "safety" | "l1">;

export function saveMarks(tx: Transaction, channelId: string, marks: ChannelMarks): void {
  tx.put(channelMarks, channelId, marks);
  tx.append(commitmentsOn(marks.point), {
    format: "stp.commitment/v1",
    txid: marks.remoteCommitment,
    height: marks.height,
  });
}

async function tipSince(tx: Transaction, { at, l1 }: Read): Promise<number> {
  const tip = await tx.get(tips, "btc_l1");
  if (!l1.ok || tip?.height === l1.value.indexed) return tip?.since ?? at;
  tx.put(tips, "btc_l1", { height: l1.value.indexed, since: at });
  return at;
}

/** Brings the engine's own marks up to a read. `covered` is what the wallet says that it can punish. */
export async function remember(
  tx: Transaction,
  channelId: string | null,
  read: Read,
  covered: string[],
): Promise<Omit<Memory, "lateArrivals">> {
  const before = (channelId === null ? null : await tx.get(channelMarks, channelId)) ?? null;
  const channel = advanceMarks(before, read);
  if (channelId !== null && channel && channel !== before) saveMarks(tx, channelId, channel);
  const safety = valueOf(read.safety);
  const seen = safety ? await tx.readLog(commitmentsOn(safety.point)) : [];
  const punishable = new Set(covered);
  const uncovered = seen.filter(({ txid, height }) => height < (safety?.height ?? 0) && !punishable.has(txid));
  return { channel, uncovered: uncovered.map(({ txid }) => txid), tipSince: await tipSince(tx, read) };
}
