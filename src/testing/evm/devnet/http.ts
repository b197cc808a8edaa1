import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body: unknown;
}

/** `cut` closes the socket with no answer. `json` is a body that is already written out. */
export type HttpReply = { status: number; body?: unknown; json?: string } | "cut";

export interface Server {
  url: string;
  close: () => Promise<void>;
}

const MAX_BODY_BYTES = 5 * 1024 * 1024;

/** Any web page can send requests to loopback, directly or under a name of its own that it points here. */
export function isLocal({ host = "", origin }: http.IncomingHttpHeaders): boolean {
  return origin === undefined && /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host);
}

async function answer(
  incoming: http.IncomingMessage,
  handle: (request: HttpRequest) => Promise<HttpReply>,
): Promise<HttpReply> {
  if (!isLocal(incoming.headers)) return { status: 403, body: { message: "The devnet answers only local programs." } };
  const { host = "" } = incoming.headers;
  const chunks: Buffer[] = [];
  let size = 0;
  incoming.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  });
  await once(incoming, "end");
  if (size > MAX_BODY_BYTES) return { status: 413, body: { message: "The body is too large." } };
  let body: unknown;
  try {
    if (size > 0) body = JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return { status: 400, body: { message: "The body is not JSON." } };
  }
  const headers = Object.fromEntries(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]));
  return handle({ method: incoming.method ?? "", url: new URL(`http://${host}${incoming.url ?? "/"}`), headers, body });
}

/** A test's hook cuts a call by throwing. */
export const isCut = async (hook: Promise<void> | undefined): Promise<boolean> =>
  (await Promise.allSettled([hook]))[0].status === "rejected";

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function serve(port: number, handle: (request: HttpRequest) => Promise<HttpReply>): Promise<Server> {
  return listen(port, (incoming, outgoing) => {
    void answer(incoming, handle)
      .catch((error: unknown): HttpReply => ({ status: 500, body: { message: messageOf(error) } }))
      .then((reply) => {
        if (reply === "cut") outgoing.destroy();
        else if (reply.body === undefined && reply.json === undefined) outgoing.writeHead(reply.status).end();
        else {
          // With no `writeHead`, the reply has a length and no chunks, and leaves in one write.
          outgoing.statusCode = reply.status;
          outgoing.setHeader("content-type", "application/json").end(reply.json ?? JSON.stringify(reply.body));
        }
      });
  });
}

export async function listen(port: number, listener: http.RequestListener): Promise<Server> {
  const server = http.createServer(listener);
  // Closing an idle socket just as a client reuses it would be a lost request that no test asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
