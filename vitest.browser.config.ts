import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

export default defineConfig({
  test: { ...base.test, include: ["test/**/*.browser.ts"], expect: { poll: { timeout: 60_000 } } },
});
