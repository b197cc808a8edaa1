import fs from "node:fs";
import { join, posix, sep } from "node:path";
import { EngineError, messageOf } from "../../common/errors.ts";
import { damaged, fileName, recordSchema } from "../document.ts";
import { GZIP, readHistoryFile } from "./history.ts";
import { Directory } from "./lowdb.ts";
import { StateFile, type DirectoryMove } from "./state-file.ts";

/** One stored value as JSON. A record's key is spelled by `fileName`; a log's entries come in order, and have none. */
export interface Item {
  kind: "live" | "archived" | "log";
  name: string;
  key: string;
  text: string;
}

/** A state directory that nothing else can change for now. */
export interface DirectoryExport {
  /** Set when an earlier run got as far as sealing it. */
  sealed: DirectoryMove | undefined;
  live: Item[];
  history(): Generator<Item>;
  /** From here on every engine refuses the directory, whatever its release. The files stay, as a backup. */
  seal(move: DirectoryMove): void;
}

function decoded<T>(dir: string, file: string, decode: (text: string) => T): T {
  try {
    return decode(readHistoryFile(dir, file) ?? "");
  } catch (error) {
    throw error instanceof EngineError ? error : damaged(dir, `${file}: ${messageOf(error)}`);
  }
}

function linesOf(text: string): string[] {
  const lines = text.split("\n").filter(Boolean);
  // A damaged line can be mended in a file, and hardly once it is in the database.
  for (const line of lines) JSON.parse(line);
  return lines;
}

function* historyOf(dir: string): Generator<Item> {
  for (const path of fs.readdirSync(dir, { recursive: true, encoding: "utf8" })) {
    const file = (path.endsWith(GZIP) ? path.slice(0, -GZIP.length) : path).replaceAll(sep, "/");
    if (file.endsWith(".jsonl")) {
      const name = file.slice(0, -".jsonl".length);
      for (const text of decoded(dir, file, linesOf)) yield { kind: "log", name, key: "", text };
    } else if (file.startsWith("history/") && file.endsWith(".json")) {
      const text = decoded(dir, file, (json) => JSON.stringify(recordSchema.parse(JSON.parse(json)).value));
      const name = posix.dirname(file).slice("history/".length);
      yield { kind: "archived", name, key: posix.basename(file).slice(0, -".json".length), text };
    }
  }
}

function departureFrom(dir: string): DirectoryExport {
  const file = new StateFile(dir);
  const { move: sealed, ...document } = file.readEvenIfMoved();
  const live = [...document.live].flatMap(([name, rows]) =>
    [...rows].map(([key, text]): Item => ({ kind: "live", name, key: fileName(key), text })),
  );
  return { sealed, live, history: () => historyOf(dir), seal: (move) => file.write(document, move) };
}

async function requireUndriven(directory: Directory): Promise<void> {
  for (const name of fs.readdirSync(join(directory.name, "locks")).filter((it) => it.endsWith(".lease"))) {
    const lease = await directory.lease(name);
    if (!lease) {
      const id = name.slice(0, -".lease".length);
      throw new EngineError("error", `An engine is driving ${id} from ${directory.name}. Stop it, then try again.`);
    }
    await lease.release();
  }
}

/** Runs `move` under the directory's lock. An engine that is open but idle finds the seal at its next step. */
export async function exportDirectory<T>(dir: string, move: (exported: DirectoryExport) => Promise<T>): Promise<T> {
  if (!fs.existsSync(join(dir, "state.json"))) {
    throw new EngineError("invalid_input", `${dir} has no state.json. Name the wallet's state directory.`);
  }
  const directory = new Directory(dir);
  try {
    return await directory.exclusively(async () => {
      if (!departureFrom(dir).sealed) {
        await requireUndriven(directory);
        // Puts whatever only the journal has into the document and the history files.
        directory.load();
        directory.checkpoint();
      }
      return move(departureFrom(dir));
    });
  } finally {
    await directory.close();
  }
}
