import { build } from "tsdown";

/** The command's tests run today's source as users do: bundled, in a process of its own. */
export default async function setup() {
  await build({ outDir: "node_modules/.cache/stp-test", dts: false, logLevel: "error" });
}
