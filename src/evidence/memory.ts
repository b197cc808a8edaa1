import { valueOf, type ChannelMarks, type Evidence, type Memory } from "../../machines/model/evidence.ts";
import { advanceMarks } from "../../machines/rules/marks.ts";
import type { Transaction } from "../store/store.ts";
import { channelMarks, commitmentsOn, doubts, earlierLives, tips } from "./records.ts";

type Read = Pick<Evidence, "at" | "wallet" | "safety" | "l1">;

export function saveMarks(tx: Transaction, channelId: string, marks: ChannelMarks, ours: string | null): void {
  const { remoteCommitment: txid, height, life } = marks;
  tx.put(channelMarks, channelId, marks);
  tx.append(commitmentsOn(marks.point), { format: "stp.commitment/v1", txid, ours, height, life });
}

async function tipSince(tx: Transaction, { at, l1 }: Read): Promise<number> {
  const tip = await tx.get(tips, "btc_l1");
  if (!l1.ok || tip?.height === l1.value.indexed) return tip?.since ?? at;
  tx.put(tips, "btc_l1", { height: l1.value.indexed, since: at });
  return at;
}

/** A later height ends the doubts about an earlier one. A life that ends leaves its revoked heights to the next. */
async function turnOver(
  tx: Transaction,
  channelId: string,
  before: ChannelMarks,
  now: ChannelMarks,
  read: Read,
): Promise<void> {
  const open = await tx.list(doubts);
  const [reborn, dormant] = [now.life !== before.life, valueOf(read.wallet)?.dormant];
  for (const { requestId, height } of open) if (reborn || height < now.height) tx.delete(doubts, requestId);
  const below = (await tx.get(earlierLives, channelId))?.revokedBelow ?? null;
  if (below === null || !(reborn || now.ended)) return;
  const reached = [
    before.height,
    dormant?.point === before.point ? dormant.height : 0,
    ...open.map(({ height }) => height + 1),
  ];
  tx.put(earlierLives, channelId, { revokedBelow: Math.max(below, ...reached) });
}

/** Brings the engine's own marks up to a read. `covered` is what the wallet says that it can punish. */
export async function remember(
  tx: Transaction,
  channelId: string | null,
  read: Read,
  covered: string[],
): Promise<Omit<Memory, "lateArrivals" | "displacedBy">> {
  const before = (channelId === null ? null : await tx.get(channelMarks, channelId)) ?? null;
  const channel = advanceMarks(before, read);
  const safety = valueOf(read.safety);
  if (channelId !== null && channel && channel !== before) {
    const same = before?.remoteCommitment === channel.remoteCommitment && before.life === channel.life;
    if (same) tx.put(channelMarks, channelId, channel);
    else saveMarks(tx, channelId, channel, safety?.localCommitment ?? null);
    if (before) await turnOver(tx, channelId, before, channel, read);
  }
  const seen = safety ? await tx.readLog(commitmentsOn(safety.point)) : [];
  const harmless = new Set([...covered, safety?.remoteCommitment]);
  const uncovered = seen.filter(
    ({ txid, height, life }) => (height < (safety?.height ?? 0) || life !== channel?.life) && !harmless.has(txid),
  );
  return {
    channel,
    uncovered: uncovered.map(({ txid }) => txid),
    doubted: (await tx.list(doubts)).length > 0,
    revokedBelow: (channelId === null ? null : (await tx.get(earlierLives, channelId))?.revokedBelow) ?? null,
    tipSince: await tipSince(tx, read),
  };
}
