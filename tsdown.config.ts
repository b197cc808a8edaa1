import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { index: "src/index.ts", stp: "src/cli/stp.ts", mcp: "src/mcp/server.ts", "*": "src/hosts/*.ts" },
  target: "node20",
  fixedExtension: false,
  dts: true,
  logLevel: "warn",
  checks: { pluginTimings: false },
});
