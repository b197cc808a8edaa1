import { z } from "zod";
import type { AnyEngine, Report } from "../../engine.ts";
import { requireStp } from "../../packs.ts";
import { isStpAction } from "../../packs/stp/reports/reporter.ts";
import { EngineError, messageOf, parseOrExplain, plainText } from "../../common/errors.ts";
import { within } from "../../common/abort.ts";
import { noteAnswered, prepareRepeatable } from "../../core/repeats.ts";
import { fromWallTime } from "../../runtime/clock.ts";
import { failure, failureFrom, replyFor, contractStatusOf, type Body } from "./replies.ts";
import { actionFor, envelopeSchema, inputOf } from "./requests.ts";

export interface Served {
  reply: Body;
  /** To be called once the reply has reached the caller. */
  delivered?: () => Promise<void>;
}

const handleSchema = z.object({
  op: z.enum(["stp.transaction", "wallet.transaction"]),
  transaction_id: z.string().startsWith("op_"),
});

/** However slow the wallet's reads are, the client must have an answer before it gives up at 120 s. */
const READING_MS_MAX = 25_000;

const inTime = <T>(work: Promise<T>): Promise<T> =>
  within(READING_MS_MAX, work).catch((error: unknown) => {
    throw messageOf(error) === "timeout"
      ? new EngineError("error", "The wallet or an indexer is too slow to read, so nothing was sent. Try again.")
      : error;
  });

/**
 * Decides whether this reply counts as delivered. One that only says the result is not known yet does not, so that a
 * retry gets the same operation.
 */
function served(engine: AnyEngine, report: Report, reply: Body): Served {
  const told = report.nextCheck === null || contractStatusOf(report).status === "BROADCASTED";
  return { reply, ...(told && { delivered: () => noteAnswered(engine.core, report.operationId) }) };
}

const REPEATED =
  "This request repeats an earlier one, and this reply is about that operation: no second one was started. " +
  "For another with the same terms, give it a new request_id.";

async function startOperation(
  engine: AnyEngine,
  action: string,
  input: Body,
  expired: boolean,
  waitMs: number,
  cancel?: AbortSignal,
): Promise<Served> {
  const { intent, started } = await inTime(prepareRepeatable(engine.core, action, input));
  if (expired && !started) return { reply: failure("INVALID_PARAMS", "The request has expired.") };
  let origin: Body = {};
  try {
    // Requests that arrive together all find nothing started, so only the start itself can say which was first.
    const { id, repeated } = await engine.core.operations.start(intent.id, {}, cancel);
    origin = { repeated, ...(repeated && { notice: REPEATED }) };
    const report = (await engine.follow(id, { timeout: waitMs })) as Report;
    return served(engine, report, { ...replyFor(report), ...origin });
  } catch (error) {
    const asks = error instanceof EngineError && error.code === "approval_required";
    const approval = { wallet: "stp-engine", request_id: intent.id, expires_at: Math.floor(intent.expiresAt / 1000) };
    return { reply: { ...failureFrom(error), ...origin, ...(asks && { approval }) } };
  }
}

async function route(
  engine: AnyEngine,
  body: z.infer<typeof envelopeSchema>,
  waitMs: number,
  cancel?: AbortSignal,
): Promise<Served> {
  const { clock, policy } = await requireStp(engine.core);
  const actions = engine.core.registry.actions.filter(({ id }) => isStpAction(id));
  const { network } = policy();
  if ((body.chain ?? network) !== network)
    return { reply: failure("CHAIN_MISMATCH", `This wallet is on ${network}, not ${plainText(body.chain ?? "")}.`) };
  const handle = handleSchema.safeParse(body).data;
  if (handle) {
    // Polling drives the operation on, which matters where each request is a process of its own.
    const report = (await engine.follow(handle.transaction_id, { timeout: waitMs })) as Report;
    return served(engine, report, { ok: true, ...contractStatusOf(report), result: contractStatusOf(report) });
  }
  const action = actions.find(({ id }) => id === actionFor(body));
  if (!action) {
    const advice = body.op.startsWith("wallet.")
      ? "Keys are for a person: stp wallet."
      : `It takes: ${actions.map(({ id }) => id).join(", ")}.`;
    return { reply: failure("UNSUPPORTED_OPERATION", `stp serve does not pass ${plainText(body.op)} on. ${advice}`) };
  }
  const fields = Object.keys(action.input.shape);
  if (action.kind === "read")
    return { reply: { ok: true, result: await inTime(engine.read(action.id, inputOf(action.id, body, fields))) } };
  const expired = typeof body.expires_at === "number" && fromWallTime(clock, body.expires_at * 1000) < clock.now();
  return startOperation(
    engine,
    action.id,
    inputOf(action.id, body, [...fields, "idempotency_key"]),
    expired,
    waitMs,
    cancel,
  );
}

/** Answers one request of SAT20's adapter contract through the engine. It never rejects. */
export async function answerRequest(
  engine: AnyEngine,
  request: unknown,
  waitMs: number,
  cancel?: AbortSignal,
): Promise<Served> {
  const operation = envelopeSchema.safeParse(request).data?.op;
  try {
    const answer = await route(
      engine,
      parseOrExplain(envelopeSchema, request, "invalid_input", "The request is not valid"),
      waitMs,
      cancel,
    );
    return { ...answer, reply: { chain: engine.core.policy().file.network, operation, ...answer.reply } };
  } catch (error) {
    return { reply: { operation, ...failureFrom(error) } };
  }
}
