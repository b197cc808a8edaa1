import { describe, expect, it } from "vitest";
import { receiptLog } from "../../src/kit/receipts.ts";
import { crashing } from "../support/crash.ts";
import { newWorld, sats, type World } from "../support/world.ts";

const QUICK = { l1BlockMs: 4_000, l2BlockMs: 1_000, policy: { timing: { request_timeout_s: 10, settle_s: 20 } } };

const opened = (world: World) => world.stranger.run("open", 100_000);
const unlocked = async (world: World) => {
  await opened(world);
  await world.stranger.run("unlock", 20_000);
};
const paidOnL2 = async (world: World) => {
  await opened(world);
  await world.devnet.fund({ layer: "satoshinet", amount: "50000" });
};

const CASES: [
  action: string,
  input: (to: string) => object,
  setUp: (world: World) => Promise<unknown>,
  sends: string[],
][] = [
  ["stp.open", () => ({ amount_sats: "50000" }), () => Promise.resolve(), ["open"]],
  ["stp.splicing_in", () => sats(5_000), opened, ["splicing_in"]],
  ["stp.splicing_out", (to) => sats(5_000, { to_l1_address: to }), opened, ["splicing_out"]],
  ["stp.unlock", (to) => sats(5_000, { to }), opened, ["unlock"]],
  ["stp.lock", () => sats(5_000), unlocked, ["lock"]],
  [
    "stp.lock_with_expand",
    () => sats(30_000),
    (world) => paidOnL2(world).then(() => world.stranger.run("unlock", 500)),
    ["lock_with_expand"],
  ],
  ["stp.close", () => ({}), unlocked, ["close"]],
  ["stp.enter", () => sats(25_000, { unlock: true }), () => Promise.resolve(), ["open", "splicing_in", "unlock"]],
  ["stp.exit", (to) => sats(15_000, { to_l1_address: to }), unlocked, ["lock", "splicing_out"]],
];

describe("a crash before or after any store write or wallet call", () => {
  it.each(CASES)("leaves %s applied exactly once", async (action, inputFor, setUp, sends) => {
    const template = await newWorld(QUICK);
    await setUp(template);
    const from = await template.devnet.snapshot();
    const input = { ...inputFor(template.devnet.newAddress("payee")), idempotency_key: "once" };
    const before = from.requests.length;
    const died: string[] = [];
    const endings = new Set<string>();

    for (let fatal = 0; ; fatal++) {
      const world = await newWorld({ ...QUICK, from: structuredClone(from) });
      const doomed = crashing(world.store, world.services, fatal);
      await world
        .start({ store: doomed.store, services: doomed.services })
        .then(async (engine) => engine.execute({ intent_id: (await engine.prepare(action, input)).intent_id }))
        .catch((error: unknown) => expect(doomed.crashed(), String(error)).toBe(true));
      if (!doomed.crashed()) break;
      died.push(doomed.points[fatal]!);

      // The agent comes back and asks for the same thing.
      const report = await world.run(action, input);
      const ledger = await world.devnet.ledger();
      const where = `crash ${fatal}, ${doomed.points[fatal]}`;
      expect(report.outcome, where).toBe("confirmed");
      expect(
        ledger.requests.slice(before).map(({ op, applied }) => [op, applied]),
        where,
      ).toEqual(sends.map((op) => [`stp.${op}`, true]));
      const receipts = await world.store.transact((tx) => tx.readLog(receiptLog));
      expect(
        receipts.filter(({ status }) => status === "executed"),
        where,
      ).toHaveLength(1);
      endings.add(JSON.stringify([ledger.l1, ledger.l2, ledger.channel?.local, ledger.balanced]));
    }

    expect(endings.size).toBe(1);
    expect(died).toEqual(
      expect.arrayContaining([
        "before write",
        "after write",
        ...sends.flatMap((op) => [`before stp.${op}`, `after stp.${op}`]),
      ]),
    );
  });
});
