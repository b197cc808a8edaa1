import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { address } from "bitcoinjs-lib";
import { describe, expect, it, vi } from "vitest";
import type { Ledger } from "../../src/testing/stp/devnet/index.ts";
import { hasTerminal, newFolder, STP } from "../support/command.ts";

const payee = (prefix: string) => address.toBech32(new Uint8Array(20).fill(7), 0, prefix);
const UNLOCK = "run stp.unlock --asset sats --amount 1000";
const OPEN = "run stp.open --amount-sats 100000";
const unlocks = ({ requests }: Ledger) => requests.filter(({ op }) => op === "stp.unlock");

describe("the command", () => {
  it("runs the demo, whatever wallet is configured", async () => {
    const { exit, result } = await newFolder({ SAT20_CLIENT_CMD: "false" }).json("demo");
    expect([exit, unlocks(result.ledger).length, result.ledger.balanced]).toEqual([0, 3, true]);
    expect(result.evm).toMatchObject({
      operations: [{ outcome: "confirmed" }],
      chain: { received: "5000000", transactions: 1 },
      refused: expect.arrayContaining(["max_per_day", "UNEXPECTED_SPEND"]),
    });
  });

  it.each(["embedded", "served"])("takes sats there and back on the %s devnet", async (where) => {
    const folder = newFolder();
    if (where === "served") await folder.serve();
    const to = payee(where === "served" ? "tb" : "bcrt");
    expect(await folder.stp("run stp.enter --asset sats --amount 25000 --unlock")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Done: Bring 25,000 sats"),
    });
    expect(await folder.json(`run stp.exit --asset sats --amount 20000 --to-l1-address ${to}`)).toMatchObject({
      exit: 0,
      ok: true,
      tool: "stp.exit",
    });
    expect((await folder.json("devnet ledger")).result.l1[to]).toBe("20000");
    expect((await folder.json("read stp.locate")).result.assets[0]).toMatchObject({
      satoshinet: "4990",
      channel: "29990",
    });
  });

  it("sends once however often its process is killed", async () => {
    const folder = newFolder();
    const devnet = await folder.serve();
    await devnet.fault({ kind: "reply_withheld", count: 3 });
    const line = "run stp.enter --asset sats --amount 25000 --unlock --idempotency-key once";
    for (const sent of [1, 2, 3]) {
      const child = folder.start(line);
      await vi.waitFor(async () => expect((await devnet.ledger()).requests).toHaveLength(sent), {
        timeout: 30_000,
        interval: 10,
      });
      child.kill("SIGKILL");
      await once(child, "exit");
    }
    expect((await folder.json("status")).result.operations).toMatchObject([{ outcome: "pending", driven: false }]);
    // Then wherever the process happens to be, counted from its first sign of life.
    for (const ms of [0, 15, 40]) {
      const child = folder.start("resume");
      const exited = once(child, "exit");
      await Promise.race([once(child.stderr, "data").then(() => setTimeout(ms)), exited]);
      child.kill("SIGKILL");
      await exited;
    }
    expect(await folder.json(line)).toMatchObject({ exit: 0, result: { outcome: "confirmed" } });
    expect((await devnet.ledger()).requests.map(({ op }) => op)).toEqual(["stp.open", "stp.splicing_in", "stp.unlock"]);
  });

  it("admits one of several processes, also from another folder", async () => {
    const folder = newFolder();
    const devnet = await folder.serve();
    await folder.stp(OPEN);
    const prepared = await Promise.all(
      [1, 2, 3].map(() => folder.json("prepare stp.splicing_in --asset sats --amount 1000")),
    );
    await devnet.fault({ kind: "chain_stall" });
    folder.env.STP_POLICY = join(folder.cwd, "policy.json");
    folder.cwd = folder.root;
    const answers = await Promise.all(
      prepared.map(({ result }) => folder.json(`execute --intent ${result.intent_id} --no-wait`)),
    );
    expect(answers.map(({ exit }) => exit).toSorted()).toEqual([2, 2, 3]);
    await devnet.heal();
    expect(await folder.json("resume")).toMatchObject({ exit: 0, result: { operations: [{ outcome: "confirmed" }] } });
    expect((await devnet.ledger()).requests).toHaveLength(2);
  });

  it.skipIf(!hasTerminal)("lets a person, and not a pipe, resolve a lost request", async () => {
    const folder = newFolder();
    const devnet = await folder.serve("--withhold peer_state", { waive: ["peer_state"] });
    await folder.stp(OPEN);
    await devnet.fault({ kind: "request_lost" });
    const { exit, result } = await folder.json(UNLOCK);
    expect([exit, result.outcome]).toEqual([3, "needs_operator"]);
    expect((await folder.stp("resume")).stderr).toMatch(/^op_\w+: The result is unknown.*\n.*Stopped for a person/);
    const resolve = `resolve ${result.operationId} --not-applied`;
    expect(await folder.stp(resolve)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("person at a terminal"),
    });
    expect(await folder.atTerminal(resolve, ["Type yes:", "no"])).toMatchObject({ code: 1 });
    expect(await folder.atTerminal(resolve, ["Type yes:", "yes"])).toMatchObject({ code: 0 });
    expect((await folder.json(UNLOCK)).exit).toBe(0);
    expect(unlocks(await devnet.ledger())).toHaveLength(1);
  });

  it.skipIf(!fs.existsSync("/dev/full"))(
    "names a breach in any read, and punishes it though its output cannot be written",
    async () => {
      const folder = newFolder();
      const devnet = await folder.serve();
      await folder.json(OPEN);
      await folder.json(UNLOCK);
      await devnet.fault({ kind: "peer_broadcasts", height: 0 });
      expect((await folder.stp("read stp.locate")).stderr).toContain("ALARM PUNISH_REQUIRED");
      const watcher = folder.spawn("sh", ["-c", 'exec "$0" "$1" watch >/dev/full 2>&1', process.execPath, STP]);
      await vi.waitFor(
        async () => expect((await devnet.ledger()).breaches).toMatchObject([{ penaltyConfirmed: true }]),
        30_000,
      );
      expect(watcher.exitCode).toBeNull();
    },
  );

  it.skipIf(!fs.existsSync("/dev/full"))("stops before sending on a full disk or a damaged store", async () => {
    const folder = newFolder({ STP_DIR: "state" });
    const devnet = await folder.serve();
    const { result } = await folder.json("prepare stp.open --amount-sats 50000");
    const execute = `execute --intent ${result.intent_id}`;
    const state = join(folder.cwd, "state", "state.json");
    const journal = join(folder.cwd, "state", "state.journal");
    fs.rmSync(journal);
    fs.symlinkSync("/dev/full", journal);
    expect(await folder.stp(execute)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/ENOSPC.*Free some disk space/),
    });
    fs.rmSync(journal);
    fs.writeFileSync(journal, "");
    const whole = fs.readFileSync(state);
    fs.writeFileSync(state, whole.subarray(0, 100));
    expect(await folder.stp(execute)).toMatchObject({ code: 1, stderr: expect.stringContaining("damaged") });
    expect((await devnet.ledger()).requests).toEqual([]);
    fs.writeFileSync(state, whole);
    expect((await folder.stp(execute)).code).toBe(0);
  });
});
