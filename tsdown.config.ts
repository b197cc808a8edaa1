import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { index: "src/index.ts", postgres: "src/postgres/index.ts", stp: "src/cli/stp.ts" },
  target: "node20",
  fixedExtension: false,
  dts: true,
  logLevel: "warn",
  checks: { pluginTimings: false },
});
