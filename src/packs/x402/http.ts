import { lookup as systemLookup } from "node:dns/promises";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { refusal } from "../../../machines/refusal.ts";
import type { HttpRequest } from "../../../machines/x402/model.ts";
import { untilAborted, within } from "../../common/abort.ts";
import { EngineError, messageOf, plainText, refused } from "../../common/errors.ts";

/** Gives a host name's addresses. */
export type Resolver = (hostname: string) => Promise<string[]>;

export interface Reach {
  /** Whether loopback is allowed, which is the only place that plain http is. */
  allowsLoopback: () => Promise<boolean>;
  resolve?: Resolver;
  timeoutMs: number;
}

export interface Reply {
  status: number;
  headers: IncomingMessage["headers"];
  body: Buffer;
  /** The body was longer than `BODY_BYTES_MAX`, and is cut there. */
  truncated: boolean;
}

const BODY_BYTES_MAX = 1024 * 1024;

export const headersOf = ({ headers }: Reply): [string, string][] =>
  Object.entries(headers).flatMap(([name, values = []]) => [values].flat().map((it): [string, string] => [name, it]));

/** The only IPv6 addresses that are routed on the internet. Some of the others stand for an IPv4 address. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** It looks public, and inside Azure it leads to the machine's host. */
const AZURE_HOST = "168.63.129.16";

const isLoopback = (address: string): boolean => ipaddr.process(address).range() === "loopback";
const isPublic = (address: ipaddr.IPv4 | ipaddr.IPv6): boolean =>
  address.range() === "unicast" &&
  (address.kind() === "ipv6" ? address.match(GLOBAL_IPV6) : address.toString() !== AZURE_HOST);

/** The URL comes from a model, which must not be able to reach the machine's own network through the engine. */
export function isAllowedAddress(address: string, protocol: string, loopback: boolean): boolean {
  return isLoopback(address) ? loopback : isPublic(ipaddr.process(address)) && protocol === "https:";
}

const notAllowed = (observed: string): EngineError =>
  refused([
    refusal(
      "URL_NOT_ALLOWED",
      "https to a public address",
      observed,
      `${observed} is not https to a public address. Loopback is allowed only with a devnet.`,
    ),
  ]);

const resolveBySystem: Resolver = async (hostname) =>
  (await systemLookup(hostname, { all: true })).map(({ address }) => address);

/** The socket gets these very addresses, so a name that resolves differently the next time gains nothing. */
async function checkedAddresses(url: URL, { allowsLoopback, resolve = resolveBySystem }: Reach): Promise<string[]> {
  if (!["https:", "http:"].includes(url.protocol)) throw notAllowed(plainText(url.origin));
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = isIP(host) ? [host] : await resolve(host);
  const loopback = addresses.some(isLoopback) && (await allowsLoopback());
  const barred =
    addresses.length === 0 ? "no address" : addresses.find((it) => !isAllowedAddress(it, url.protocol, loopback));
  if (barred) throw notAllowed(`${plainText(url.origin)}, at ${barred},`);
  return addresses;
}

async function read(response: IncomingMessage): Promise<Reply> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > BODY_BYTES_MAX) break;
  }
  const body = Buffer.concat(chunks).subarray(0, BODY_BYTES_MAX);
  return { status: response.statusCode ?? 0, headers: response.headers, body, truncated: bytes > BODY_BYTES_MAX };
}

async function exchange(
  { url: text, method, headers, body }: HttpRequest,
  reach: Reach,
  signal: AbortSignal,
): Promise<Reply> {
  const url = new URL(text);
  const addresses = (await checkedAddresses(url, reach)).map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_hostname, _options, answer) => answer(null, addresses);
  return new Promise((resolve, reject) => {
    const options = {
      method,
      headers: { "user-agent": "stp-engine", ...headers },
      agent: false,
      autoSelectFamily: true,
      lookup,
      signal,
    };
    const request = (url.protocol === "https:" ? https : http).request(url, options, (response) =>
      resolve(read(response)),
    );
    request.on("error", reject).end(body ?? undefined);
  });
}

/** Makes one request to a stranger's server. It follows no redirect, and is bounded in time and size. */
export async function fetchGuarded(request: HttpRequest, reach: Reach, cancel?: AbortSignal): Promise<Reply> {
  const stop = new AbortController();
  try {
    return await untilAborted([cancel, stop.signal], (signal) =>
      within(reach.timeoutMs, exchange(request, reach, signal)),
    );
  } catch (error) {
    cancel?.throwIfAborted();
    if (error instanceof EngineError) throw error;
    throw new EngineError(
      "error",
      `${plainText(new URL(request.url).origin)} did not answer (${plainText(messageOf(error)) || "connection refused"}).`,
    );
  } finally {
    stop.abort();
  }
}
