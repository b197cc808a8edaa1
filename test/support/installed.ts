import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { STP, type newFolder } from "./command.ts";

const { dependencies } = JSON.parse(fs.readFileSync("package.json", "utf8")) as { dependencies: object };

/**
 * Installs the built package in a folder, with its dependencies but those in `without`, and with `peers`.
 * Gives the path of its command.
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
  return join(modules, "stp-engine/dist/stp.cjs");
}
