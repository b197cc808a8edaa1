import { createHmac, randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";

const KEY_BYTES = 32;

/** `null` where it cannot be kept, or where another user could read it. */
function usersKey(): Buffer | null {
  const dir = envPaths("stp-engine", { suffix: "" }).cache;
  const path = join(dir, "inspector-v1.key");
  try {
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (!fs.existsSync(path)) fs.writeFileSync(path, randomBytes(KEY_BYTES), { mode: 0o600, flag: "wx" });
    const isPrivate = process.platform === "win32" || (fs.statSync(path).mode & 0o077) === 0;
    const key = fs.readFileSync(path);
    return isPrivate && key.length === KEY_BYTES ? key : null;
  } catch {
    return null;
  }
}

/** Access tokens that are the same for one user, subject and port, so that an open page outlives a restart. */
export function tokensFor(subject: string): (port: number) => string {
  const key = usersKey() ?? randomBytes(KEY_BYTES);
  return (port) => createHmac("sha256", key).update(`${port} ${subject}`).digest("hex").slice(0, 32);
}
