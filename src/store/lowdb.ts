import fs from "node:fs";
import { dirname, join } from "node:path";
import { tryLock, unlock, waitForLock } from "fs-native-extensions";
import { LowSync } from "lowdb";
import { EngineError, messageOf } from "../errors.ts";
import { applyRows, damaged, documentStore, type Commit, type Delivery, type Live, type Medium } from "./document.ts";
import { makeDirectory, openPrivate, readIfPresent, readRange, syncDirectory, withFile, writeAt } from "./files.ts";
import { Journal, JOURNAL } from "./journal.ts";
import { StateFile, type Document } from "./state-file.ts";
import type { Lease, Store } from "./store.ts";

/** Made after the first document even when empty, so that a deleted document is not taken for a new store. */
const HISTORY = "history";
/** Bounds what a process must read when it starts. */
const JOURNAL_BYTES_MAX = 512 * 1024;
const NEWLINE = 10;

const isRecord = (file: string): boolean => file.endsWith(".json");

function writing<T>(dir: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    if (error instanceof EngineError) throw error;
    throw new EngineError(
      "error",
      `Cannot write to the store at ${dir} (${messageOf(error)}). The engine has stopped and sends nothing more. ` +
        "Free some disk space or fix the permissions, then run: stp resume",
    );
  }
}

/** Refuses a folder that is used for something else, which making it private and git-ignored would harm. */
export function makeStateDirectory(dir: string): void {
  makeDirectory(dir);
  const entries = fs.readdirSync(dir);
  if (entries.some((name) => /^(\.git|package\.json|node_modules|\.bashrc|\.profile)$/.test(name))) {
    throw new EngineError("not_configured", `${dir} is a project or home folder. Give the state a folder of its own.`);
  }
  fs.chmodSync(dir, 0o700);
  if (!entries.includes(".gitignore")) fs.writeFileSync(join(dir, ".gitignore"), "*\n", { mode: 0o600 });
  makeDirectory(join(dir, "locks"));
}

function takeLease(path: string): Lease | null {
  const fd = openPrivate(path);
  if (!tryLock(fd)) {
    fs.closeSync(fd);
    return null;
  }
  return {
    release(forGood) {
      fs.closeSync(fd);
      if (forGood) fs.rmSync(path, { force: true });
      return Promise.resolve();
    },
  };
}

/** A state directory: a lowdb document, the journal of commits since it was written, and the history files. */
export class Directory implements Medium {
  private readonly lock: number;
  private readonly file: StateFile;
  private readonly db: LowSync<Document>;
  private journal: Journal | undefined;
  /** Of the document as it was last read or written. `null` while what is in memory cannot be trusted. */
  private stamp: string | null = null;
  /** History files that so far only the journal makes durable. */
  private readonly unsynced = new Set<string>();
  private wrote = false;

  constructor(readonly name: string) {
    this.lock = writing(name, () => {
      makeStateDirectory(name);
      return openPrivate(join(name, "locks", "store"));
    });
    this.file = new StateFile(name);
    this.db = new LowSync<Document>(this.file, { generation: 0, live: new Map() });
  }

  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (!tryLock(this.lock)) await waitForLock(this.lock);
    try {
      return await work();
    } finally {
      unlock(this.lock);
    }
  }

  load(): Live {
    return this.changing(() => {
      const current = this.stamp === this.file.stamp() && (this.journal?.noted() ?? 0) <= this.db.data.generation;
      const journal = current && this.journal ? this.journal : this.open();
      // Whoever made a commit may have died before delivering it, so each process delivers what it has not seen.
      this.apply(journal.readOn(this.db.data.generation));
      return this.db.data.live;
    });
  }

  save(commit: Commit): void {
    this.changing(() => {
      this.journal?.append(this.db.data.generation, commit);
      this.wrote = true;
      this.apply([commit]);
      if ((this.journal?.length ?? 0) > JOURNAL_BYTES_MAX) this.checkpoint();
    });
  }

  /** Syncs the history, writes the document and empties the journal, in that order. */
  checkpoint(): void {
    for (const path of this.unsynced) withFile(path, fs.fdatasyncSync);
    for (const folder of new Set([...this.unsynced].map(dirname))) syncDirectory(folder);
    this.db.data.generation++;
    this.db.write();
    this.journal?.empty(this.db.data.generation);
    this.unsynced.clear();
    this.stamp = this.file.stamp();
  }

  read = (file: string): string | undefined => readIfPresent(join(this.name, file));

  endOf(file: string): { size: number; torn: boolean } {
    const path = join(this.name, file);
    const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    return { size, torn: size > 0 && withFile(path, (fd) => readRange(fd, size - 1, size))[0] !== NEWLINE };
  }

  lease = (name: string): Promise<Lease | null> =>
    Promise.resolve(writing(this.name, () => takeLease(join(this.name, "locks", name))));

  /** A journal that stayed would quietly undo, and so hide, a later edit to the history. It is safe if it does stay. */
  async close(): Promise<void> {
    const fold = (): Promise<void> => {
      this.load();
      if (this.journal?.length) this.checkpoint();
      return Promise.resolve();
    };
    if (this.wrote) await this.exclusively(fold).catch(() => undefined);
    this.journal?.close();
    fs.closeSync(this.lock);
  }

  private changing<T>(work: () => T): T {
    try {
      return writing(this.name, work);
    } catch (error) {
      this.stamp = null;
      throw error;
    }
  }

  private open(): Journal {
    const has = (file: string): boolean => fs.existsSync(join(this.name, file));
    const fresh = !this.journal && !has("state.json") && !has(HISTORY);
    if (!fresh) this.db.read();
    if (!fresh && !has(JOURNAL)) throw damaged(this.name, `${JOURNAL} is gone`);
    this.journal?.close();
    this.journal = new Journal(this.name, this.lock);
    if (fresh) {
      fs.ftruncateSync(this.lock);
      this.db.write();
    }
    makeDirectory(join(this.name, HISTORY));
    this.unsynced.clear();
    this.stamp = this.file.stamp();
    return this.journal;
  }

  /** Only a record's last version is written: a process that died here would leave an older one for others to read. */
  private apply(commits: Commit[]): void {
    for (const { rows } of commits) applyRows(this.db.data.live, rows);
    const outbox = commits.flatMap((commit) => commit.outbox);
    const last = new Map(outbox.map((delivery) => [delivery.file, delivery]));
    for (const delivery of outbox)
      if (!isRecord(delivery.file) || last.get(delivery.file) === delivery) this.deliver(delivery);
  }

  private deliver({ file, offset, text }: Delivery): void {
    const path = join(this.name, file);
    if (offset === 0) makeDirectory(dirname(path));
    else if ((fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0) < offset)
      throw damaged(this.name, `${file} has lost its end`);
    withFile(path, (fd) => {
      const end = offset + writeAt(fd, offset, text);
      // A record is replaced whole. What follows in a log is a later commit's, and is delivered next.
      if (isRecord(file) && fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
    });
    this.unsynced.add(path);
  }
}

/** The embedded store, which several processes may share. */
export const lowdbStore = (dir: string): Store => documentStore(new Directory(dir));
