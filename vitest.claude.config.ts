import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

// Each test starts the Claude Agent SDK's own program, which takes seconds.
export default defineConfig({ test: { ...base.test, include: ["test/**/*.claude.ts"], globalSetup: [] } });
