import fs from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import pMap from "p-map";
import { EngineError, messageOf } from "../../common/errors.ts";
import { damaged, isDeletion, type FileWrite } from "../document.ts";
import {
  CAN_SYNC_DIRECTORY,
  makeDirectory,
  readIfPresent,
  readRange,
  stampOf,
  syncDirectory,
  syncInBackground,
  withFile,
  writeAt,
} from "./files.ts";

const NEWLINE = 10;
/** Each holds a file open, and a process may be allowed as few as 256. */
const SYNCS_AT_ONCE = 100;

/** Ends the name of a compressed file. */
export const GZIP = ".gz";

const isWhole = (write: FileWrite): boolean => write.file.endsWith(".json") || !!write.compress || isDeletion(write);
const sizeOf = (path: string): number => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** The text of a history file, which is in a compressed one when it is not there itself. */
export function readHistoryFile(dir: string, file: string): string | undefined {
  const path = join(dir, file);
  const text = readIfPresent(path);
  if (text !== undefined || !fs.existsSync(path + GZIP)) return text;
  const bytes = fs.readFileSync(path + GZIP);
  try {
    return gunzipSync(bytes).toString();
  } catch (error) {
    throw damaged(dir, `${file}${GZIP}: ${messageOf(error)}`);
  }
}

/** A state directory's history files. What the journal has and they do not have yet is read from memory. */
export class HistoryFiles {
  /** By file, in order. */
  private readonly undelivered = new Map<string, FileWrite[]>();
  /** Files and folders that so far only the journal makes durable, each with the number of its latest write. */
  private readonly unsynced = new Map<string, number>();
  private readonly folders = new Map<string, number>();
  private writes = 0;
  /** The files that were synced ahead, each with its stamp then. A process that opens the store writes them again. */
  private readonly syncedAhead = new Map<string, string>();

  constructor(private readonly dir: string) {}

  /** Only a record's last version is written: a process that died after an older one would leave it for others to read. */
  add(outbox: FileWrite[]): void {
    for (const delivery of outbox) {
      const earlier = isWhole(delivery) ? [] : (this.undelivered.get(delivery.file) ?? []);
      earlier.push(delivery);
      this.undelivered.set(delivery.file, earlier);
    }
  }

  /** Writes what it can, and gives the first error of a file that it could not write. Only damage is thrown. */
  deliver(): Error | undefined {
    let failure: Error | undefined;
    for (const [file, deliveries] of this.undelivered) {
      try {
        for (const delivery of deliveries) this.write(delivery);
        this.undelivered.delete(file);
      } catch (error) {
        if (error instanceof EngineError || !(error instanceof Error)) throw error;
        failure ??= error;
      }
    }
    return failure;
  }

  requireDelivered(): void {
    const failure = this.deliver();
    if (failure) throw failure;
  }

  /** Once this returns, the files no longer need the journal. */
  sync(): void {
    this.requireDelivered();
    const rewritten = [...this.syncedAhead].flatMap(([path, stamp]) => (stampOf(path) === stamp ? [] : path));
    for (const path of new Set([...this.unsynced.keys(), ...rewritten]))
      if (fs.existsSync(path)) withFile(path, fs.fdatasyncSync);
    for (const folder of this.folders.keys()) syncDirectory(folder);
    this.forget();
  }

  /** Does most of the next `sync` off this thread, and without the store's lock. */
  async syncAhead(): Promise<void> {
    const syncAll = (due: Map<string, number>, sync: (path: string) => Promise<void>): Promise<unknown> =>
      pMap(
        [...due],
        async ([path, write]) => {
          await sync(path);
          if (due.get(path) === write) due.delete(path);
        },
        { concurrency: SYNCS_AT_ONCE },
      );
    await syncAll(this.unsynced, async (path) => {
      const stamp = stampOf(path);
      if (stamp) await syncInBackground(path, "r+");
      this.syncedAhead.set(path, stamp);
    });
    if (CAN_SYNC_DIRECTORY) await syncAll(this.folders, (path) => syncInBackground(path, "r"));
  }

  /** For when the journal is about to be read from its start. */
  forget(): void {
    this.undelivered.clear();
    this.unsynced.clear();
    this.folders.clear();
    this.syncedAhead.clear();
  }

  read(file: string): string | undefined {
    const path = join(this.dir, file);
    const deliveries = this.undelivered.get(file);
    if (!deliveries) return readHistoryFile(this.dir, file);
    if (deliveries.some(isDeletion)) return undefined;
    const written = deliveries[0]?.offset ?? 0;
    const start = written > 0 ? fs.readFileSync(path).toString("utf8", 0, written) : "";
    return start + deliveries.map(({ text }) => text).join("");
  }

  endOf(file: string): { size: number; torn: boolean } {
    const last = this.undelivered.get(file)?.at(-1);
    if (last) return { size: last.offset + Buffer.byteLength(last.text), torn: false };
    const path = join(this.dir, file);
    const size = sizeOf(path);
    return { size, torn: size > 0 && withFile(path, (fd) => readRange(fd, size - 1, size))[0] !== NEWLINE };
  }

  private write(delivery: FileWrite): void {
    const { file, offset, text, compress } = delivery;
    const plain = join(this.dir, file);
    const [path, other] = compress ? [plain + GZIP, plain] : [plain, plain + GZIP];
    if (offset === 0) makeDirectory(dirname(path));
    else if (sizeOf(path) < offset) throw damaged(this.dir, `${file} has lost its end`);
    if (isDeletion(delivery)) fs.rmSync(path, { force: true });
    else
      withFile(path, (fd) => {
        const end = offset + writeAt(fd, offset, compress ? gzipSync(text) : text);
        // What follows in a log is a later commit's, and is delivered next.
        if (isWhole(delivery) && fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
      });
    if (isWhole(delivery) && fs.existsSync(other)) fs.rmSync(other);
    this.unsynced.delete(other);
    this.unsynced.set(path, ++this.writes);
    // An append makes no entry in the folder.
    if (offset === 0) this.folders.set(dirname(path), this.writes);
  }
}
