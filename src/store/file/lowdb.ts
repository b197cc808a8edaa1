import fs from "node:fs";
import { join } from "node:path";
import { LowSync } from "lowdb";
import { EngineError, messageOf } from "../../common/errors.ts";
import { applyRows, damaged, documentStore, type Commit, type Live, type Backend } from "../document.ts";
import { loadFileLocks, type FileLocks } from "./file-locks.ts";
import { makeDirectory, openPrivate } from "./files.ts";
import { HistoryFiles } from "./history.ts";
import { Journal, JOURNAL } from "./journal.ts";
import { StateFile, type Document } from "./state-file.ts";
import type { Lease, Store } from "../store.ts";

/** Made after the first document even when empty, so that a deleted document is not taken for a new store. */
const HISTORY = "history";
/** From this length on, the history is synced in the background, and a checkpoint follows. */
const CHECKPOINT_FROM_BYTES = 512 * 1024;
/** Bounds what a process must read when it starts, so a checkpoint then waits for nothing. */
const JOURNAL_BYTES_MAX = 2 * CHECKPOINT_FROM_BYTES;

function writing<T>(dir: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    if (error instanceof EngineError) throw error;
    throw new EngineError(
      "error",
      `Cannot write to the store at ${dir} (${messageOf(error)}). No operation can go on. ` +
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

function takeLease(locks: FileLocks, path: string): Lease | null {
  const fd = openPrivate(path);
  if (!locks.tryLock(fd)) {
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
export class Directory implements Backend {
  private readonly locks = loadFileLocks();
  private readonly lock: number;
  private readonly file: StateFile;
  private readonly db: LowSync<Document>;
  private journal: Journal | undefined;
  /** Of the document as it was last read or written. `null` while what is in memory cannot be trusted. */
  private stamp: string | null = null;
  private readonly history: HistoryFiles;
  private wrote = false;
  private syncingAhead: Promise<void> | undefined;
  private isSyncedAhead = false;

  constructor(readonly name: string) {
    this.lock = writing(name, () => {
      makeStateDirectory(name);
      return openPrivate(join(name, "locks", "store"));
    });
    this.history = new HistoryFiles(name);
    this.file = new StateFile(name);
    this.db = new LowSync<Document>(this.file, { generation: 0, live: new Map() });
  }

  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (!this.locks.tryLock(this.lock)) await this.locks.waitForLock(this.lock);
    try {
      return await work();
    } finally {
      this.locks.unlock(this.lock);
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

  /** A commit that is in the journal has landed, so only what comes before that may fail it. */
  save(commit: Commit, sync: boolean): void {
    this.changing(() => {
      // An earlier release would take a compressed record for a missing one, so it is locked out before there is any.
      if (this.file.isOutdated) this.checkpoint();
      // The journal cannot be emptied until its history is written, and would otherwise grow unnoticed.
      if (this.journal?.isSynced) this.history.requireDelivered();
      this.journal?.append(this.db.data.generation, commit, sync);
      this.wrote = true;
      this.apply([commit]);
    });
    if (sync) this.checkpointIfDue();
  }

  /** A failing disk must not stop reads, which a penalty needs. Each commit that is not deferred then fails instead. */
  sync(): void {
    if (this.journal?.isSynced) return;
    try {
      this.journal?.sync(this.db.data.generation);
    } catch {
      return;
    }
    this.changing(() => this.apply([]));
    this.checkpointIfDue();
  }

  /** Syncs the history, writes the document and empties the journal, in that order. */
  checkpoint(): void {
    this.journal?.sync(this.db.data.generation);
    this.history.sync();
    this.isSyncedAhead = false;
    this.db.data.generation++;
    this.db.write();
    this.journal?.empty(this.db.data.generation);
    this.stamp = this.file.stamp();
  }

  read = (file: string): string | undefined => this.history.read(file);

  endOf = (file: string): { size: number; torn: boolean } => this.history.endOf(file);

  lease = (name: string): Promise<Lease | null> =>
    this.withLeaseLock(() => takeLease(this.locks, join(this.name, "locks", name)));

  isLeased = (name: string): Promise<boolean> =>
    this.withLeaseLock(() => {
      const path = join(this.name, "locks", name);
      if (!fs.existsSync(path)) return false;
      const lease = takeLease(this.locks, path);
      void lease?.release();
      return lease === null;
    });

  /** A journal that stayed would quietly undo, and so hide, a later edit to the history. It is safe if it does stay. */
  async close(): Promise<void> {
    const fold = (): Promise<void> => {
      this.load();
      if (this.journal?.length) this.checkpoint();
      return Promise.resolve();
    };
    if (this.wrote) await this.syncAhead().then(() => this.exclusively(fold).catch(() => undefined));
    this.journal?.close();
    fs.closeSync(this.lock);
  }

  /** A file lock can be tested only by taking it. Tests and real takings exclude each other, so that none fails for a test. */
  private async withLeaseLock<T>(work: () => T): Promise<T> {
    const fd = writing(this.name, () => openPrivate(join(this.name, "locks", "leases")));
    try {
      if (!this.locks.tryLock(fd)) await this.locks.waitForLock(fd);
      return writing(this.name, work);
    } finally {
      fs.closeSync(fd);
    }
  }

  private checkpointIfDue(): void {
    // A sync in the background has failed since the load, and the next load writes the history again.
    if (this.stamp === null) return;
    const length = this.journal?.length ?? 0;
    try {
      if (length > (this.isSyncedAhead ? CHECKPOINT_FROM_BYTES : JOURNAL_BYTES_MAX)) this.checkpoint();
      else if (length > CHECKPOINT_FROM_BYTES) void this.syncAhead();
    } catch {
      this.stamp = null;
    }
  }

  private syncAhead(): Promise<void> {
    return (this.syncingAhead ??= this.history
      .syncAhead()
      .then(
        () => void (this.isSyncedAhead = true),
        // A second sync can succeed without the data having reached the disk, so the history is written again.
        () => void (this.stamp = null),
      )
      .finally(() => (this.syncingAhead = undefined)));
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
    this.history.forget();
    this.isSyncedAhead = false;
    this.stamp = this.file.stamp();
    return this.journal;
  }

  private apply(commits: Commit[]): void {
    for (const { rows, outbox } of commits) {
      applyRows(this.db.data.live, rows);
      this.history.add(outbox);
    }
    // A history file could otherwise reach the disk, and a power cut take the commit that it came from.
    if (this.journal?.isSynced) this.history.deliver();
  }
}

/** The embedded store, which several processes may share. */
export const lowdbStore = (dir: string): Store => ({ ...documentStore(new Directory(dir)), dir });
