import { unescape } from "node:querystring";
import { z } from "zod";
import { parseOften } from "./compiled.ts";
import { messageOf, plainText } from "./errors.ts";

/** One service that speaks JSON: a GET without a body, a POST with one. It rejects unless it has a whole answer. */
export type Endpoint = (path: string, body?: unknown) => Promise<unknown>;

export const REPLY_BYTES_MAX = 16 * 1024 * 1024;

export function parseReply(text: string): unknown {
  if (text.length > REPLY_BYTES_MAX) throw new Error("the reply is larger than 16 MiB");
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("the reply is not JSON");
  }
}

/** Rejects when the work takes longer than `ms`. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("timeout")), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function readJson(response: Response): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > REPLY_BYTES_MAX) throw new Error("the reply is larger than 16 MiB");
    chunks.push(chunk);
  }
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return parseReply(new TextDecoder().decode(Buffer.concat(chunks)));
}

/** Never retries and never follows a redirect, since either could send a request twice. */
export function httpEndpoint(base: string, timeoutMs: () => number): Endpoint {
  return async (path, body) => {
    const url = new URL(base);
    if (path !== "/") url.pathname = url.pathname.replace(/\/$/, "") + path;
    // fetch refuses a URL with a password, in an error that quotes it.
    const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
    const headers = {
      "content-type": "application/json",
      ...((url.username || url.password) && { authorization: `Basic ${login}` }),
    };
    url.username = url.password = "";
    const timeout = AbortSignal.timeout(Math.ceil(timeoutMs()));
    try {
      const response = await fetch(url, {
        headers,
        ...(body === undefined ? {} : { method: "POST", body: JSON.stringify(body) }),
        redirect: "error",
        signal: timeout,
      });
      return await readJson(response);
    } catch (error) {
      // The URL may hold a secret, so only the cause is passed on.
      const cause = error instanceof Error && error.cause ? error.cause : error;
      throw new Error(
        timeout.aborted ? "timeout" : messageOf(cause).replace(/https?:\/\/\S+/g, url.host) || "connection refused",
        { cause: error },
      );
    }
  };
}

/** A service's own answer that it cannot do something, as opposed to no answer. */
export class ServiceRefusal extends Error {}

/** `null` only for the service's own words that it has no such thing. */
export function unless(words: RegExp): (error: unknown) => null {
  return (error) => {
    if (error instanceof ServiceRefusal && words.test(error.message)) return null;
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
  if (code !== 0) throw new ServiceRefusal(plainText(msg) || `code ${code}`);
  return parseOften(schema, reply);
}
