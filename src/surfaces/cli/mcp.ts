import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import { failureOf } from "../envelope.ts";
import { boundedLines } from "../mcp/bounded-lines.ts";
import { createMcpServer } from "../mcp/server.ts";
import { fail, note } from "./output.ts";
import { reportWatching, withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

/** Stdout is the protocol's, so everything else goes to stderr. It watches the channel for as long as it runs. */
export async function mcp(flags: Flags & { toolsets: "default" | "all" }): Promise<void> {
  try {
    await withEngine({ ...flags, quiet: true, watches: "itself" }, async (engine, { signal }) => {
      const server = createMcpServer(engine, { toolsets: flags.toolsets });
      const hungUp = new AbortController();
      process.stdin.once("end", () => hungUp.abort());
      reportWatching(engine);
      const lines = boundedLines((id, message) => {
        note(message);
        void transport.send({ jsonrpc: "2.0", id, error: { code: ErrorCode.InvalidRequest, message } });
      });
      const transport = new StdioServerTransport(process.stdin.pipe(lines));
      await server.connect(transport);
      await engine
        .watch({ signal: AbortSignal.any([hungUp.signal, ...(signal ? [signal] : [])]) })
        .finally(() => server.close().finally(() => process.stdin.unpipe(lines)));
    });
  } catch (error) {
    fail(failureOf("mcp", error), false);
  }
}
