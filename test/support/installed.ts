import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { STP, type newFolder } from "./command.ts";

const { dependencies } = JSON.parse(fs.readFileSync("package.json", "utf8")) as { dependencies: object };

/**
 * Installs the built package in a folder, with its dependencies but those in `without`, and with `peers`.
 * The chunks into which one of `without` is inlined are left out too. Gives the path of its command.
 */
export function install(
  { root }: ReturnType<typeof newFolder>,
  { without = [], peers = [] }: { without?: string[]; peers?: string[] } = {},
): string {
  const modules = join(root, "node_modules");
  fs.cpSync(dirname(dirname(STP)), join(modules, "stp-engine"), { recursive: true });
  for (const name of [...new Set([...Object.keys(dependencies), ...peers])].filter((it) => !without.includes(it))) {
    fs.mkdirSync(dirname(join(modules, name)), { recursive: true });
    fs.symlinkSync(resolve("node_modules", name), join(modules, name));
  }
  const dist = join(modules, "stp-engine/dist");
  const chunks = JSON.parse(fs.readFileSync(join(dist, "chunks.json"), "utf8")) as [string, string[]][];
  for (const [file, ids] of chunks)
    if (without.some((name) => ids.some((id) => id.includes(`/node_modules/${name}/`)))) fs.rmSync(join(dist, file));
  return join(dist, "stp.cjs");
}
