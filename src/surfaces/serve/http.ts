import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { AnyEngine } from "../../engine.ts";
import { macOf } from "../../core/intents.ts";
import { isSecret, whyRejected, type Rejection } from "../local-requests.ts";
import { answerRequest } from "./adapter-proxy.ts";
import { failure, failureFrom } from "./replies.ts";
import { requestIn } from "./requests.ts";

const REQUEST_KIB_MAX = 64;
const REQUESTS_AT_ONCE_MAX = 64;

const whyUnauthorized = ({ url = "" }: IncomingMessage, secret: string): Rejection | null =>
  isSecret(url.replace(/\/$/, ""), `/${secret}`) ? null : [404, "Use the whole URL that stp serve printed."];

export interface AdapterProxyServer {
  url: string;
  close(): Promise<void>;
}

/**
 * Serves the adapter proxy on loopback. The client cannot set headers, so the secret is in the URL; it lasts as long as
 * the store.
 */
export async function serveAdapterProxy(
  engine: AnyEngine,
  { port, waitMs }: { port: number; waitMs: number },
): Promise<AdapterProxyServer> {
  const secret = (await engine.core.store.transact((tx) => macOf(tx, "serve"))).slice(0, 32);
  let busy = 0;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const send = (status: number, reply: object): ServerResponse =>
      response
        .writeHead(status, { "content-type": "application/json", connection: "close" })
        .end(JSON.stringify(reply));
    const [status, why] =
      whyRejected(request, whyUnauthorized(request, secret), REQUEST_KIB_MAX) ??
      (busy > REQUESTS_AT_ONCE_MAX ? [429, "Too many requests at once."] : []);
    if (status) return void send(status, failure("INVALID_PARAMS", why ?? ""));
    const hungUp = new AbortController();
    response.once("close", () => hungUp.abort());
    let body: unknown;
    try {
      body = requestIn(await text(request));
    } catch (error) {
      return void send(400, failureFrom(error));
    }
    const { reply, delivered } = await answerRequest(engine, body, waitMs, hungUp.signal);
    if (request.socket.destroyed) return;
    // Record the delivery before replying. Otherwise a caller could send a new, equal request at once, and have it
    // taken for a retry of this one.
    await delivered?.();
    send(200, reply);
  }

  const server = createServer((request, response) => {
    busy++;
    answer(request, response)
      .catch(() => response.destroy())
      .finally(() => busy--);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
