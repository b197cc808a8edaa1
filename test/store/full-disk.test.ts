import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { lowdbStore } from "../../src/store/file/lowdb.ts";
import type { Store } from "../../src/store/store.ts";
import { counts, diary, notes, upTo } from "./contract.ts";

function newDisk() {
  const root = fs.mkdtempSync(join(tmpdir(), "stp-full-"));
  const stores: Store[] = [];
  const disk = {
    dir: join(root, "state"),
    open: () => stores[stores.push(lowdbStore(disk.dir)) - 1]!,
  };
  onTestFinished(async () => {
    vi.restoreAllMocks();
    for (const store of stores) await store.close();
    fs.rmSync(root, { recursive: true });
  });
  return disk;
}

/** Writes a live record, an archived one and a log, since each is kept in its own way. */
const increment = (store: Store) =>
  store.transact(async (tx) => {
    const next = ((await tx.get(counts, "n")) ?? 0) + 1;
    tx.put(counts, "n", next);
    tx.archive(counts, "n", next);
    tx.append(diary, String(next));
  });

const contents = (store: Store) =>
  store.transact((tx) => Promise.all([tx.get(counts, "n"), tx.getArchived(counts, "n"), tx.readLog(diary)]));

/** Has each write that `refused` picks stop after one byte. */
function refuseWrites(refused: (text: string) => boolean) {
  const write = fs.writeSync;
  return vi.spyOn(fs, "writeSync").mockImplementation(((
    fd: number,
    bytes: Buffer,
    from: number,
    length: number,
    at: number,
  ) => {
    if (!refused(String(bytes))) return write(fd, bytes, from, length, at);
    write(fd, bytes, from, 1, at);
    throw new Error("ENOSPC");
  }) as never);
}

it("reads from the journal what the history files had no room for, and writes it once there is room", async () => {
  const { open, dir } = newDisk();
  const store = open();
  await increment(store);
  const full = refuseWrites((text) => !text.includes("stp.journal/v1"));
  await increment(store);
  const later = open();
  for (const reader of [store, later]) {
    expect(await contents(reader)).toEqual([2, 2, upTo(2)]);
    await expect(increment(reader)).rejects.toThrow(/Cannot write to the store .*ENOSPC/);
  }
  await store.close();
  expect(await contents(open())).toEqual([2, 2, upTo(2)]);
  full.mockRestore();
  await increment(open());
  expect(await contents(later)).toEqual([3, 3, upTo(3)]);
  expect(fs.readFileSync(join(dir, "diary.jsonl"), "utf8")).toBe('"1"\n"2"\n"3"\n');
});

it("does not fail a commit for a checkpoint that has no room", async () => {
  const { open, dir } = newDisk();
  const store = open();
  await increment(store);
  const full = refuseWrites((text) => text.includes("stp.store/v2"));
  await store.transact((tx) => tx.put(notes, "big", "x".repeat(1_100_000)));
  await increment(store);
  expect([await contents(open()), fs.readdirSync(dir).includes("state.json.tmp")]).toEqual([[2, 2, upTo(2)], false]);
  full.mockRestore();
  await increment(store);
  expect([await contents(open()), fs.statSync(join(dir, "state.journal")).size]).toEqual([[3, 3, upTo(3)], 0]);
});

it("opens and reads while no write succeeds, loses nothing that it acknowledged, and writes again by itself", async () => {
  const { open } = newDisk();
  const store = open();
  await increment(store);
  const full = refuseWrites(() => true);
  await expect(increment(store)).rejects.toThrow(/ENOSPC.*Free some disk space/);
  expect(await contents(store)).toEqual([1, 1, upTo(1)]);
  await store.close();
  const later = open();
  expect(await contents(later)).toEqual([1, 1, upTo(1)]);
  await expect(increment(later)).rejects.toThrow(/ENOSPC/);
  full.mockRestore();
  await increment(later);
  expect(await contents(open())).toEqual([2, 2, upTo(2)]);
});
