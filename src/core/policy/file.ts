import fs from "node:fs";
import { EngineError, messageOf } from "../../common/errors.ts";
import { readJsonFile } from "../../common/json-file.ts";

const BYTES_MAX = 256 * 1024;

/** The coarsest time stamps, FAT's, count in steps of two seconds, so a file that is newer can change and keep its stamp. */
const STAMP_STEP_MS = 2_500;

/** Text that differs once the file has been written or replaced, or `null` while that could go unnoticed. */
export function settledStampOf(path: string): string | null {
  const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats) return "absent";
  const isSettled = Date.now() - Math.max(Number(stats.ctimeMs), Number(stats.mtimeMs)) > STAMP_STEP_MS;
  return isSettled ? `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : null;
}

/** The JSON in a policy file, or `undefined` when there is no such file. */
export function readPolicyFile(path: string): unknown {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > BYTES_MAX) {
    throw new EngineError("not_configured", `The policy ${path} must be a file of at most 256 KiB.`);
  }
  try {
    return readJsonFile(path);
  } catch (error) {
    throw new EngineError(
      "not_configured",
      `The policy ${path} ${error instanceof SyntaxError ? "is not JSON" : "cannot be read"} (${messageOf(error)}). Correct it.`,
    );
  }
}
