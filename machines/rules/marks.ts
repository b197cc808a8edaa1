import { valueOf, type ChannelMarks, type Evidence } from "../model/evidence.ts";
import { readsAgree } from "./safety.ts";

type Read = Pick<Evidence, "wallet" | "safety" | "l1">;

/** The wallet's present state, if two reads agree on it. */
export function marksOf({ wallet, safety }: Read, life: number): ChannelMarks | null {
  const [channel, snapshot] = [valueOf(wallet)?.channel, valueOf(safety)];
  if (!channel || !snapshot?.remoteCommitment || !readsAgree(channel, snapshot)) return null;
  return { life, height: channel.height, point: channel.point, remoteCommitment: snapshot.remoteCommitment };
}

/** The marks after a read. The height never falls within one life of a channel. */
export function advanceMarks(marks: ChannelMarks | null, read: Read): ChannelMarks | null {
  const seen = marksOf(read, marks?.life ?? 0);
  if (!seen || !marks) return marks ?? seen;
  if (seen.point !== marks.point) {
    const l1 = valueOf(read.l1);
    // Without L1, a splice cannot be told from a new life, or from an old backup.
    if (!l1?.pointTx || l1.spent.includes(seen.point)) return marks;
    // A splice spends the channel's own output; a new life is funded from outside, once the old point is gone.
    if (!l1.pointTx.spendsChannel && l1.spent.includes(marks.point)) return { ...seen, life: marks.life + 1 };
  }
  return seen.height > marks.height && seen.remoteCommitment !== marks.remoteCommitment ? seen : marks;
}
