import { createCipheriv, createHmac, randomBytes } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import envPaths from "env-paths";

// An access token ends with its server, because a reloaded page sends its address to whoever has the port by then. An
// open page outlives that by a key that it keeps only in memory and never sends: the next server encrypts its token
// with that key.

const KEY_BYTES = 32;
const IV_BYTES = 12;

/** `null` where there is none, where it cannot be kept, or where another user could read it. */
function usersSecret(create: boolean): Buffer | null {
  const path = join(envPaths("stp-engine", { suffix: "" }).cache, "inspector-v1.key");
  try {
    if (create && !fs.existsSync(path)) {
      fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      fs.writeFileSync(path, randomBytes(KEY_BYTES), { mode: 0o600, flag: "wx" });
    }
    const isPrivate = process.platform === "win32" || (fs.statSync(path).mode & 0o077) === 0;
    const secret = fs.readFileSync(path);
    return isPrivate && secret.length === KEY_BYTES ? secret : null;
  } catch {
    return null;
  }
}

/** The port is part of it, so that a program on a page's old port cannot pass on a reply from an inspector on another. */
const keyFrom = (secret: Buffer | null, subject: string, port: number): Buffer =>
  secret ? createHmac("sha256", secret).update(`reconnect ${port} ${subject}`).digest() : randomBytes(KEY_BYTES);

/** For a page that has the token. It is the same for one user, subject and port. */
export const reconnectKey = (subject: string, port: number): string =>
  keyFrom(usersSecret(true), subject, port).toString("base64");

/** For anyone: the IV, the token under AES-GCM, and the tag. The tag covers the page's `nonce`, so no reply serves twice. */
export function encryptToken(subject: string, port: number, token: string, nonce: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv("aes-256-gcm", keyFrom(usersSecret(false), subject, port), iv);
  cipher.setAAD(Buffer.from(nonce));
  return Buffer.concat([iv, cipher.update(token), cipher.final(), cipher.getAuthTag()]).toString("base64");
}
