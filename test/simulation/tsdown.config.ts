// Bundles the long runs as the command is bundled, which is much faster than running their source.
import { defineConfig } from "tsdown";
import builds from "../../tsdown.config.ts";

const [, command] = builds;

export default defineConfig({
  ...command,
  entry: { faults: "faults.ts", long: "long/main.ts", worker: "long/worker.ts" },
  outDir: "../../node_modules/.cache/simulation",
  format: "esm",
  fixedExtension: true,
  minify: false,
  plugins: [],
  // A run that is under way may still load chunks of an earlier build.
  clean: false,
});
