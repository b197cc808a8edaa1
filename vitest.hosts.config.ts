import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

// Each folder of test/sdks installs its makers' packages from its own lockfile. A host may patch globals, so files are isolated.
export default defineConfig({
  test: { ...base.test, include: ["test/sdks/*/*.sdk.ts"], isolate: true },
});
