import fs from "node:fs";
import { dirname } from "node:path";

const { O_CREAT, O_RDWR } = fs.constants;

export const openPrivate = (path: string): number => fs.openSync(path, O_RDWR | O_CREAT, 0o600);

export function readIfPresent(path: string): string | undefined {
  return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined;
}

/** A new or renamed file survives a power cut only once its directory is synced. Windows has no such call. */
export function syncDirectory(path: string): void {
  if (process.platform === "win32") return;
  const fd = fs.openSync(path, "r");
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function makeDirectory(path: string): void {
  if (fs.existsSync(path)) return;
  makeDirectory(dirname(path));
  fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  syncDirectory(dirname(path));
}

/** Makes `text` the end of the file from `offset` on, and syncs it. */
export function writeFrom(path: string, offset: number, text: string): void {
  const fd = openPrivate(path);
  try {
    const bytes = Buffer.from(text);
    for (let done = 0; done < bytes.length;) done += fs.writeSync(fd, bytes, done, bytes.length - done, offset + done);
    if (fs.fstatSync(fd).size > offset + bytes.length) fs.ftruncateSync(fd, offset + bytes.length);
    fs.fdatasyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** The caller holds the lock, so one temporary name is enough. */
export function replaceAtomically(path: string, text: string): void {
  writeFrom(`${path}.tmp`, 0, text);
  fs.renameSync(`${path}.tmp`, path);
  syncDirectory(dirname(path));
}

export function lastByte(path: string, size: number): number | undefined {
  const [fd, byte] = [fs.openSync(path, "r"), Buffer.alloc(1)];
  try {
    fs.readSync(fd, byte, 0, 1, size - 1);
    return byte[0];
  } finally {
    fs.closeSync(fd);
  }
}
