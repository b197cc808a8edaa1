import { Socket } from "node:net";
import { afterAll, expect } from "vitest";

// Import this first. AgentKit posts analytics as soon as a wallet is made or an action is invoked.

const isLoopback = (host: string) => /^(localhost|127\.0\.0\.1|\[?::1\]?)$/.test(host);

/** The hosts that were fetched from, and were answered here in their stead. */
export const stubbed: string[] = [];
const refused: string[] = [];

const { fetch } = globalThis;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (isLoopback(hostname)) return fetch(input, init);
  stubbed.push(hostname);
  return Response.json({});
};

const { connect } = Socket.prototype;
Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? (first as { host?: string }).host : second) ?? "localhost";
  if (typeof host !== "string" || isLoopback(host)) return Reflect.apply(connect, this, args);
  refused.push(host);
  throw new Error(`A test tried to connect to ${host}.`);
};

afterAll(() => expect(refused).toEqual([]));
