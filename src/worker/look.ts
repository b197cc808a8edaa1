import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { POLLS_A_LOOK, type ChannelWatch } from "../../machines/workflows/watch.ts";
import { watchChannel, type Look } from "../actions/watching.ts";
import { deskOf, operationsOf, type Engine } from "../engine.ts";
import { command, statement, type Connection } from "../postgres/connection.ts";
import { loggable, type Log } from "./log.ts";

const FORMAT = "stp.look/v1";
/** A look in another format is only forgotten, since the next starts from the evidence. */
const lookSchema = z.object({
  format: z.literal(FORMAT),
  seen: z.custom<ChannelWatch>(Boolean),
  tried: z.custom<Look["tried"]>(Boolean),
});

const LAST = statement(
  "last_look",
  "select seen::json as look from stp.enrolled where wallet = $1",
  z.object({ look: z.unknown() }),
);
const NOTE = command(
  "note_look",
  `update stp.enrolled set seen = $2, safe = $3, look_at = now() + $4 * interval '1 ms' where wallet = $1
   returning stp.wake(wallet, null, look_at)`,
);

/** `undefined` for a wallet that is not enrolled. */
export async function lastLook(connection: Connection, wallet: string): Promise<{ last?: Look } | undefined> {
  const [row] = await connection.query(LAST, [wallet]);
  return row && { last: lookSchema.safeParse(row.look).data };
}

/** Saves a look, or with `null` that none could be had, and schedules the next. */
export async function noteLook(
  connection: Connection,
  wallet: string,
  look: Look | null,
  nextInMs: number,
): Promise<void> {
  const safe = !!look && !look.seen.alarm && ["READY_SAFE", "NO_CHANNEL"].includes(look.seen.state);
  await connection.query(NOTE, [wallet, look && JSON.stringify({ format: FORMAT, ...look }), safe, nextInMs]);
}

/** One look at a channel, which starts any penalty or sweep that is due. `null` when the worker stopped first. */
export async function look(
  engine: Engine,
  { wallet, last, signal, log }: { wallet: string; last?: Look; signal: AbortSignal; log: Log },
): Promise<{ look: Look; pauseMs: number } | null> {
  const desk = deskOf(engine);
  let tried: Look["tried"] | undefined;
  const seen = await watchChannel(
    desk,
    operationsOf(engine),
    { signal, once: true, last },
    (_seen, it) => (tried = it),
  );
  if (!seen || !tried) return null;
  if (!isDeepStrictEqual(seen, last?.seen)) {
    const problems = seen.problems.map(({ rule, message }) => ({ rule, message: loggable(message) }));
    log[seen.alarm ? "error" : "info"]({ wallet, ...seen, problems }, seen.alarm ? "channel alarm" : "channel changed");
  }
  return { look: { seen, tried }, pauseMs: POLLS_A_LOOK * desk.context.limits().pollMs };
}
