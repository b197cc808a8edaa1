import { z } from "zod";
import type { ChannelWatch } from "../../../machines/stp/workflows/watch.ts";
import type { Poll } from "../../packs/stp/watch/watcher.ts";
import { command, statement, type Connection } from "../../store/postgres/connection.ts";

const FORMAT = "stp.look/v1";
/** A poll in another format is only forgotten, since the next starts from the evidence. */
const pollSchema = z.object({
  format: z.literal(FORMAT),
  seen: z.custom<ChannelWatch>(Boolean),
  tried: z.custom<Poll["tried"]>(Boolean),
  probe: z.object({ state: z.string(), until: z.number() }).nullish(),
});

const LAST = statement(
  "last_poll",
  "select seen::json as poll from stp.enrolled where wallet = $1",
  z.object({ poll: z.unknown() }),
);
const NOTE = command(
  "note_poll",
  "update stp.enrolled set seen = $2, safe = $3, look_at = to_timestamp($4::float8 / 1000) where wallet = $1",
);

/** `undefined` for a wallet that is not enrolled. */
export async function lastPoll(connection: Connection, wallet: string): Promise<{ last?: Poll } | undefined> {
  const [row] = await connection.query(LAST, [wallet]);
  return row && { last: pollSchema.safeParse(row.poll).data };
}

/** Saves a poll, or with `null` that none could be had, and when the next is due. */
export async function savePoll(
  connection: Connection,
  wallet: string,
  result: Poll | "no_channel" | null,
  nextInMs: number,
): Promise<void> {
  const poll = result === "no_channel" ? null : result;
  const safe =
    result === "no_channel" || (!!poll && !poll.seen.alarm && ["READY_SAFE", "NO_CHANNEL"].includes(poll.seen.state));
  await connection.once(NOTE, [
    wallet,
    poll && JSON.stringify({ format: FORMAT, ...poll }),
    safe,
    connection.clock.now() + nextInMs,
  ]);
}
