import { z } from "zod";
import { messageOf, plainText } from "../../common/errors.ts";
import { HttpError, httpEndpoint, parseReply } from "../../common/http.ts";
import { noteSecretsIn } from "../../common/redaction/settings.ts";
import { isLoopback } from "../../packs/signing/rpc.ts";

function isSafeBase(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password, search, hash } = new URL(text);
  return (
    (protocol === "https:" || (protocol === "http:" && isLoopback(text))) && !(username + password + search + hash)
  );
}

export const baseUrlSchema = z
  .string()
  .trim()
  .refine(isSafeBase, "must be an https: URL, or http: on loopback, with no login or query")
  .transform((text) => new URL(text).href.replace(/\/+$/, ""));
export const pathSchema = z.string().regex(/^(\/[\w.~-]+){1,20}\/?$/, "must be a path, such as /api/os/mcp");
export const tokenSchema = z.string().regex(/^[\x21-\x7e]{1,4096}$/, "must be one word of ASCII");
export const timeoutSchema = z.number().positive().max(600_000).default(15_000);

export const MCP_PATH = "/api/os/mcp";

/** Gives what makes Sato OS's text fit to show and to store, which is without the token that it may echo. */
export function cleanerFor(token: string | undefined): (text: string) => string {
  noteSecretsIn({ SATO_OS_TOKEN: token });
  return (text) => plainText(token ? text.replaceAll(token, "[removed]") : text);
}

/** One request, which is never repeated or redirected. */
export function post(
  { baseUrl, token, timeoutMs }: { baseUrl: string; token?: string; timeoutMs: number },
  path: string,
  body: object,
): Promise<unknown> {
  const headers = { accept: "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  return httpEndpoint(baseUrl, () => timeoutMs, { headers })(path, body);
}

const errorSchema = z.object({ error: z.union([z.string(), z.object({ message: z.string() })]) });

/** The words of a reply that is an error. Not cleaned. */
export function errorIn(reply: unknown): string | undefined {
  const error = errorSchema.safeParse(reply).data?.error;
  return typeof error === "object" ? error.message : error;
}

/** A body is quoted only once it is parsed, since JSON can spell the token in ways that no search would find. */
export function causeOf(error: unknown, clean: (text: string) => string): string {
  if (!(error instanceof HttpError)) return clean(messageOf(error));
  try {
    return clean(`${error.message} ${errorIn(parseReply(error.body)) ?? ""}`);
  } catch {
    return error.message;
  }
}

const unconnectedSchema = z.union([
  z.object({ syscall: z.enum(["connect", "getaddrinfo"]) }),
  z.object({ cause: z.object({ code: z.literal("ECONNREFUSED") }) }),
]);

/** Whether a request failed before there was a connection, so that none of it was sent. */
export const neverConnected = (error: unknown): boolean => unconnectedSchema.safeParse(error).success;
