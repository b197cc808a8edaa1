import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../common/errors.ts";
import type { AnyEngine } from "../../engine.ts";
import { isSecret, whyRejected, type Rejection } from "../local-requests.ts";
import type { ToolOptions } from "../tools/tools.ts";
import { excessOf } from "./bounded-lines.ts";
import { createMcpServer } from "./server.ts";

const PATH = "/mcp";
const REQUEST_KIB_MAX = 1024;
const REQUESTS_AT_ONCE_MAX = 64;

function whyUnauthorized({ headers, url }: IncomingMessage, token: string): Rejection | null {
  const [, given = ""] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "") ?? [];
  if (!isSecret(given, token)) return [401, "Send the header Authorization: Bearer and the server's token."];
  return url === PATH ? null : [404, `The endpoint is ${PATH}.`];
}

function refuse(response: ServerResponse, status: number, message: string): ServerResponse {
  const headers = {
    "content-type": "application/json",
    connection: "close",
    ...(status === 401 && { "www-authenticate": "Bearer" }),
  };
  return response
    .writeHead(status, headers)
    .end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: ErrorCode.InvalidRequest, message } }));
}

export interface McpHttpServer {
  url: string;
  close(): Promise<void>;
}

/**
 * Serves the tools over Streamable HTTP on loopback. Whoever has the token is the agent, so no answer of a caller's counts
 * as an approval: a person gives that with `stp approve`, as the user that runs this.
 */
export async function serveMcp(
  engine: AnyEngine,
  { port, token, toolsets }: { port: number; token: string } & Pick<ToolOptions, "toolsets">,
): Promise<McpHttpServer> {
  let busy = 0;
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [status, why = ""] =
      whyRejected(request, whyUnauthorized(request, token), REQUEST_KIB_MAX) ??
      (busy > REQUESTS_AT_ONCE_MAX ? [429, "Too many requests at once."] : []);
    if (status) return void refuse(response, status, why);
    const bytes = await buffer(request);
    const excess = excessOf(bytes);
    if (excess) return void refuse(response, 400, `${excess}, and was not read. Send a smaller one.`);
    const body: unknown = JSON.parse(bytes.toString());
    const mcp = createMcpServer(engine, { toolsets, ask: "policy", approve: () => undefined });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    const ended = once(response, "close").then(() => mcp.close());
    await mcp.connect(transport);
    await transport.handleRequest(request, response, body);
    await ended;
  }
  const server = createServer((request, response) => {
    busy++;
    answer(request, response)
      .catch((error: unknown) => (response.headersSent ? response.destroy() : refuse(response, 400, messageOf(error))))
      .finally(() => busy--);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
