import { findState } from "../../core/find-state.ts";
import { packsOf } from "../../packs.ts";
import type { Setup } from "../../setup.ts";
import { followDirectory, type ReadStore } from "../inspector/follow-directory.ts";

/** The store of a command that only reads it. Where there is no state yet it is empty, and none is made. */
export async function openStore(options: Setup): Promise<ReadStore> {
  const found = await findState(packsOf(options), options);
  return "dir" in found ? { ...followDirectory(found.dir), dir: found.dir } : found.store;
}
