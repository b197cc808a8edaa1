import { expect, it } from "vitest";
import { z } from "zod";
import { table, type Store } from "../../src/store/store.ts";

export const counts = table("counts", z.number());
export const notes = table("notes", z.string());
export const diary = table("diary", z.string());

export const HOSTILE_KEYS = [
  ...["../x", "../../../x", "/x", "..\\x", ".", "..", "", " ", "a\0b", "%2f.", "store", "a", "A", "é", "😀"],
  ...["__proto__", "~__proto__", "_proto__", "constructor", "toString"],
  ...["k".repeat(5000), `${"k".repeat(5000)}2`, "/".repeat(200)],
];

export const increment = (store: Store) =>
  store.transact(async (tx) => {
    const next = ((await tx.get(counts, "n")) ?? 0) + 1;
    tx.put(counts, "n", next);
    tx.append(diary, String(next));
  });

export const upTo = (last: number) => Array.from({ length: last }, (_, index) => String(index + 1));

/** What every store must do. `open` gives a new, empty one. */
export function storeContract(open: () => Store) {
  const everything = (store: Store) =>
    store.transact(async (tx) => [await tx.list(notes), await tx.getArchived(notes, "a"), await tx.readLog(diary)]);

  it("starts empty", async () => {
    expect(await everything(open())).toEqual([[], undefined, []]);
  });

  it("puts, replaces and deletes live records, and keeps tables apart", async () => {
    const store = open();
    await store.transact((tx) => ["a", "b", "c"].forEach((key) => tx.put(notes, key, key)));
    await store.transact((tx) => tx.put(counts, "a", 1));
    await store.transact((tx) => tx.put(notes, "b", "new"));
    await store.transact((tx) => ["a", "never there"].forEach((key) => tx.delete(notes, key)));
    expect((await store.transact((tx) => tx.list(notes))).sort()).toEqual(["c", "new"]);
    expect(await store.transact((tx) => tx.get(notes, "a"))).toBeUndefined();
    expect(await store.transact((tx) => tx.get(counts, "a"))).toBe(1);
  });

  it("keeps an archived record out of the live ones, and lets a shorter one replace it", async () => {
    const store = open();
    await store.transact((tx) => tx.archive(notes, "a", "a long first version"));
    await store.transact((tx) => tx.archive(notes, "a", "short"));
    expect(await everything(store)).toEqual([[], "short", []]);
  });

  it("keeps a large record and a closed log whole, until they are replaced or deleted", async () => {
    const [store, large] = [open(), "é".repeat(5_000)];
    await store.transact((tx) => (tx.archive(notes, "a", "small"), tx.append(diary, large)));
    await store.transact((tx) => (tx.archive(notes, "a", large), tx.append(diary, "last"), tx.closeLog(diary)));
    expect(await everything(store)).toEqual([[], large, [large, "last"]]);
    await store.transact((tx) => tx.archive(notes, "a", "small"));
    expect(await everything(store)).toEqual([[], "small", [large, "last"]]);
    await store.transact((tx) => (tx.deleteArchived(notes, "a"), tx.deleteLog(diary)));
    expect(await everything(store)).toEqual([[], undefined, []]);
  });

  it("deletes an archived record and a log, and nothing else", async () => {
    const store = open();
    await store.transact((tx) => ["a", "b"].forEach((key) => (tx.archive(notes, key, key), tx.append(diary, key))));
    await store.transact(async (tx) => {
      for (const key of ["a", "never there"]) tx.deleteArchived(notes, key);
      tx.deleteLog(diary);
      expect([await tx.getArchived(notes, "a"), await tx.readLog(diary)]).toEqual([undefined, []]);
    });
    expect(await everything(store)).toEqual([[], undefined, []]);
    expect(await store.transact((tx) => tx.getArchived(notes, "b"))).toBe("b");
  });

  it("keeps a log in order, whatever characters its entries hold", async () => {
    const store = open();
    const entries = ["DEV•NET•RUNE", "two\nlines", "", "😀", "last"];
    for (const entry of entries) await store.transact((tx) => tx.append(diary, entry));
    expect(await store.transact((tx) => tx.readLog(diary))).toEqual(entries);
  });

  it("shows a transaction its own writes", async () => {
    const store = open();
    await store.transact((tx) => tx.append(diary, "earlier"));
    const seen = await store.transact(async (tx) => {
      tx.put(notes, "a", "live");
      tx.archive(notes, "a", "archived");
      tx.append(diary, "one");
      tx.append(diary, "two");
      return [await tx.list(notes), await tx.getArchived(notes, "a"), await tx.readLog(diary)];
    });
    expect(seen).toEqual([["live"], "archived", ["earlier", "one", "two"]]);
    expect(await everything(store)).toEqual(seen);
  });

  it("lands none of the writes of a transaction that throws", async () => {
    const store = open();
    const broken = store.transact((tx) => {
      tx.put(notes, "a", "live");
      tx.archive(notes, "a", "archived");
      tx.append(diary, "one");
      throw new Error("changed my mind");
    });
    await expect(broken).rejects.toThrow("changed my mind");
    expect(await everything(store)).toEqual([[], undefined, []]);
  });

  it("runs transactions one at a time", async () => {
    const store = open();
    await Promise.all(upTo(10).map(() => increment(store)));
    expect(await store.transact((tx) => tx.readLog(diary))).toEqual(upTo(10));
  });

  it("calls a record of the wrong shape damage", async () => {
    const store = open();
    await store.transact((tx) => tx.put(notes, "a", "text"));
    await expect(store.transact((tx) => tx.get(table("notes", z.number()), "a"))).rejects.toThrow(/is damaged \(notes/);
  });

  it("gives a lease to one holder at a time", async () => {
    const store = open();
    const lease = await store.lease("a");
    expect(await store.lease("a")).toBeNull();
    await lease?.release();
    const next = await store.lease("a");
    expect(next).not.toBeNull();
    await next?.release(true);
  });

  it("says whether a lease is held, without taking it", async () => {
    const store = open();
    const [, lease] = await Promise.all([store.isLeased("a"), store.lease("a"), store.isLeased("a")]);
    expect([lease === null, await store.isLeased("a"), await store.isLeased("b")]).toEqual([false, true, false]);
    await lease?.release();
    expect(await store.isLeased("a")).toBe(false);
  });

  it("does not take a lease from its new holder when the old one releases again", async () => {
    const store = open();
    const old = await store.lease("a");
    await old?.release();
    const held = await store.lease("a");
    await old?.release();
    expect(await store.lease("a")).toBeNull();
    await held?.release();
  });

  it("treats hostile keys as ordinary, distinct ones", async () => {
    const store = open();
    await store.transact((tx) => {
      for (const key of HOSTILE_KEYS) {
        tx.put(notes, key, key);
        tx.archive(notes, key, key);
      }
    });
    await store.transact(async (tx) => {
      expect(await Promise.all(HOSTILE_KEYS.map((key) => tx.get(notes, key)))).toEqual(HOSTILE_KEYS);
      expect(await Promise.all(HOSTILE_KEYS.map((key) => tx.getArchived(notes, key)))).toEqual(HOSTILE_KEYS);
      expect(await Promise.all(HOSTILE_KEYS.map((key) => tx.get(counts, key)))).toEqual(
        HOSTILE_KEYS.map(() => undefined),
      );
      for (const key of HOSTILE_KEYS) tx.delete(notes, key);
    });
    expect(await store.transact((tx) => tx.list(notes))).toEqual([]);
  });

  it("leases hostile names as ordinary, distinct ones", async () => {
    const store = open();
    const leases = await Promise.all(HOSTILE_KEYS.map((key) => store.lease(key)));
    expect(leases).not.toContain(null);
    await increment(store);
    for (const lease of leases) await lease?.release();
  });

  it("finishes queued transactions on close, and refuses later ones", async () => {
    const store = open();
    const queued = increment(store);
    await store.close();
    await expect(queued).resolves.toBeUndefined();
    await expect(increment(store)).rejects.toThrow(/is closed/);
    await expect(store.close()).resolves.toBeUndefined();
  });
}
