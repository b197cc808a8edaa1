import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

// Each of these runs an operation again for every point at which it can go wrong, which takes minutes in all.
export default defineConfig({ test: { ...base.test, include: ["test/**/*.exhaustive.ts"], globalSetup: [] } });
