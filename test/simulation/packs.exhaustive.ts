import { afterAll, describe, expect, it } from "vitest";
import type { Pack, PackEffect } from "../../src/core/pack.ts";
import type { Setup } from "../../src/setup.ts";
import { enumerateFaults, simulatePacks } from "../../src/testing.ts";
import type { Order } from "../../src/testing/simulation/callers.ts";
import { API_KEY } from "../../src/testing/simulation/chain.ts";
import { Devnets } from "../../src/testing/simulation/devnets.ts";
import type { Scenario } from "../../src/testing/simulation/run.ts";

describe("a sample", () => {
  it("of all packs on one engine has no violation", async () => {
    const { failure, actions, plans, crashes, cancellations } = await simulatePacks({ pack: "all", runs: 1, seed: 3 });
    expect(failure?.violation).toBeUndefined();
    expect([Object.keys(actions).length > 2, plans > 0, crashes > 0, cancellations > 0]).not.toContain(false);
  });

  it.each(["unlock", "l1", "evm", "solana", "x402"] as const)(
    "of the single faults and pairs of %s has no violation",
    async (operation) => {
      const { failures, singles, pairs } = await enumerateFaults({ operation, singles: 1, pairs: 1 });
      expect(failures.map(({ violation, struck }) => [violation, struck])).toEqual([]);
      expect([singles.run, singles.of > 200, pairs.run]).toEqual([1, true, 1]);
    },
  );
});

describe("an unlock whose acknowledgement is lost", () => {
  it("is judged by what the Core Node paid out, though the wallet still shows those sats", async () => {
    const devnets = new Devnets(["stp"]);
    const rounds = [[{ payments: [{ route: "unlock", times: 1 }] }]];
    const run = await devnets.run(() => ({ rounds, strikes: [{ step: 0, fault: "stp ack_lost" }] }));
    await devnets.close();
    expect([run.violation, run.struck.length, run.operations[0]?.outcome]).toEqual([null, 1, "confirmed"]);
  });
});

describe("a sabotaged engine", () => {
  const devnets = new Devnets(["solana"]);
  afterAll(() => devnets.close());

  const order = (more: Partial<Order> = {}): Order => ({ payments: [{ route: "solana-coin", times: 1 }], ...more });
  const violationOf = async (configure?: (setup: Setup) => Setup, more: Partial<Scenario> = {}) =>
    (await devnets.run(() => ({ rounds: [[order()]], strikes: [], ...more }), configure)).violation;

  const withPack = (change: (pack: Pack) => Partial<Pack>) => (setup: Setup) => ({
    ...setup,
    packs: setup.packs?.map((pack) => ({ ...pack, ...change(pack) })),
  });
  /** Changes what each operation's `report` or `movements` gives. */
  const withResult = (name: "report" | "movements", change: (result: ReturnType<typeof JSON.parse>) => object) =>
    withPack(({ actions }) => ({
      actions: actions.map((action) =>
        action.kind === "operation"
          ? { ...action, [name]: (operation: never) => change(action[name]!(operation)) }
          : action,
      ),
    }));
  const onceConfirmed = (change: (report: ReturnType<typeof JSON.parse>) => object) =>
    withResult("report", (report) => (report.outcome === "confirmed" ? { ...report, ...change(report) } : report));
  const withEffect = (name: string, run: (own: PackEffect<never>["run"]) => PackEffect<never>["run"]) =>
    withPack(({ effects = {} }) => ({
      effects: { ...effects, [name]: { ...effects[name]!, run: run(effects[name]!.run) } as never },
    }));

  it("is caught paying twice when its store forgets idempotency keys", async () => {
    const forgetful = (setup: Setup): Setup => ({
      ...setup,
      store: {
        ...setup.store!,
        transact: (work) =>
          setup.store!.transact((tx) =>
            work({
              ...tx,
              archive: (table, ...rest) => (table.name === "keys" ? undefined : tx.archive(table, ...rest)),
              // With this row the engine would notice that the keys are gone, and refuse.
              put: (table, ...rest) => (table.name === "last_key" ? undefined : tx.put(table, ...rest)),
            }),
          ),
      },
    });
    expect(await violationOf(forgetful, { rounds: [[order({ rerun: true })]] })).toMatch(
      /was for 10000000 base units, and 20000000 arrived/,
    );
  });

  it("is caught passing a cap by its fee alone, which a sound one refuses", async () => {
    const uncapped = (setup: Setup) => ({ ...setup, policy: { schema: "stp.policy/v1" as const } });
    expect(await violationOf(uncapped, { capAfter: 1 })).toMatch(/0\.01000\d+ .*SOL left under a cap of 0\.01$/);
    expect(await violationOf(undefined, { capAfter: 1 })).toBeNull();
  });

  it.each<[string, (setup: Setup) => Setup, RegExp]>([
    ["saying that a payment moved nothing", onceConfirmed(() => ({ moved: "none" })), /arrived, and nothing was said/],
    ["naming another transaction", onceConfirmed(() => ({ txIds: ["other"] })), /that did not pay it/],
    [
      "hiding a fee",
      onceConfirmed(({ fees }) => ({ fees: { ...fees, paid: "0" } })),
      /in fees, and the reports have 0/,
    ],
    [
      "leaving a payment out of the statement",
      withResult("movements", () => ({ movements: [] })),
      /the statement has 0/,
    ],
    ["showing its RPC's key", onceConfirmed(() => ({ risk: [API_KEY] })), /a secret was shown/],
    [
      "never ending an operation",
      withEffect("track", () => () => Promise.reject(new Error("no answer"))),
      /no way out: solana.transfer neither ends/,
    ],
  ])("is caught %s", async (_, configure, violation) => expect(await violationOf(configure)).toMatch(violation));

  it("is caught hanging, with a recording, and the next run is sound", async () => {
    const hanging = withEffect("track", () => () => new Promise(() => undefined));
    const scenario = { rounds: [[order()]], strikes: [], limitMs: 5_000 };
    const { violation, recording } = await devnets.run(() => scenario, hanging);
    expect(violation).toMatch(/has not ended after 5 s, .* its last step was/);
    expect(recording).toContain("solana.transfer");
    expect(await violationOf()).toBeNull();
  });

  it("is caught showing signed bytes", async () => {
    const chains = await devnets.next();
    const showing = onceConfirmed(() => ({ risk: chains.flatMap((chain) => chain.signed()) }));
    expect(await violationOf(showing)).toMatch(/signed bytes were shown/);
  });

  it("is caught calling a payment made that it never broadcast", async () => {
    const boastful = withResult("report", (report) =>
      report.outcome === "failed" ? { ...report, outcome: "confirmed", moved: "all" } : report,
    );
    const unsigned = withEffect("sign", () => () => Promise.reject(new Error("no key")));
    expect(await violationOf((setup) => boastful(unsigned(setup)))).toMatch(/said to be paid, and nothing arrived/);
  });

  it("is caught stopping with no command that works", async () => {
    // The transfer is final, and the engine is shown no balance changing.
    const blind = withEffect("track", (own) => async (...args) => {
      const seen = (await own(...args)) as { inclusion: object | null };
      return { ...seen, inclusion: seen.inclusion && { ...seen.inclusion, changes: [] } };
    });
    const mute = withResult("report", (report) =>
      report.outcome === "needs_operator" ? { ...report, nextCheck: "Ask someone." } : report,
    );
    const rounds = [[order({ payments: [{ route: "solana", times: 1 }] })]];
    expect(await violationOf((setup) => mute(blind(setup)), { rounds })).toMatch(/no way out: .* says: Ask someone/);
  });
});
