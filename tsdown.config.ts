import { defineConfig } from "tsdown";

export default defineConfig([
  {
    entry: {
      index: "src/index.ts",
      stp: "src/cli/stp.ts",
      mcp: "src/mcp/server.ts",
      postgres: "src/postgres/index.ts",
      testing: "src/testing.ts",
      "*": "src/hosts/*.ts",
    },
    target: "node20",
    fixedExtension: false,
    dts: true,
    logLevel: "warn",
    checks: { pluginTimings: false },
  },
  {
    entry: { "inspector/page": "src/inspector/page/main.ts" },
    platform: "browser",
    target: "es2023",
    dts: false,
    logLevel: "warn",
    copy: ({ outDir }) => [
      { from: ["src/inspector/page/*.{html,css}", "visualizations/*.svg"], to: `${outDir}/inspector` },
    ],
  },
]);
