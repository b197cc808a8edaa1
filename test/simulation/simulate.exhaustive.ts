import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { STEP_RULES } from "../../machines/stp/rules/steps/index.ts";
import { parseRecording } from "../../src/index.ts";
import { Overcharger } from "../../src/testing/stp/simulation/overcharger.ts";
import * as walk from "../../src/testing/stp/simulation/advice-walk.ts";
import { arbitraries, invariants, simulate, SimulatedWorld, type Ledger, type Stats } from "../../src/testing.ts";

describe("the simulation", () => {
  it("finds no violation in a seeded slice, and few operations that need a person", async () => {
    const { failure, healing, hostile, advised } = await simulate({ runs: 3, seed: 275 });
    expect(failure).toBeNull();
    expect([healing.operations > 20, hostile.operations > 10, healing.restarts > 3]).toEqual([true, true, true]);
    expect([advised.operations > 20, hostile.punished > 0]).toEqual([true, true]);
    const met = (it: Stats) => [
      it.callers,
      it.feeMoves,
      it.leakyErrors,
      it.exactFees,
      it.overcharges.flagged ?? 0,
      Object.keys(it.restores).length,
    ];
    expect(met(healing).map((times, index) => times + met(hostile)[index]!)).not.toContain(0);
    expect(healing.outcomes.needs_operator ?? 0).toBeLessThanOrEqual(healing.operations / 100);
    expect(healing.outcomes.confirmed).toBeGreaterThan(healing.operations * 0.8);
  });

  it("does not pass a run whose world could not be made", async () => {
    const create = vi.spyOn(SimulatedWorld, "create").mockRejectedValue(new Error("no world"));
    onTestFinished(() => create.mockRestore());
    await expect(simulate({ runs: 1, seed: 0, shrinkMs: 0 })).rejects.toThrow("no world");
  });

  it("gives every healing run the contract's wallet with all its evidence, and mixes the others", () => {
    const drawn = (hostile: boolean) => fc.sample(arbitraries.worldConfigs(hostile), { seed: 1, numRuns: 100 });
    expect(drawn(false).every(({ signed, dialect }) => signed && dialect === "contract")).toBe(true);
    expect(new Set(drawn(true).map(({ signed, dialect }) => `${dialect} ${signed}`)).size).toBe(6);
  });

  it("catches an engine that takes a lost reply for a lost request, and leaves a recording", async () => {
    // A walk ends with a payment, and would be the first to object to this engine.
    vi.spyOn(walk, "adviceWalker").mockReturnValue(() => Promise.resolve());
    // So would an overcharge, after which this engine would go on paying.
    vi.spyOn(Overcharger.prototype, "raiseFeeRate").mockImplementation((body) => body);
    vi.spyOn(Overcharger.prototype, "wrapCoreNode").mockImplementation((coreNode) => coreNode);
    vi.spyOn(STEP_RULES.send_assets, "matchesTx").mockReturnValue(false);
    vi.spyOn(STEP_RULES.send_assets, "needs", "get").mockReturnValue("own");
    onTestFinished(() => void vi.restoreAllMocks());
    const { failure } = await simulate({ runs: 20, seed: 0, shrinkMs: 0 });
    expect(failure?.violation).toMatch(/send_assets [\d.]+ was applied [23] times/);
    expect(JSON.stringify(parseRecording(failure!.recording))).toContain("send-assets");
  });
});

describe("each invariant", () => {
  const paid = (at: number) => ({ op: "stp.unlock", asset: "::", amount: "60", to: "shop", at, applied: true });
  const step = (state: string) => ({ action: "stp.unlock", state });
  const channel = { status: 16, height: 1, peerHeight: 1, busy: false, pointSpent: false };
  const ledger = (more: object = {}) =>
    ({
      requests: [paid(0), paid(1)],
      l1: { shop: "120" },
      l2: {},
      onL1: {},
      balanced: false,
      ...more,
    }) as unknown as Ledger;

  it("takes sats by the name that actions use, as well as by the ledger's", () => {
    const meant = { ...paid(0), asset: "sats" };
    expect([
      invariants.appliedAtMostOnce({ requests: [paid(0)] }, [meant]),
      invariants.confirmedIsTrue({ requests: [paid(0)] }, [meant]),
      invariants.appliedAtMostOnce(ledger(), [meant]),
    ]).toEqual([null, null, "stp.unlock 60 was applied 2 times, and meant 1"]);
  });

  it.each<[string, () => string | null]>([
    ["a duplicate", () => invariants.appliedAtMostOnce(ledger(), [paid(0)])],
    ["a false confirmation", () => invariants.confirmedIsTrue(ledger({ requests: [] }), [paid(0)])],
    ["an overpaid payee", () => invariants.payeeAgrees(ledger(), { to: "shop", asset: "sats", amount: "60" }, null)],
    ["lost assets", () => invariants.assetsConserved(ledger())],
    ["a busy channel", () => invariants.channelFitToUse(ledger({ channel: { ...channel, busy: true } }))],
    ["a channel behind its peer", () => invariants.channelFitToUse(ledger({ channel: { ...channel, peerHeight: 2 } }))],
    [
      "another asset",
      () => invariants.appliedAtMostOnce({ requests: [paid(0)] }, [{ ...paid(0), asset: "ordx:f:devx" }]),
    ],
    ["another payee", () => invariants.appliedAtMostOnce({ requests: [paid(0)] }, [{ ...paid(0), to: "bank" }])],
    ["a failure that moved something", () => invariants.nothingApplied(ledger())],
    ["a blocked step that was applied", () => invariants.stepsAreTrue(ledger(), [step("confirmed"), step("blocked")])],
    ["a confirmed step that was not", () => invariants.stepsAreTrue({ requests: [] }, [step("confirmed")])],
    [
      "an entry that fell short",
      () =>
        invariants.entryArrived(
          ledger(),
          ledger({ l2: { own: "49" } }),
          { to: "own", asset: "sats", amount: "60" },
          true,
        ),
    ],
    [
      "a penalty that never confirmed",
      () =>
        invariants.breachPunished({ breaches: [{ commitTxid: "c", punished: true, penaltyConfirmed: false }] }, "c"),
    ],
    ["our own revoked commitment", () => invariants.ownCommitmentNeverPunished(ledger({ onL1: { server_punish: 1 } }))],
    ["a written secret", () => invariants.noSecretWritten("a secret", ["secret"])],
  ])("objects to %s", (_what, violation) => expect(violation()).not.toBeNull());
});
