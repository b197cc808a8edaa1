import { requireUnbundled } from "../../common/installed.ts";

export type FileLocks = typeof import("fs-native-extensions");

/** The addon has no build for musl, where PostgreSQL's users must still run, and opening a store is synchronous. */
export const loadFileLocks = (): FileLocks =>
  requireUnbundled("fs-native-extensions", "A state directory") as FileLocks;
