import { setTimeout } from "node:timers/promises";
import { isInteger, parse } from "lossless-json";
import { z } from "zod";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { HttpError, httpEndpoint, parseReply, ReplyTooLarge } from "../../common/http.ts";
import { FIRST_FAULT } from "../../common/compiled.ts";

export const isLoopback = (url: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);

/** The node's own answer that it will not do something, as opposed to no answer. */
export class RpcError extends EngineError {
  constructor(
    what: string,
    readonly words: string,
    readonly data: unknown,
  ) {
    super("error", `${what}: ${words}.`);
  }
}

export type Rpc = <T>(schema: z.ZodType<T>, method: string, ...params: unknown[]) => Promise<T>;

const errorSchema = z.object({ code: z.unknown().optional(), message: z.string(), data: z.unknown().optional() });

/** Most replies have none, and a parse that fails costs far more than this test. */
const errorIn = (reply: unknown): z.infer<typeof errorSchema> | undefined => {
  const { error } = (reply ?? {}) as { error?: unknown };
  return error ? errorSchema.safeParse(error).data : undefined;
};

/** A node may quote the signed bytes, which anyone could broadcast. */
const wordsOf = (message: string): string =>
  plainText(message.replace(/[\da-z+/=]{130,}/gi, "[removed]")).replace(/\.$/, "");

/** One URL may stand for many nodes, of which one has yet to see the block that another gave. */
const BEHIND = /header not found|unknown block|block not found|minimum context slot|node is (behind|unhealthy)/i;
const BUSY = /rate.?limit|too many requests|request (rate|limit)|per second/i;

/** The words of an error that says nothing about the request, which may work in a moment. */
function passingErrorIn(reply: unknown): string | null {
  const { code, message = "" } = errorIn(reply) ?? {};
  // A contract chooses the words of its own revert.
  if (/revert|simulation failed/i.test(message)) return null;
  return code === 429 || BEHIND.test(message) || BUSY.test(message) ? wordsOf(message) : null;
}

class NotReady extends Error {}

/** Every integer of fewer digits is safe, so a reply without one can go to the faster parser. */
const LONG_NUMBER = /(^|[\s:,[-])\d{16}/;

/** Solana writes 64-bit amounts as JSON numbers. One that a float would round becomes a `bigint`. */
const parseExactly = (text: string): unknown =>
  LONG_NUMBER.test(text)
    ? parse(text, null, (it) => (isInteger(it) && !Number.isSafeInteger(Number(it)) ? BigInt(it) : Number(it)))
    : JSON.parse(text);

const TIMEOUT_MS = 15_000;
const TRIES = 3;

/** Some providers give a JSON-RPC error an HTTP error's status. */
function errorReplyIn(error: unknown): unknown {
  if (error instanceof HttpError && error.status !== 429 && /^\s*\{.*"error"/s.test(error.body))
    return parseReply(error.body);
  throw error;
}

/** Every method that the engine calls can be repeated, a broadcast of the same bytes included. */
export function rpcAt(url: string, chain: string): Rpc {
  const endpoint = httpEndpoint(url, () => TIMEOUT_MS, { readOnly: true, parse: parseExactly });
  async function exchange(method: string, params: unknown[]): Promise<unknown> {
    for (let tries = 1; ; tries += 1) {
      try {
        const reply = await endpoint("/", { jsonrpc: "2.0", id: 1, method, params }).catch(errorReplyIn);
        const passing = passingErrorIn(reply);
        if (passing === null) return reply;
        throw new NotReady(passing);
      } catch (error) {
        if (error instanceof ReplyTooLarge) return { error: { message: error.message } };
        const cause = plainText(messageOf(error));
        if (tries === TRIES || cause === "timeout")
          throw new EngineError(
            "error",
            `The RPC for ${chain} did not answer ${method} (${cause}). Check it, and its URL.`,
          );
        await setTimeout(error instanceof HttpError || error instanceof NotReady ? 500 * tries : 20);
      }
    }
  }
  // An account's operations poll at the same moments, and ask the same.
  const underWay = new Map<string, Promise<unknown>>();
  return async (schema, method, ...params) => {
    const key = JSON.stringify([method, params]);
    const asked = underWay.get(key) ?? exchange(method, params).finally(() => underWay.delete(key));
    underWay.set(key, asked);
    const reply = await asked;
    const error = errorIn(reply);
    if (error) throw new RpcError(`The RPC for ${chain} refused ${method}`, wordsOf(error.message), error.data);
    const parsed = schema.safeParse((reply as { result?: unknown } | null)?.result, FIRST_FAULT);
    if (parsed.success) return parsed.data;
    throw new EngineError(
      "error",
      `The RPC for ${chain} gave a malformed reply to ${method} (${plainText(messageOf(parsed.error))}). Use another.`,
    );
  };
}

/** `null` only where the node itself said no. */
export function unlessRefused(error: unknown): null {
  if (error instanceof RpcError) return null;
  throw error;
}
