import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { tryLock, unlock, waitForLock } from "fs-native-extensions";
import { LowSync, type SyncAdapter } from "lowdb";
import { z } from "zod";
import { EngineError, messageOf } from "../errors.ts";
import { damaged, documentSchema, documentStore, type Delivery, type Document } from "./document.ts";
import {
  lastByte,
  makeDirectory,
  openPrivate,
  readIfPresent,
  replaceAtomically,
  syncDirectory,
  writeFrom,
} from "./files.ts";
import type { Lease, Store } from "./store.ts";

const FORMAT = "stp.store/v1";
/** A directory whose state now lives in a database. */
export const MOVED_FORMAT = "stp.moved/v1";
/** Made after the first document even when empty, so that a deleted document is not taken for a new store. */
const HISTORY = "history";
const NEWLINE = 10;
const fileSchema = z.object({ format: z.string(), checksum: z.string(), document: z.unknown() });
export const checksumOf = (text: string): string => createHash("sha256").update(text).digest("hex");

/** lowdb's own adapters never sync, and read a missing file as an empty one. */
class SyncedFile implements SyncAdapter<Document> {
  /** Names the document last read or written. */
  checksum = "";
  private readonly path: string;

  constructor(private readonly dir: string) {
    this.path = join(dir, "state.json");
  }

  read(): Document {
    const text = readIfPresent(this.path);
    if (text === undefined) {
      if (this.checksum || fs.existsSync(join(this.dir, HISTORY))) throw damaged(this.dir, "state.json is gone");
      return { live: {}, outbox: [] };
    }
    let file: z.infer<typeof fileSchema>;
    try {
      file = fileSchema.parse(JSON.parse(text));
    } catch {
      throw damaged(this.dir, "state.json is cut short or is not a store");
    }
    if (file.format === MOVED_FORMAT) {
      throw new EngineError(
        "not_configured",
        `The state in ${this.dir} was moved to a database. Set STP_DATABASE_URL.`,
      );
    }
    if (file.format !== FORMAT) {
      throw new EngineError("error", `${this.path} is not ${FORMAT}; a newer release may have written it. Upgrade.`);
    }
    if (checksumOf(JSON.stringify(file.document ?? null)) !== file.checksum) {
      throw damaged(this.dir, "state.json does not match its checksum");
    }
    this.checksum = file.checksum;
    return documentSchema.parse(file.document);
  }

  write(document: Document): void {
    const text = JSON.stringify(document);
    const checksum = checksumOf(text);
    replaceAtomically(this.path, `{"format":"${FORMAT}","checksum":"${checksum}","document":${text}}\n`);
    this.checksum = checksum;
  }
}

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

export function takeLease(path: string): Lease | null {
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

/** The embedded store: a lowdb document and history files in one directory, which several processes may share. */
export function lowdbStore(dir: string): Store {
  const lock = writing(dir, () => {
    makeStateDirectory(dir);
    return openPrivate(join(dir, "locks", "store"));
  });
  const file = new SyncedFile(dir);
  const db = new LowSync<Document>(file, { live: {}, outbox: [] });
  const size = (name: string): number => fs.statSync(join(dir, name), { throwIfNoEntry: false })?.size ?? 0;
  let delivered = "";

  function deliver({ file: name, offset, text }: Delivery): void {
    const path = join(dir, name);
    if (size(name) < offset) throw damaged(dir, `${name} has lost its end`);
    makeDirectory(dirname(path));
    writeFrom(path, offset, text);
    if (offset === 0) syncDirectory(dirname(path));
  }

  /** Whoever wrote the document may have died before delivering, so each process delivers what it has not seen. */
  function deliverOutbox(): void {
    if (delivered === file.checksum) return;
    writing(dir, () => {
      makeDirectory(join(dir, HISTORY));
      db.data.outbox.forEach(deliver);
    });
    delivered = file.checksum;
  }

  return documentStore({
    name: dir,
    async exclusively(work) {
      if (!tryLock(lock)) await waitForLock(lock);
      try {
        return await work();
      } finally {
        unlock(lock);
      }
    },
    load() {
      db.read();
      deliverOutbox();
      return db.data;
    },
    save(document) {
      db.data = document;
      writing(dir, () => db.write());
      deliverOutbox();
    },
    read: (name) => readIfPresent(join(dir, name)),
    size,
    torn: (name) => size(name) > 0 && lastByte(join(dir, name), size(name)) !== NEWLINE,
    lease: (name) => Promise.resolve(writing(dir, () => takeLease(join(dir, "locks", name)))),
    close() {
      fs.closeSync(lock);
      return Promise.resolve();
    },
  });
}
