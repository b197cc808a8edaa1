import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { sha256 } from "../common/digest.ts";

export type Rejection = [status: number, why: string];

/** Takes as long whatever was given. */
export const isSecret = (given: string, secret: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(secret)));

/**
 * Why a server for local programs turns a request away unread. `unauthorized` is the server's own verdict on the caller's
 * secret and path. A web page sends an Origin, a Sec-Fetch-Site or, after DNS rebinding, a foreign Host.
 */
export function whyRejected(
  { headers, socket, method }: IncomingMessage,
  unauthorized: Rejection | null,
  kibMax: number,
): Rejection | null {
  const hosts = ["127.0.0.1", "localhost"].map((host) => `${host}:${socket.localPort ?? 0}`);
  const fromPage = headers.origin !== undefined || headers["sec-fetch-site"] !== undefined;
  if (fromPage || !hosts.includes(headers.host ?? "")) return [403, "Only local programs may call this."];
  if (unauthorized) return unauthorized;
  if (method !== "POST") return [405, "This server keeps no session. POST one JSON request."];
  if (headers["content-length"] === undefined) return [411, "Send a Content-Length."];
  const limit = kibMax % 1024 === 0 ? `${kibMax / 1024} MiB` : `${kibMax} KiB`;
  return Number(headers["content-length"]) > kibMax * 1024 ? [413, `A request may have at most ${limit}.`] : null;
}
