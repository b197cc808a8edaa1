import fs from "node:fs";
import { dirname, join } from "node:path";
import { EngineError } from "../../common/errors.ts";
import { damaged, isDeletion, type FileWrite } from "../document.ts";
import { makeDirectory, readIfPresent, readRange, syncDirectory, withFile, writeAt } from "./files.ts";

const NEWLINE = 10;

const isRecord = (file: string): boolean => file.endsWith(".json");
const sizeOf = (path: string): number => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** A state directory's history files. What the journal has and the disk would not take is read from memory. */
export class HistoryFiles {
  /** By file, in order. */
  private readonly undelivered = new Map<string, FileWrite[]>();
  /** Files that so far only the journal makes durable. */
  private readonly unsynced = new Set<string>();

  constructor(private readonly dir: string) {}

  /** Only a record's last version is written: a process that died after an older one would leave it for others to read. */
  add(outbox: FileWrite[]): void {
    for (const delivery of outbox) {
      const earlier =
        isRecord(delivery.file) || isDeletion(delivery) ? [] : (this.undelivered.get(delivery.file) ?? []);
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
    for (const path of this.unsynced) if (fs.existsSync(path)) withFile(path, fs.fdatasyncSync);
    for (const folder of new Set([...this.unsynced].map(dirname))) syncDirectory(folder);
    this.unsynced.clear();
  }

  /** For when the journal is about to be read from its start. */
  forget(): void {
    this.undelivered.clear();
    this.unsynced.clear();
  }

  read(file: string): string | undefined {
    const path = join(this.dir, file);
    const deliveries = this.undelivered.get(file);
    if (!deliveries) return readIfPresent(path);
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
    const { file, offset, text } = delivery;
    const path = join(this.dir, file);
    if (offset === 0) makeDirectory(dirname(path));
    else if (sizeOf(path) < offset) throw damaged(this.dir, `${file} has lost its end`);
    if (isDeletion(delivery)) fs.rmSync(path, { force: true });
    else
      withFile(path, (fd) => {
        const end = offset + writeAt(fd, offset, text);
        // A record is replaced whole. What follows in a log is a later commit's, and is delivered next.
        if (isRecord(file) && fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
      });
    this.unsynced.add(path);
  }
}
