import fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";

const { O_CREAT, O_RDWR } = fs.constants;

export const openPrivate = (path: string): number => fs.openSync(path, O_RDWR | O_CREAT, 0o600);

export function readIfPresent(path: string): string | undefined {
  return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined;
}

/** Differs once anything has written to the file, or replaced it. Empty when there is none. */
export function stampOf(path: string): string {
  const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : "";
}

export const CAN_SYNC_DIRECTORY = process.platform !== "win32";

/** A new or renamed file survives a power cut only once its directory is synced. */
export function syncDirectory(path: string): void {
  if (!CAN_SYNC_DIRECTORY) return;
  const fd = fs.openSync(path, "r");
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Syncs a file or a directory without holding up this thread. */
export function syncInBackground(path: string, flags: "r" | "r+"): Promise<void> {
  // Opening it in the background too would take three turns of a busy event loop for each file.
  const fd = fs.openSync(path, flags);
  return promisify(fs.fsync)(fd).finally(() => fs.closeSync(fd));
}

export function makeDirectory(path: string): void {
  if (fs.existsSync(path)) return;
  makeDirectory(dirname(path));
  fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  syncDirectory(dirname(path));
}

export function withFile<T>(path: string, work: (fd: number) => T): T {
  const fd = openPrivate(path);
  try {
    return work(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Gives the number of bytes. */
export function writeAt(fd: number, offset: number, data: string | Buffer): number {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let done = 0; done < bytes.length;) done += fs.writeSync(fd, bytes, done, bytes.length - done, offset + done);
  return bytes.length;
}

export function readRange(fd: number, from: number, to: number): Buffer {
  const bytes = Buffer.alloc(to - from);
  return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, from));
}

/** Makes `text` the whole file, and syncs it. */
export function writeSynced(path: string, text: string): void {
  withFile(path, (fd) => {
    const length = writeAt(fd, 0, text);
    if (fs.fstatSync(fd).size > length) fs.ftruncateSync(fd, length);
    fs.fdatasyncSync(fd);
  });
}

/** The caller holds the lock, so one temporary name is enough. */
export function replaceAtomically(path: string, text: string): void {
  try {
    writeSynced(`${path}.tmp`, text);
  } catch (error) {
    // On a full disk, the part that was written holds the last of the space.
    fs.rmSync(`${path}.tmp`, { force: true });
    throw error;
  }
  fs.renameSync(`${path}.tmp`, path);
  syncDirectory(dirname(path));
}
