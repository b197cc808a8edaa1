import { defineConfig } from "vitest/config";

/** The scenarios on anvil and litesvm, which `npm run test:chains` runs. */
export const ON_CHAIN_DEVNETS = ["test/{evm,solana,x402}/!(rules|worker).test.ts"];

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [...ON_CHAIN_DEVNETS, "**/node_modules/**"],
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
    // Loading and warming the engine again for each file would take a quarter of the run.
    isolate: false,
    // Reading evidence makes many short-lived objects, which a larger young generation collects less often.
    execArgv: ["--max-semi-space-size=64"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
