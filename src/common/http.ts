import http, { type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { unescape } from "node:querystring";
import { z } from "zod";
import { parseOften } from "./compiled.ts";
import { within } from "./abort.ts";
import { messageOf, plainText } from "./errors.ts";
import { requireShallow } from "./nesting.ts";

/** One service that speaks JSON: a GET without a body, a POST with one. It rejects unless it has a whole answer. */
export type Endpoint = (path: string, body?: unknown) => Promise<unknown>;

export const REPLY_BYTES_MAX = 16 * 1024 * 1024;
/** A value of two bytes takes hundreds once it is parsed and judged, so the bytes alone do not bound the memory. */
const REPLY_VALUES_MAX = 1_000_000;

/** Lists grow with a channel's age and with what strangers send, so callers tell this from other failures. */
export class ReplyTooLarge extends Error {
  constructor(message = "the reply is larger than 16 MiB") {
    super(message);
  }
}

export class HttpError extends Error {
  readonly #body: string;
  constructor(
    readonly status: number,
    body: string,
  ) {
    super(`HTTP ${status}`);
    this.#body = body;
  }

  /** Not redacted. */
  get body(): string {
    return this.#body;
  }
}

/** `null` for a reply that was too large. */
export function unlessTooLarge(error: unknown): null {
  if (error instanceof ReplyTooLarge) return null;
  throw error;
}

type Parser = (text: string) => unknown;

const decoder = new TextDecoder();

export function parseReply(text: string, parse: Parser = JSON.parse): unknown {
  if (text.length > REPLY_BYTES_MAX) throw new ReplyTooLarge();
  if (requireShallow(text, "the reply") > REPLY_VALUES_MAX)
    throw new ReplyTooLarge("the reply has more than a million values");
  try {
    return parse(text);
  } catch {
    throw new Error("the reply is not JSON");
  }
}

async function readJson(response: IncomingMessage, parse: Parser): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > REPLY_BYTES_MAX) throw new ReplyTooLarge();
    chunks.push(chunk);
  }
  const { statusCode = 0 } = response;
  const text = decoder.decode(Buffer.concat(chunks));
  if (statusCode < 200 || statusCode > 299) throw new HttpError(statusCode, text);
  return statusCode === 201 && text === "" ? null : parseReply(text, parse);
}

/** A kept connection was closed by the server just as it was used again. */
class StaleConnection extends Error {}

async function exchange(
  url: URL,
  options: RequestOptions,
  body: unknown,
  timeoutMs: number,
  parse: Parser,
): Promise<unknown> {
  const request = (url.protocol === "https:" ? https : http).request(url, {
    method: body === undefined ? "GET" : "POST",
    ...options,
    headers: { "content-type": "application/json", "user-agent": "stp-engine", ...(options.headers as object) },
  });
  const reply = new Promise((resolve, reject) => {
    request.on("error", (error) => reject(request.reusedSocket ? new StaleConnection(error.message) : error));
    request.on("response", (response) => resolve(readJson(response, parse)));
  });
  request.end(body === undefined ? undefined : JSON.stringify(body));
  try {
    return await within(timeoutMs, reply);
  } catch (error) {
    request.destroy();
    // When every address of a host refuses, the error has no message.
    throw messageOf(error) ? error : new Error("connection refused", { cause: error });
  }
}

/**
 * Never follows a redirect or repeats a request, as `fetch` does after a 421, and connects afresh for each.
 * Only a service that is just read gets a kept connection, since one that has gone stale calls for a second try.
 */
export function httpEndpoint(
  base: string,
  timeoutMs: () => number,
  {
    readOnly = false,
    headers,
    parse = JSON.parse,
  }: { readOnly?: boolean; headers?: Record<string, string>; parse?: Parser } = {},
): Endpoint {
  return async (path, body) => {
    const url = new URL(base);
    const [route = "", query] = path.split("?");
    if (route !== "/") url.pathname = url.pathname.replace(/\/$/, "") + route;
    for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value);
    // Node would throw on a password with a bare percent sign.
    const auth = url.username || url.password ? unescape(`${url.username}:${url.password}`) : null;
    url.username = url.password = "";
    const afresh = (): Promise<unknown> => exchange(url, { auth, headers, agent: false }, body, timeoutMs(), parse);
    if (!readOnly) return afresh();
    return exchange(url, { auth, headers }, body, timeoutMs(), parse).catch((error: unknown) => {
      if (error instanceof StaleConnection) return afresh();
      throw error;
    });
  };
}

/** A service's own answer that it cannot do something, as opposed to no answer. */
export class ServiceRefusal extends Error {
  readonly #words: string;
  constructor(words: string) {
    super(plainText(words));
    this.#words = words;
  }

  /** Tests the service's original text, since redaction may have changed `message`. */
  says(words: RegExp): boolean {
    return words.test(this.#words.slice(0, 1_000).trim());
  }
}

/** `null` only for the service's own words that it has no such thing. */
export function unless(words: RegExp): (error: unknown) => null {
  return (error) => {
    if (error instanceof ServiceRefusal && error.says(words)) return null;
    throw error;
  };
}

const envelopeSchema = z.object({ code: z.number(), msg: z.string().optional() });

/** For the indexers and nodes, which answer `{code, msg, ...}`. */
export async function askService<T>(
  endpoint: Endpoint,
  schema: z.ZodType<T>,
  path: string,
  body?: unknown,
): Promise<T> {
  const reply = await endpoint(path, body);
  const { code, msg = "" } = parseOften(envelopeSchema, reply);
  if (code !== 0) throw new ServiceRefusal(msg.trim() || `code ${code}`);
  return parseOften(schema, reply);
}
