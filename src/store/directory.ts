import fs from "node:fs";
import { join, posix, sep } from "node:path";
import { z } from "zod";
import { EngineError, messageOf } from "../errors.ts";
import { damaged, documentSchema, fileName, keyOfRow, recordSchema } from "./document.ts";
import { replaceAtomically } from "./files.ts";
import { checksumOf, lowdbStore, MOVED_FORMAT, takeLease } from "./lowdb.ts";

/** One stored value as JSON. A record's key is spelled by `fileName`; a log's entries come in order, and have none. */
export interface Item {
  kind: "live" | "archived" | "log";
  name: string;
  key: string;
  text: string;
}

const moveSchema = z.object({ id: z.uuid(), destination: z.string() });
export type Move = z.infer<typeof moveSchema>;
const stateSchema = z.object({
  format: z.string(),
  checksum: z.string(),
  document: z.unknown(),
  move: moveSchema.optional(),
});

/** A state directory that nothing else can change for now. */
export interface Departure {
  /** Set when an earlier run got as far as sealing it. */
  sealed: Move | undefined;
  live: Item[];
  history(): Generator<Item>;
  /** From here on every engine refuses the directory, whatever its release. The files stay, as a backup. */
  seal(move: Move): void;
}

function decoded<T>(dir: string, file: string, decode: (text: string) => T): T {
  try {
    return decode(fs.readFileSync(join(dir, file), "utf8"));
  } catch (error) {
    throw damaged(dir, `${file}: ${messageOf(error)}`);
  }
}

const stateOf = (dir: string): z.infer<typeof stateSchema> =>
  decoded(dir, "state.json", (text) => stateSchema.parse(JSON.parse(text)));

function* historyOf(dir: string): Generator<Item> {
  for (const path of fs.readdirSync(dir, { recursive: true, encoding: "utf8" })) {
    const file = path.replaceAll(sep, "/");
    const { dir: folder, name, ext } = posix.parse(file);
    if (ext === ".jsonl") {
      const lines = decoded(dir, file, (text) => text.split("\n").filter((line) => line && [JSON.parse(line)]));
      for (const text of lines) yield { kind: "log", name: posix.join(folder, name), key: "", text };
    } else if (file.startsWith("history/") && file.endsWith(".json")) {
      const text = decoded(dir, file, (json) => JSON.stringify(recordSchema.parse(JSON.parse(json)).value));
      const key = posix.basename(file).slice(0, -".json".length);
      yield { kind: "archived", name: folder.slice("history/".length), key, text };
    }
  }
}

function departureFrom(dir: string): Departure {
  const state = stateOf(dir);
  if (checksumOf(JSON.stringify(state.document)) !== state.checksum) {
    throw damaged(dir, "state.json does not match its checksum");
  }
  const live = Object.entries(documentSchema.parse(state.document).live).flatMap(([name, rows]) =>
    Object.entries(rows).map(([row, value]): Item => {
      return { kind: "live", name, key: fileName(keyOfRow(row)), text: JSON.stringify(value) };
    }),
  );
  return {
    sealed: state.move,
    live,
    history: () => historyOf(dir),
    seal: (move) =>
      replaceAtomically(join(dir, "state.json"), `${JSON.stringify({ ...state, format: MOVED_FORMAT, move })}\n`),
  };
}

async function requireUndriven(dir: string): Promise<void> {
  for (const name of fs.readdirSync(join(dir, "locks")).filter((it) => it.endsWith(".lease"))) {
    const lease = takeLease(join(dir, "locks", name));
    if (!lease) {
      const id = name.replace(/\.lease$/, "");
      throw new EngineError("error", `An engine is driving ${id} from ${dir}. Stop it, then try again.`);
    }
    await lease.release();
  }
}

/** Runs `move` under the directory's lock. An engine that is open but idle finds the seal at its next step. */
export async function leaveDirectory<T>(dir: string, move: (departure: Departure) => Promise<T>): Promise<T> {
  if (!fs.existsSync(join(dir, "state.json"))) {
    throw new EngineError("invalid_input", `${dir} has no state.json. Name the wallet's state directory.`);
  }
  if (stateOf(dir).format === MOVED_FORMAT) return move(departureFrom(dir));
  const store = lowdbStore(dir);
  try {
    // Opening a transaction also delivers the outbox, so the history files are whole.
    return await store.transact(async () => {
      await requireUndriven(dir);
      return move(departureFrom(dir));
    });
  } finally {
    await store.close();
  }
}
