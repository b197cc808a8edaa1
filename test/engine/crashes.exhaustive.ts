import { describe, expect, it } from "vitest";
import type { Fault } from "../../src/testing/stp/devnet/index.ts";
import { machines } from "../../src/index.ts";
import { receiptLog } from "../../src/core/receipts.ts";
import { findRun, recordingOf } from "../../src/runtime/tables.ts";
import { crashing } from "../support/crash.ts";
import { volatileStore } from "../support/volatile-store.ts";
import { BRC20, HOUR, newWorld, sats, type World } from "../support/world.ts";

const QUICK = {
  l1BlockMs: 4_000,
  l2BlockMs: 1_000,
  csvDelay: 8,
  policy: { csv_delay: { min: 1 }, timing: { request_timeout_s: 10, settle_s: 20 } },
};

type SetUp = (world: World) => Promise<unknown>;
const fault =
  (it: Fault): SetUp =>
  (world) =>
    world.devnet.fault(it).then(() => world.devnet.mine(1));
const does =
  (op: string, amount = 0, fields = {}): SetUp =>
  (world) =>
    world.stranger.run(op, amount, fields);
const opened = does("open", 100_000);
const unlocked = [opened, does("unlock", 20_000)];
const paidOnL2: SetUp = ({ devnet }) => devnet.fund({ layer: "satoshinet", amount: "50000" });
const paidToChannel: SetUp = ({ devnet }) =>
  devnet.fund({ layer: "btc_l1", amount: "7000", address: devnet.channelAddress });
const unwatched = fault({ kind: "monitor_stopped" });

/** `sends` are what the wallet must carry out, each once. The calls of a drill or a claim may be repeated. */
const CASES: [action: string, input: (to: string) => object, setUp: SetUp[], sends: string[]][] = [
  ["stp.open", () => ({ amount_sats: "50000" }), [], ["open"]],
  ["stp.splicing_in", () => ({ asset: BRC20, amount: "5" }), [opened], ["splicing_in"]],
  ["stp.splicing_out", (to) => sats(5_000, { to_l1_address: to }), [opened], ["splicing_out"]],
  ["stp.unlock", (to) => sats(5_000, { to }), [opened], ["unlock"]],
  ["stp.lock", () => sats(5_000), unlocked, ["lock"]],
  ["stp.lock_with_expand", () => sats(30_000), [opened, paidOnL2, does("unlock", 500)], ["lock_with_expand"]],
  ["stp.close", () => ({}), unlocked, ["close"]],
  [
    "stp.close",
    () => ({ mode: "force" }),
    [opened, fault({ kind: "peer_offline" }), unwatched],
    ["close", "sweep_build"],
  ],
  ["stp.sweep", () => ({}), [opened, unwatched, does("close", 0, { mode: "force" })], ["sweep_build"]],
  [
    "stp.punish",
    () => ({}),
    [...unlocked, does("lock", 500), fault({ kind: "peer_broadcasts", height: 1 }), fault({ kind: "peer_offline" })],
    ["punish_broadcast"],
  ],
  ["stp.punish_drill", () => ({}), unlocked, ["unlock", "punish_broadcast"]],
  ["stp.expand", () => ({ asset: "sats" }), [opened, paidToChannel], ["expand"]],
  ["stp.reopen", () => ({}), [opened, does("close")], ["reopen"]],
  ["stp.restore", () => ({}), [opened, fault({ kind: "wallet_state_lost" })], ["restore"]],
  ["stp.clean_channel", () => ({}), [opened, does("close")], ["clean_channel"]],
  ["stp.recover", () => ({}), [opened, fault({ kind: "channel_forgotten" }), paidToChannel], ["rebuild", "expand_all"]],
  ["stp.deploy_runes", () => ({ asset: "runes:f:A•FRESH•NEW•RUNE", max_supply: "21" }), [], ["deploy_runes"]],
  ["wallet.send_assets", (to) => sats(5_000, { layer: "btc_l1", to }), [], ["send_assets"]],
  ["stp.enter", () => sats(25_000, { unlock: true }), [], ["open", "splicing_in", "unlock"]],
  ["stp.exit", (to) => sats(15_000, { to_l1_address: to }), unlocked, ["lock", "splicing_out"]],
];
const REPEATABLE = /sweep_build|punish_broadcast|test_/;

describe("a crash or a power cut at any store write or send", () => {
  const reached = new Set<string>();

  it.each(CASES)("leaves %s applied exactly once (%#)", async (action, inputFor, setUp, sends) => {
    const template = await newWorld(QUICK);
    for (const step of setUp) await step(template);
    const from = await template.devnet.snapshot();
    const input = { ...inputFor(template.devnet.newAddress("payee")), idempotency_key: "once" };
    const died: string[] = [];
    const endings = new Set<string>();
    let lost = 0;

    // Each point is a power cut and, where that lost a commit, then a crash that keeps it.
    for (let [fatal, isCut] = [0, true]; ;) {
      const store = volatileStore();
      const world = await newWorld({ ...QUICK, from: structuredClone(from), ...(isCut && { store }) });
      const doomed = crashing(world.store, world.services, fatal);
      await world
        .start({ store: doomed.store, services: doomed.services })
        .then(async (engine) => engine.execute({ intent_id: (await engine.prepare(action, input)).intent_id }))
        .catch((error: unknown) => expect(doomed.crashed(), String(error)).toBe(true));
      if (!doomed.crashed()) break;
      died.push(doomed.points[fatal]!);

      // The agent comes back and asks for the same thing.
      const report = await world.run(action, input);
      const where = `${isCut ? "power cut" : "crash"} ${fatal}, ${doomed.points[fatal]}`;
      expect([report.outcome, report.refusals], where).toEqual(["confirmed", []]);
      await world.devnet.advance(HOUR);
      const ledger = await world.devnet.ledger();
      const requests = ledger.requests
        .slice(from.requests.length)
        .filter(({ op, applied }) => !op.includes("test_") && (applied || !REPEATABLE.test(op)));
      expect(
        requests.map(({ op, applied }) => [op.split(".")[1], applied]),
        where,
      ).toEqual(sends.map((op) => [op, true]));
      await world.store.transact(async (tx) => {
        expect(
          (await tx.readLog(receiptLog)).filter(({ status }) => status === "executed"),
          where,
        ).toHaveLength(1);
        expect((await findRun(tx, report.operationId))?.tree.root.done).toBe(true);
        for (const { states } of await tx.readLog(recordingOf(report.operationId)))
          for (const { machine } of states) reached.add(machine);
      });
      endings.add(
        JSON.stringify([Object.entries(ledger.l1).sort(), ledger.l2, ledger.channel?.local, ledger.balanced]),
      );
      lost += store.lost();
      isCut = store.lost() === 0;
      if (isCut) fatal++;
    }

    expect(lost).toBeGreaterThan(0);
    expect(endings.size).toBe(1);
    expect(died.filter((point) => point !== "after write").length).toBeGreaterThanOrEqual(2 * sends.length);
  });

  it("has been tried on every machine but the watcher, which keeps nothing", () => {
    expect([...reached, "watch"].sort()).toEqual(Object.keys(machines).sort());
  });
});
