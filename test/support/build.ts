import fs from "node:fs";
import { build } from "tsdown";

const PACKAGE = "node_modules/.cache/stp-test";

/** The command's tests and the examples run today's source as users do: bundled, in a process of its own. */
export default async function setup() {
  const bundles = await build({ outDir: `${PACKAGE}/dist`, dts: false, logLevel: "error" });
  const modulesByChunk = bundles.flatMap(({ chunks }) =>
    chunks.flatMap((it) => (it.type === "chunk" ? [[it.fileName, it.moduleIds]] : [])),
  );
  fs.writeFileSync(`${PACKAGE}/dist/chunks.json`, JSON.stringify(modulesByChunk));
  for (const name of ["package.json", "examples", "test/fixtures/0.1.0-examples"])
    fs.cpSync(name, `${PACKAGE}/${name}`, { recursive: true });
}
