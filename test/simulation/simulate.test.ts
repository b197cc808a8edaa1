import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MOVES } from "../../machines/rules/moves/index.ts";
import { parseRecording } from "../../src/index.ts";
import { invariants, simulate, type Ledger } from "../../src/testing.ts";

describe("the simulation", () => {
  it("finds no violation in a seeded slice, and few operations that need a person", async () => {
    const { failure, healing, hostile } = await simulate({ runs: 8, seed: 0 });
    expect(failure).toBeNull();
    expect([healing.operations > 50, hostile.operations > 10, healing.restarts > 5]).toEqual([true, true, true]);
    expect(healing.outcomes.needs_operator ?? 0).toBeLessThanOrEqual(healing.operations / 100);
    expect(healing.outcomes.confirmed).toBeGreaterThan(healing.operations * 0.9);
  });

  it("reports a crash while a person's decision is saved as a crash, and takes the decision again", async () => {
    expect((await simulate({ runs: 1, seed: 1513, shrinkMs: 0 })).failure).toBeNull();
  });

  it("does not retry early when the clock jumps while a request is delayed", async () => {
    expect((await simulate({ runs: 1, seed: 3782, shrinkMs: 0 })).failure).toBeNull();
  });

  it("catches an engine that takes a lost reply for a lost request, and leaves a recording", async () => {
    vi.spyOn(MOVES.send_assets, "hasEffect").mockReturnValue(false);
    vi.spyOn(MOVES.send_assets, "needs", "get").mockReturnValue("own");
    onTestFinished(() => void vi.restoreAllMocks());
    const { failure } = await simulate({ runs: 20, seed: 0, shrinkMs: 0 });
    expect(failure?.violation).toMatch(/send_assets \d+ was applied [23] times/);
    expect(JSON.stringify(parseRecording(failure!.recording))).toContain("send-assets");
  });
});

describe("each invariant", () => {
  const paid = (at: number) => ({ op: "stp.unlock", asset: "::", amount: "60", to: "shop", at, applied: true });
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

  it.each<[string, () => string | null]>([
    ["a duplicate", () => invariants.appliedAtMostOnce(ledger(), [paid(0)])],
    ["a false confirmation", () => invariants.confirmedIsTrue(ledger({ requests: [] }), [paid(0)])],
    ["an overpaid payee", () => invariants.payeeAgrees(ledger(), { to: "shop", asset: "sats", amount: "60" }, null)],
    ["lost assets", () => invariants.assetsConserved(ledger())],
    ["a busy channel", () => invariants.channelFitToUse(ledger({ channel: { ...channel, busy: true } }))],
    ["a channel behind its peer", () => invariants.channelFitToUse(ledger({ channel: { ...channel, peerHeight: 2 } }))],
    ["a broken cap", () => invariants.capsHold(ledger(), 100n, () => true)],
    ["an unpunished breach", () => invariants.breachPunished(ledger(), ledger())],
    ["our own revoked commitment", () => invariants.ownCommitmentNeverPunished(ledger({ onL1: { server_punish: 1 } }))],
    ["a written secret", () => invariants.noSecretWritten(["a secret"], "secret")],
  ])("objects to %s", (_what, finding) => expect(finding()).not.toBeNull());
});
