// Does what an MCP client does with the .mcp.json in the working directory, and pays on both chains.
import fs from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { stp } = JSON.parse(fs.readFileSync(".mcp.json", "utf8")).mcpServers;
const client = new Client({ name: "reader", version: "1" });
await client.connect(new StdioClientTransport({ ...stp, env: process.env }));
const call = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;
const { intent_id } = await call("payments_send", { payments: JSON.parse(process.argv[2]) });
console.log(`Over MCP: ${(await call("execute", { intent_id })).outcome}`);
await client.close();
