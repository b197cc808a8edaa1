import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { lowdbStore } from "../../src/store/file/lowdb.ts";
import type { Store } from "../../src/store/store.ts";
import { counts, diary, HOSTILE_KEYS, increment, notes, storeContract, upTo } from "./contract.ts";

let root: string, dir: string, state: string;
beforeEach(() => {
  root = fs.mkdtempSync(join(tmpdir(), "stp-store-"));
  dir = join(root, "a", "b", "state");
  state = join(dir, "state.json");
});
afterEach(() => fs.rmSync(root, { recursive: true }));

function open() {
  const store = lowdbStore(dir);
  onTestFinished(() => store.close());
  return store;
}

const contents = (store: Store) => store.transact(async (tx) => [await tx.get(counts, "n"), await tx.readLog(diary)]);
const textOf = (path: string) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null);

async function otherProcess(job: string, rounds = 0) {
  const script = fileURLToPath(new URL("other-process.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script, dir, job, String(rounds)], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit").then(([code, signal]) => signal ?? code);
  await Promise.race([once(child.stdout, "data"), exited]);
  return { go: () => (child.stdin.end(), exited), kill: () => (child.kill("SIGKILL"), exited) };
}

describe("the lowdb store", () => storeContract(open));

describe("a directory shared by processes", () => {
  it("loses no update", async () => {
    const others = await Promise.all([1, 2, 3].map(() => otherProcess("count", 20)));
    expect(await Promise.all(others.map(({ go }) => go()))).toEqual([0, 0, 0]);
    expect(await contents(open())).toEqual([60, upTo(60)]);
  });

  it("frees a lease when its holder is killed", async () => {
    const [holder, store] = [await otherProcess("hold"), open()];
    expect(await store.lease("a")).toBeNull();
    await holder.kill();
    const lease = await store.lease("a");
    expect(lease).not.toBeNull();
    await lease?.release();
  });

  it("delivers, once, the history of a process that died just after its commit", async () => {
    const store = open();
    await increment(store);
    await (await otherProcess("die after the commit", 1)).go();
    expect(textOf(join(dir, "diary.jsonl"))).toBe('"1"\n');
    expect(await contents(store)).toEqual([2, upTo(2)]);
    expect(await store.transact((tx) => tx.getArchived(counts, "n"))).toBe(2);
    expect(await contents(open())).toEqual([2, upTo(2)]);
  });

  it("completes a history write that was cut off half way", async () => {
    await increment(open());
    await increment(open());
    fs.truncateSync(join(dir, "diary.jsonl"), 6);
    expect(await contents(open())).toEqual([2, upTo(2)]);
  });
});

describe.each([
  ["with history", increment],
  ["with no history yet", (store: Store) => store.transact((tx) => tx.put(counts, "n", 1))],
])("a damaged store %s", (_, fill) => {
  it.each([
    ["truncated", () => fs.truncateSync(state, 60), /state.json is cut short/],
    ["emptied", () => fs.truncateSync(state, 0), /state.json is cut short/],
    ["edited", () => fs.writeFileSync(state, textOf(state)!.replace('"n",1', '"n",17')), /does not match its checksum/],
    ["deleted", () => fs.rmSync(state), /state.json is gone/],
  ])("stops when state.json is %s, and leaves it so", async (_, damage, cause) => {
    const [first, running] = [open(), open()];
    await fill(first);
    await first.close();
    await contents(running);
    damage();
    const left = textOf(state);
    for (const store of [running, open()]) {
      await expect(increment(store)).rejects.toThrow(cause);
      await expect(contents(store)).rejects.toThrow(/is damaged .* sends nothing\. Restore it/);
    }
    expect(textOf(state)).toBe(left);
  });
});

describe("other trouble on disk", () => {
  it("stops when the whole directory goes while it is open", async () => {
    const store = open();
    await increment(store);
    fs.rmSync(dir, { recursive: true });
    await expect(contents(store)).rejects.toThrow(/state.json is gone/);
  });

  it("stops when a log has lost entries that the journal no longer holds", async () => {
    const first = open();
    await increment(first);
    await first.close();
    await increment(open());
    fs.truncateSync(join(dir, "diary.jsonl"), 0);
    await expect(contents(open())).rejects.toThrow(/diary.jsonl has lost its end/);
  });

  it("says to upgrade when the format is another", async () => {
    await increment(open());
    fs.writeFileSync(state, textOf(state)!.replace("stp.store/v2", "stp.store/v3"));
    await expect(contents(open())).rejects.toThrow(/a newer release/);
  });

  it("reads a directory of the earlier format as it is, and marks it as newer before its first write", async () => {
    const first = open();
    await increment(first);
    await first.close();
    fs.writeFileSync(state, textOf(state)!.replace("stp.store/v2", "stp.store/v1"));
    const store = open();
    expect([await contents(store), textOf(state)!.includes("stp.store/v1")]).toEqual([[1, upTo(1)], true]);
    await increment(store);
    expect([await contents(open()), textOf(state)!.includes("stp.store/v2")]).toEqual([[2, upTo(2)], true]);
  });

  it("stops at a compressed record that is damaged", async () => {
    const first = open();
    await first.transact((tx) => tx.archive(notes, "a", "x".repeat(5_000)));
    await first.close();
    fs.truncateSync(join(dir, "history/notes/a.json.gz"), 30);
    await expect(open().transact((tx) => tx.getArchived(notes, "a"))).rejects.toThrow(/is damaged .*a\.json\.gz/);
  });

  it("explains a full disk, and loses nothing", async () => {
    const store = open();
    await increment(store);
    const write = fs.writeSync;
    vi.spyOn(fs, "writeSync").mockImplementationOnce(((
      fd: number,
      bytes: Buffer,
      from: number,
      _length: number,
      at: number,
    ) => {
      write(fd, bytes, from, 80, at);
      throw new Error("ENOSPC");
    }) as never);
    onTestFinished(() => void vi.restoreAllMocks());
    await expect(increment(store)).rejects.toThrow(/Cannot write to the store .*ENOSPC.* Free some disk space/);
    expect(await contents(store)).toEqual([1, upTo(1)]);
    await increment(store);
    expect(await contents(open())).toEqual([2, upTo(2)]);
  });
});

describe("the journal", () => {
  const journal = () => join(dir, "state.journal");
  const twice = async (store = open()) => [await increment(store), await increment(store)];

  it.each([
    ["cut short", () => fs.truncateSync(journal(), fs.statSync(journal()).size - 9)],
    ["emptied", () => fs.truncateSync(journal(), 0)],
    ["edited", () => fs.writeFileSync(journal(), textOf(journal())!.replace('"n","1"', '"n","7"'))],
    ["deleted", () => fs.rmSync(journal())],
  ])("stops the store when it is %s", async (_, damage) => {
    await twice();
    damage();
    await expect(contents(open())).rejects.toThrow(/is damaged \(state.journal/);
  });

  it("brings back the history that a power cut took", async () => {
    await twice();
    for (const name of ["diary.jsonl", "history"]) fs.rmSync(join(dir, name), { recursive: true });
    expect(await contents(open())).toEqual([2, upTo(2)]);
  });

  it("is ignored when the document already holds it, and refused beside an older document", async () => {
    const store = open();
    await twice(store);
    const [older, folded] = [textOf(state)!, textOf(journal())!];
    await store.close();
    fs.writeFileSync(journal(), folded);
    await increment(open());
    expect(await contents(open())).toEqual([3, upTo(3)]);
    fs.writeFileSync(state, older);
    await expect(contents(open())).rejects.toThrow(/older than/);
  });

  it("stays small, while another process keeps up", async () => {
    const [writer, reader] = [open(), open()];
    for (let round = 1; round <= 30; round++) {
      await writer.transact((tx) => tx.put(notes, "big", `${round}`.repeat(50_000)));
      await increment(round % 3 ? writer : reader);
    }
    expect([await contents(reader), fs.statSync(journal()).size < 1_100_000]).toEqual([[30, upTo(30)], true]);
  });
});

describe("the directory", () => {
  it.skipIf(process.platform === "win32")("is made private, and ignores itself in git", async () => {
    fs.mkdirSync(dir, { recursive: true, mode: 0o755 });
    await increment(open());
    expect(fs.statSync(dir).mode & 0o777).toBe(0o700);
    expect(fs.statSync(state).mode & 0o777).toBe(0o600);
    expect(textOf(join(dir, ".gitignore"))).toBe("*\n");
  });

  it("may not be a project's own folder", () => {
    fs.writeFileSync(join(root, "package.json"), "{}");
    expect(() => lowdbStore(root)).toThrow(/a folder of its own/);
    expect(fs.readdirSync(root)).toEqual(["package.json"]);
  });

  it("holds every file, whatever the keys", async () => {
    const store = open();
    await store.transact((tx) => HOSTILE_KEYS.forEach((key) => tx.archive(notes, key, key)));
    for (const key of HOSTILE_KEYS) await (await store.lease(key))?.release();
    const files = fs.readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => join(root, name));
    expect(files.filter((path) => !path.startsWith(dir))).toEqual([join(root, "a"), join(root, "a", "b")]);
    expect(fs.readdirSync(join(dir, "history", "notes"))).toHaveLength(HOSTILE_KEYS.length);
  });
});

describe("a process that starts beside a live one", () => {
  it("never writes an older version of a record, which its death would leave in place", async () => {
    const live = open();
    await live.transact(async (tx) => tx.archive(notes, "k", "first version"));
    await live.transact(async (tx) => tx.archive(notes, "k", "second version"));
    const writes = vi.spyOn(fs, "writeSync");
    onTestFinished(() => writes.mockRestore());
    expect(await open().transact((tx) => tx.getArchived(notes, "k"))).toBe("second version");
    const written = writes.mock.calls.map(([, bytes]) => String(bytes)).join();
    expect([written.includes("first version"), written.includes("second version")]).toEqual([false, true]);
  });
});
