import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { attachToSatoOs } from "../../src/sato-os.ts";
import { newFolder } from "../support/command.ts";
import type { Call } from "./hand-off-support.ts";
import { newAddress } from "./support.ts";

/** No rule of redaction knows its form. */
export const TOKEN = "plain/word";
export const AGENT = {
  name: "Payroll",
  goal: "Pays the week's invoices",
  walletAddresses: [newAddress()],
  chains: ["base"],
};

type Filed = { humanSummary: string; agentReason: string; satoKitIntent: { unsigned: Call } };
export type Reply = [status: number, body: unknown] | "lost";

/** An imitation, in the shapes that Sato Kit's own client (packages/kit/src/sato-os/index.ts) sends and reads. */
export async function satoOs() {
  const os = { filed: [] as Filed[], attached: [] as unknown[], reply: undefined as (() => Reply) | undefined };
  function answer(url: string | undefined, authorization: string | undefined, body: unknown): Reply {
    if (url === "/api/os/agents/attach") {
      os.attached.push(body);
      const agent = { id: "agent-1", slug: "payroll", open_at: `/os/agents/agent-1#${TOKEN}` };
      return [201, { ok: true, data: { agent, apiToken: TOKEN, mcpEndpoint: "/api/os/mcp" } }];
    }
    if (url !== "/api/os/mcp" || authorization !== `Bearer ${TOKEN}`) return [401, { error: { message: "Who?" } }];
    const { method, params } = body as { method: string; params: { name: string; arguments: Filed } };
    if (method !== "tools/call" || params.name !== "sato_os_create_action_proposal")
      return [200, { error: { message: "What?" } }];
    const intentId = `proposal-${os.filed.push(params.arguments)}`;
    return (
      os.reply?.() ?? [
        200,
        { result: { structuredContent: { intentId, status: "pending_approval", approvalId: "a-1" } } },
      ]
    );
  }
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const reply = answer(request.url, request.headers.authorization, body);
      if (reply === "lost") request.socket.destroy();
      else response.writeHead(reply[0]).end(JSON.stringify(reply[1]).replaceAll("/", "\\u002f"));
    });
  });
  const listen = (port: number) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(0);
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const [baseUrl, { cwd }] = [`http://127.0.0.1:${port}`, newFolder()];
  const dir = join(cwd, ".sato");
  const result = await attachToSatoOs({ ...AGENT, baseUrl, dir });
  return Object.assign(os, {
    baseUrl,
    cwd,
    dir,
    result,
    stop: () => once(server.close(), "close"),
    start: () => listen(port),
  });
}
