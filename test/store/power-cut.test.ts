import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { lowdbStore } from "../../src/store/file/lowdb.ts";
import { table, type Store } from "../../src/store/store.ts";
import { SEED } from "../support/seed.ts";
import { counts, diary, notes, upTo } from "./contract.ts";

/** By inode: a file's bytes, or a folder's names, as of its last sync. Nothing else is sure to outlast a power cut. */
const synced = new Map<number, Buffer | string[]>();
const stores: Store[] = [];
let root: string;

const pathsIn = (dir: string) =>
  fs.readdirSync(dir, { recursive: true, encoding: "utf8" }).map((name) => join(dir, name));

function noteSync(fd: number) {
  const { ino } = fs.fstatSync(fd);
  const path = pathsIn(root).find((it) => fs.statSync(it).ino === ino);
  if (path) synced.set(ino, fs.statSync(path).isFile() ? fs.readFileSync(path) : fs.readdirSync(path));
}

beforeEach(() => {
  root = fs.mkdtempSync(join(tmpdir(), "stp-power-"));
  vi.spyOn(fs, "fdatasyncSync").mockImplementation(noteSync);
  vi.spyOn(fs, "fsyncSync").mockImplementation(noteSync);
  vi.spyOn(fs, "fsync").mockImplementation((fd, done) => setImmediate(() => (noteSync(fd), done(null))));
});
async function clear() {
  for (const store of stores.splice(0)) await store.close();
  for (const name of fs.readdirSync(root)) fs.rmSync(join(root, name), { recursive: true });
  synced.clear();
}
afterEach(async () => {
  await clear();
  vi.restoreAllMocks();
  fs.rmSync(root, { recursive: true });
});

const open = (name = "state") => stores[stores.push(lowdbStore(join(root, name))) - 1]!;

const FATES = ["lost", "kept", "holed"] as const;
type Fate = (typeof FATES)[number];

/** Opens what a disk could hold after a power cut. Each file's unsynced writes are lost, kept, or kept but for a hole. */
function afterPowerCut(fateOf: (file: string) => Fate) {
  const [from, to] = [join(root, "state"), fs.mkdtempSync(join(root, "after-"))];
  for (const path of pathsIn(from).filter((it) => fs.statSync(it).isFile())) {
    const [file, now] = [relative(from, path), fs.readFileSync(path)];
    const was = (synced.get(fs.statSync(path).ino) as Buffer | undefined) ?? Buffer.alloc(0);
    const isListed = (synced.get(fs.statSync(dirname(path)).ino) as string[] | undefined)?.includes(
      relative(dirname(path), path),
    );
    const fate = fateOf(file);
    if (fate === "lost" && !isListed) continue;
    const grown = now.length > was.length && now.subarray(0, was.length).equals(was);
    if (fate === "holed" && grown) now.fill(0, was.length, Math.min(now.length, was.length + 40));
    fs.mkdirSync(dirname(join(to, file)), { recursive: true });
    fs.writeFileSync(join(to, file), fate === "lost" ? was : now);
  }
  return open(relative(root, to));
}

const pageOf = (count: number) => table(`history/pages/${Math.floor((count - 1) / 3)}`, diary.schema);
const bodyOf = (count: number, size: number) => `${count} `.padEnd(size, "x");

/** Writes a live record, a log, an archived record of that size, and a log that is closed after three entries. */
const increment = (store: Store, isDeferred: boolean, size = 10) =>
  store.transact(async (tx) => {
    const next = ((await tx.get(counts, "n")) ?? 0) + 1;
    tx.put(counts, "n", next);
    tx.append(diary, String(next));
    tx.archive(notes, String(next), bodyOf(next, size));
    tx.append(pageOf(next), bodyOf(next, 2_000));
    if (next % 3 === 0) tx.closeLog(pageOf(next));
    if (isDeferred) tx.deferSync();
    return next;
  });

/** How many commits a store has. It must have each of them whole, and nothing of a later one. */
const commitsIn = (store: Store) =>
  store.transact(async (tx) => {
    const count = (await tx.get(counts, "n")) ?? 0;
    const all = upTo(count + 3).map(Number);
    const firstWords = (texts: (string | undefined)[]) => texts.flatMap((it) => it?.split(" ")[0] ?? []);
    const pages = await Promise.all(all.filter((it) => it % 3 === 1).map((it) => tx.readLog(pageOf(it))));
    const records = await Promise.all(all.map((it) => tx.getArchived(notes, String(it))));
    for (const found of [await tx.readLog(diary), firstWords(pages.flat()), firstWords(records)])
      expect(found).toEqual(upTo(count));
    return count;
  });

it("keeps every commit up to the last ordinary transaction, and later ones whole or not at all", async () => {
  const step = fc.record({
    isDeferred: fc.boolean(),
    size: fc.constantFrom(10, 10, 5_000, 300_000),
    byOther: fc.constantFrom(false, false, false, true),
    pauses: fc.boolean(),
  });
  const fates = fc.infiniteStream(fc.constantFrom(...FATES));
  const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 14 }), fates, async (steps, fate) => {
    const [store, other] = [open(), open()];
    let durable = 0;
    for (const { isDeferred, size, byOther, pauses } of steps) {
      const count = await increment(byOther ? other : store, isDeferred, size);
      if (!isDeferred) durable = count;
      if (pauses) await setTimeout(2);
    }
    const after = afterPowerCut(() => fate.next().value);
    const count = await commitsIn(after);
    expect(count).toBeGreaterThanOrEqual(durable);
    await increment(after, false);
    expect(await commitsIn(after)).toBe(count + 1);
  });
  await fc.assert(property.afterEach(clear), { seed: SEED, numRuns: 40 });
});

it("loses a deferred commit, until a read, another process or a moment has made it durable", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const store = open();
  const survivors = () => commitsIn(afterPowerCut(() => "lost"));
  const seen: number[] = [];
  for (const sync of [() => commitsIn(store), () => commitsIn(open()), () => vi.advanceTimersByTimeAsync(50)]) {
    await increment(store, true);
    seen.push(await survivors());
    await sync();
    seen.push(await survivors());
  }
  vi.useRealTimers();
  expect(seen).toEqual([0, 1, 1, 2, 2, 3]);
});

it("tells a hole among unsynced commits from damage to one that was synced", async () => {
  const store = open();
  await increment(store, false);
  await increment(store, true);
  await increment(store, true);
  expect(await commitsIn(afterPowerCut(() => "holed"))).toBe(1);
  const journal = join(root, "state", "state.journal");
  fs.writeFileSync(journal, fs.readFileSync(journal).fill(0, 100, 140));
  const damaged = afterPowerCut((file) => (file.startsWith("locks") ? "lost" : "kept"));
  await expect(commitsIn(damaged)).rejects.toThrow(/state.journal does not match its checksums/);
});

it("writes deferred commits again after a sync has failed, and takes back only the commit that asked for it", async () => {
  const store = open();
  await increment(store, false);
  await increment(store, true);
  vi.mocked(fs.fdatasyncSync).mockImplementationOnce(() => {
    // The kernel marks the pages clean, although the disk does not have them.
    const journal = join(root, "state", "state.journal");
    const { length } = synced.get(fs.statSync(journal).ino)!;
    fs.writeFileSync(journal, fs.readFileSync(journal).fill(0, length));
    throw new Error("EIO");
  });
  await expect(increment(store, false)).rejects.toThrow(/Cannot write to the store .*EIO/);
  expect([await commitsIn(store), await commitsIn(afterPowerCut(() => "lost"))]).toEqual([2, 2]);
});

it("still reads while every sync fails, and writes unsynced commits again before it builds on them", async () => {
  const [store, journal] = [open(), join(root, "state", "state.journal")];
  await increment(store, false);
  await increment(store, true);
  const { length: landed } = synced.get(fs.statSync(journal).ino)!;
  vi.mocked(fs.fdatasyncSync).mockImplementation(() => {
    throw new Error("EIO");
  });
  expect([await commitsIn(store), await commitsIn(open())]).toEqual([2, 2]);
  await expect(increment(store, false)).rejects.toThrow(/EIO/);
  vi.mocked(fs.fdatasyncSync).mockImplementation(noteSync);
  const writes = vi.spyOn(fs, "writeSync");
  await increment(open(), false);
  expect(writes.mock.calls.map((call) => call.at(-1))).toContain(landed);
  expect(await commitsIn(afterPowerCut(() => "lost"))).toBe(3);
});
