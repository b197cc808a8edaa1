import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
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
