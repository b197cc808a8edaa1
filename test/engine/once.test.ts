import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { split } from "shlex";
import { describe, expect, it, onTestFinished } from "vitest";
import { lowdbStore } from "../../src/store/file/lowdb.ts";
import { memoryStore } from "../../src/index.ts";
import {
  expectConfirmed,
  hasTransaction,
  HOUR,
  newWorld,
  RUNE,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  worldWithHistory,
  type World,
} from "../support/world.ts";
import { realWorld } from "../wallet/real.ts";

const paidTo = async ({ devnet }: World, to: string, layer: "l1" | "l2" = "l1") => (await devnet.ledger())[layer][to];

describe("a payment that was evicted before the engine saw it", () => {
  it.each([false, true])("cannot be called not applied, and is paid once, with the reply lost: %s", async (lost) => {
    const world = await realWorld("pwa");
    const to = world.devnet.newAddress("payee");
    await world.devnet.fault({ kind: "eviction", ms: 3 * HOUR });
    if (lost) await world.devnet.fault({ kind: "reply_lost" });
    const { outcome, operationId, txIds, nextCheck } = await world.run(
      "wallet.send_assets",
      sats(5_000, { layer: "btc_l1", to }),
    );
    expect([outcome, txIds.length, nextCheck]).toEqual([
      "needs_operator",
      lost ? 0 : 1,
      expect.not.stringContaining("--not-applied"),
    ]);
    await expect(world.engine.resolve(operationId, { decision: "not_applied" })).rejects.toMatchObject({
      refusals: [{ rule: "EVIDENCE_CONTRADICTS" }],
    });
    await world.devnet.advance(4 * HOUR);
    expect([(await world.resume()).outcome, await paidTo(world, to)]).toEqual(["confirmed", "5000"]);
  });
});

describe("a state directory that was restored from a backup", () => {
  /** An engine on a directory, with a way to copy that and to put the copy back. */
  async function onDisk() {
    const world = await worldWithHistory();
    const root = fs.mkdtempSync(join(tmpdir(), "stp-backup-"));
    onTestFinished(() => world.engine.close().then(() => fs.rmSync(root, { recursive: true })));
    const [live, copy] = [join(root, "live"), join(root, "copy")];
    const reopen = async (between: () => void) => {
      await world.engine.close();
      between();
      world.engine = await world.start({ store: lowdbStore(live) });
    };
    await reopen(() => undefined);
    return {
      world,
      to: world.devnet.newAddress("payee"),
      loseKeys: () => reopen(() => fs.rmSync(join(live, "history", "keys"), { recursive: true })),
      backUp: () => reopen(() => fs.cpSync(live, copy, { recursive: true })),
      restore: () => reopen(() => (fs.rmSync(live, { recursive: true }), fs.renameSync(copy, live))),
    };
  }

  async function exitRestoredBetweenSteps() {
    const { world, to, backUp, restore } = await onDisk();
    const { intent_id } = await world.engine.prepare(
      "stp.exit",
      sats(5_000, { to_l1_address: to, idempotency_key: "invoice" }),
    );
    const { engine } = world;
    engine.on("progress", ({ steps }) => steps[1]?.state === "gating" && void engine.close());
    await engine.execute({ intent_id });
    await backUp();
    const { txIds } = await world.resume();
    await restore();
    return { world, to, paid: txIds.at(-1)!, stopped: await world.resume() };
  }

  it("stops before paying again, and takes the first payment once a person names it", async () => {
    const { world, to, paid, stopped } = await exitRestoredBetweenSteps();
    expect([stopped.outcome, stopped.moved, rulesOf(stopped)]).toEqual([
      "needs_operator",
      "unknown",
      ["POSSIBLE_DUPLICATE"],
    ]);
    expect(stopped.nextCheck).toContain(`--applied ${paid}`);
    await expect(
      world.engine.resolve(stopped.operationId, { decision: "applied", txid: "0".repeat(64) }),
    ).rejects.toThrow(paid);
    const report = await world.engine.resolve(stopped.operationId, { decision: "applied", txid: paid });
    expect([report.outcome, report.txIds.at(-1), await paidTo(world, to)]).toEqual(["confirmed", paid, "5000"]);
  });

  it.each([
    ["wallet.send_assets", (to: string) => sats(5_000, { layer: "btc_l1", to })],
    ["wallet.send_assets", (to: string) => ({ asset: RUNE, amount: "5", layer: "btc_l1", to })],
    ["wallet.send_assets", (to: string) => sats(5_000, { layer: "satoshinet", to })],
    ["stp.unlock", (to: string) => sats(5_000, { to })],
  ])(
    "has forgotten an idempotency key, so that %s needs a person, and only the first time",
    async (action, inputFor) => {
      const { world, to, backUp, restore } = await onDisk();
      await backUp();
      await expectConfirmed(world, action, { ...inputFor(to), idempotency_key: "invoice" });
      await restore();
      await expectConfirmed(world, "stp.unlock", sats(123));
      expect(await runApproved(world, action, { ...inputFor(to), idempotency_key: "invoice" })).toMatchObject({
        outcome: "confirmed",
      });
      expect((await world.engine.prepare(action, inputFor(to))).approval).toEqual([]);
    },
  );

  it("repeats an intent from before the backup only once a person calls the first another payment", async () => {
    const { world, backUp, restore } = await onDisk();
    const { intent_id } = await world.engine.prepare("stp.unlock", sats(5_000));
    await backUp();
    await world.engine.execute({ intent_id });
    await restore();
    const stopped = await world.engine.execute({ intent_id });
    expect(rulesOf(stopped)).toEqual(["POSSIBLE_DUPLICATE"]);
    const before = Number(await paidTo(world, world.devnet.address, "l2"));
    const { outcome } = await world.engine.resolve(stopped.operationId, { decision: "not_applied" });
    expect([outcome, Number(await paidTo(world, world.devnet.address, "l2")) - before]).toEqual([
      "confirmed",
      5_000 - 10,
    ]);
  });

  it.each(["another payment since", "21 larger coins"])(
    "finds a payment that the payee has spent, behind %s",
    async (behind) => {
      const world = await newWorld();
      const [to, empty] = [world.devnet.newAddress("payee"), world.devnet.newAddress("empty")];
      if (behind === "21 larger coins") await world.devnet.fault({ kind: "junk", layer: "l1", dust: 21, sats: 2e6 });
      const input = sats(5_000, { layer: "btc_l1", to });
      await expectConfirmed(world, "wallet.send_assets", input);
      const l1 = (path: string, body?: unknown) => world.services.l1(path.replace(to, empty), body);
      world.engine = await world.start({ services: { ...world.services, l1 }, store: memoryStore() });
      if (behind !== "21 larger coins")
        await expectConfirmed(world, "wallet.send_assets", sats(777, { layer: "btc_l1", to: empty }));
      expect((await world.engine.prepare("wallet.send_assets", input)).approval).toHaveLength(1);
    },
  );

  it("refuses a key that it cannot check, when the keys are missing from a restored state", async () => {
    const { world, loseKeys, to } = await onDisk();
    const payment = sats(5_000, { layer: "btc_l1", to, idempotency_key: "first" });
    await expectConfirmed(world, "wallet.send_assets", payment);
    await loseKeys();
    await expect(world.engine.prepare("wallet.send_assets", payment)).rejects.toThrow(/lost idempotency keys/);
  });

  it("waits for a payment in the mempool that has also spent the funds, and then asks a person", async () => {
    const { world, to, backUp, restore } = await onDisk();
    const { intent_id } = await world.engine.prepare("wallet.send_assets", sats(600_000, { layer: "btc_l1", to }));
    await backUp();
    const { engine } = world;
    engine.on("progress", (report) => hasTransaction(report) && void engine.close());
    await engine.execute({ intent_id });
    await restore();
    const report = await world.engine.execute({ intent_id });
    expect([report.outcome, report.moved, rulesOf(report)[0]]).toEqual([
      "needs_operator",
      "unknown",
      "POSSIBLE_DUPLICATE",
    ]);
  });

  it("is searched for in a bounded number of calls, at a payee with 400 outputs of that amount", async () => {
    const world = await newWorld();
    const to = world.devnet.newAddress("shop");
    await world.devnet.fault({ kind: "junk", layer: "l1", address: to, dust: 400, sats: 1_000 });
    let calls = 0;
    const l1 = (path: string, body?: unknown) => (calls++, world.services.l1(path, body));
    world.engine = await world.start({ services: { ...world.services, l1 } });
    await world.engine.prepare("wallet.send_assets", sats(1_000, { layer: "btc_l1", to }));
    expect(calls).toBeLessThan(100);
  });

  it("is not suspected of it for a payment that is over a week old", async () => {
    const world = await worldWithChannel();
    const to = world.devnet.newAddress("payee");
    await world.stranger.run("unlock", 5_000, { to });
    await world.devnet.advance(8 * 24 * HOUR);
    expect((await world.engine.prepare("stp.unlock", sats(5_000, { to }))).approval).toEqual([]);
  });
});

describe("a report", () => {
  it("of a plan whose last step was lost does not call the plan safe to repeat, and prints the command that finishes it", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "request_lost", op: "stp.unlock", count: 3 });
    const { currentStatus, refusals, moved } = await world.run("stp.enter", sats(5_000, { unlock: true }));
    const advice = refusals.map(({ message }) => message).join(" ");
    expect([moved, currentStatus, /safe to prepare/.test(advice)]).toEqual([
      "partial",
      expect.stringContaining("earlier steps did"),
      false,
    ]);
    const [action, ...flags] = split(/stp run (.*)$/.exec(advice)![1]!);
    const input = Object.fromEntries(
      flags.flatMap((flag, at) => (at % 2 === 0 ? [[flag.slice(2), flags[at + 1]]] : [])),
    );
    await expectConfirmed(world, action!, input);
    expect(await paidTo(world, world.devnet.address, "l2")).toBe("5000");
  });

  it("of an entry that only opened prints one command, for which the cap that allowed the plan has room", async () => {
    const world = await newWorld({ policy: { max_per_day: { sats: "50000" } } });
    await world.devnet.fault({ kind: "error_reply", op: "stp.splicing_in", message: "nope", code: "SAFETY_BLOCKED" });
    const input = sats(25_000, { unlock: true, fee_rate: 3 });
    const { refusals, undelivered } = await world.run("stp.enter", input);
    expect([refusals.at(-1)?.message, undelivered]).toEqual([
      expect.stringMatching(
        /nope\. Do not .* run: stp run stp.enter --asset sats --amount 25000 --fee-rate 3 --unlock$/,
      ),
      { sats: "25000" },
    ]);
    await expectConfirmed(world, "stp.enter", input);
    expect(await world.refusals("stp.lock", sats(20_000))).toEqual(["max_per_day"]);
  });

  it("of a plan that was abandoned while it waited says so", async () => {
    const world = await newWorld();
    await world.runUntil("stp.enter", sats(5_000), ({ steps }) => steps[1]?.state === "gating");
    await world.devnet.fault({ kind: "peer_offline" });
    const [waiting] = await world.engine.list();
    const { currentStatus, risk, refusals } = await world.engine.resolve(waiting!.operationId, { decision: "abandon" });
    expect([currentStatus, [...risk, ...refusals.map(({ message }) => message)].join()]).toEqual([
      "Step 2 of 2: Stopped before anything more was sent",
      expect.stringContaining("Do not prepare this again"),
    ]);
  });
});
