import module from "node:module";
import { fileURLToPath } from "node:url";
import type { Flags } from "./flags.ts";

/**
 * Has Node 22.8 or later keep the bytecode of what is loaded from here on. It goes beside the command's own files, so that
 * only those who could change the code can change it. Where that folder is read-only, Node does without.
 */
export function cacheCompiledCode({ setup }: Flags): void {
  // The cache would hold a copy of any key that is written in a setup module.
  if (setup !== undefined || process.env.STP_SETUP) return;
  const { enableCompileCache } = module as { enableCompileCache?: (dir: string) => unknown };
  enableCompileCache?.(fileURLToPath(new URL(".compile-cache", import.meta.url)));
}
