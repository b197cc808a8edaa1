import { z } from "zod";
import { macOf } from "../../core/intents.ts";
import { readVariables, variable } from "../../core/variables.ts";
import { failureOf } from "../envelope.ts";
import { serveMcp } from "../mcp/http.ts";
import type { Flags } from "./flags.ts";
import { fail, note, say } from "./output.ts";
import { reportWatching, withEngine } from "./session.ts";

const variablesSchema = z.object({
  STP_MCP_TOKEN: variable(
    z
      .string()
      .regex(/^[!-~]{16,}$/, "must be at least 16 characters with no space; make one with: openssl rand -hex 32"),
  ),
});

/** With no token of the owner's it makes one that lasts as long as the store, and prints it. It watches for as long as it runs. */
export async function mcpOverHttp(flags: Flags & { toolsets: "default" | "all"; port?: number }): Promise<void> {
  try {
    const { STP_MCP_TOKEN: own } = readVariables(variablesSchema, process.env);
    await withEngine({ ...flags, quiet: true, watches: "itself" }, async (engine, { signal }) => {
      const token = own ?? (await engine.core.store.transact((tx) => macOf(tx, "mcp")));
      const server = await serveMcp(engine, { port: flags.port ?? 0, token, toolsets: flags.toolsets });
      const result = { url: server.url, ...(own === undefined && { token }) };
      say(
        flags.json
          ? JSON.stringify({ ok: true, tool: "mcp", result })
          : `Serving MCP at ${server.url}\nCallers must send: Authorization: Bearer ${result.token ?? "<STP_MCP_TOKEN>"}`,
      );
      reportWatching(engine);
      engine.on("approval_required", ({ summary, intent_id }) =>
        note(`${summary}. To allow it: stp approve ${intent_id}`),
      );
      await engine.watch({ signal }).finally(() => server.close());
    });
  } catch (error) {
    fail(failureOf("mcp", error), flags.json);
  }
}
