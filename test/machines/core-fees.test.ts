import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { ChannelCheckpoint, CoreFees } from "../../machines/stp/model/evidence.ts";
import { feesBehind, feesOf, openMin, reopenMin, shiftOf } from "../../machines/stp/rules/core-fees.ts";
import { advanceCheckpoint } from "../../machines/stp/rules/checkpoint.ts";
import { SEED } from "../support/seed.ts";
import { REQUESTS, START, txid } from "./moves.ts";
import { evidenceOf, healthyWorld, POINT, sats, type World } from "./world.ts";

const fees = (commitment: number, reserve: number, rest: Partial<CoreFees> = {}): CoreFees => ({
  open: "10000",
  commitment: String(commitment),
  reserve: String(reserve),
  splicingOut: "2000",
  ...rest,
});
const SDK_DEFAULTS = fees(10_000, 0);
const OFFER = fees(30_000, 4000, { open: "7000", splicingOut: "500" });
/** Half of the offer's commitment fee, less its reserve. */
const OFFER_SHIFT = "11000";

function worldWith(edit: (world: World) => unknown = () => undefined) {
  const world = healthyWorld(REQUESTS.unlock, START);
  edit(world);
  return world;
}
const unpaid = (remote: number) => ({ ...worldWith().channel, remote: sats(remote) });
const paid = (remote: number) => ({ ...unpaid(remote), lastPaymentId: txid("payment") });

describe("the least amount for a channel", () => {
  it("leaves 20,000 sats to spend after the commitment fee, and after the opening fee for a new one", () => {
    expect([openMin(SDK_DEFAULTS), reopenMin(SDK_DEFAULTS)]).toEqual(["40000", "30000"]);
    expect([openMin(OFFER), reopenMin(OFFER)]).toEqual(["57000", "50000"]);
  });
});

describe("what the Core Node's commitment shifts to its side", () => {
  it.each([
    [10_000, 0, "5000"],
    [10_001, 0, "5000"],
    [10_000, 8000, "-3000"],
  ])("is half of a commitment fee of %i, rounded down, less a reserve of %i", (commitment, reserve, shift) => {
    expect(shiftOf(fees(commitment, reserve))).toBe(shift);
  });
});

describe("the fees behind a shift", () => {
  it("are the offer's where it explains the shift", () => {
    expect(feesBehind(OFFER_SHIFT, paid(123), OFFER)).toEqual(OFFER);
    expect(feesBehind(OFFER_SHIFT, unpaid(4000), OFFER)).toEqual(OFFER);
  });

  it("follow the channel's own reserve where the offer has the same shift and another reserve", () => {
    expect(feesBehind(OFFER_SHIFT, unpaid(1000), OFFER)).toEqual({ ...OFFER, commitment: "24000", reserve: "1000" });
  });

  it("are found exactly, with no offer, before the first payment", () => {
    const property = fc.property(fc.nat(50_000), fc.nat(200_000), (half, reserve) => {
      expect(feesBehind(String(half - reserve), unpaid(reserve))).toEqual(fees(2 * half, reserve));
    });
    fc.assert(property, { seed: SEED, examples: [[50_000, 1]] });
  });

  it("take the least reserve that fits once a payment has hidden it", () => {
    expect(feesBehind("7000", paid(90_000))).toEqual(fees(14_000, 0));
    expect(feesBehind("-3000", paid(90_000))).toEqual(fees(0, 3000));
  });

  it("do not take a balance for a reserve if the commitment fee would then pass 100,000 sats", () => {
    expect(feesBehind("5000", unpaid(45_000))).toEqual(fees(100_000, 45_000));
    expect(feesBehind("5000", unpaid(45_001))).toEqual(SDK_DEFAULTS);
  });

  it("always give that shift again, and are never negative", () => {
    const shifts = fc.integer({ min: -100_000, max: 100_000 });
    const property = fc.property(shifts, fc.nat(200_000), fc.constantFrom(paid, unpaid), (shift, remote, channel) => {
      const { commitment, reserve } = feesBehind(String(shift), channel(remote), OFFER);
      expect(Number(commitment) / 2 - Number(reserve)).toBe(shift);
      expect(Math.min(Number(commitment), Number(reserve))).toBeGreaterThanOrEqual(0);
    });
    fc.assert(property, { seed: SEED });
  });
});

describe("the fees that a plan counts with", () => {
  const KNOWN = fees(20_000, 500);

  it.each([
    ["an open channel's own, whatever is offered today", true, KNOWN, OFFER, KNOWN],
    ["the offer for a channel that has not shown its own", true, undefined, OFFER, OFFER],
    ["the offer for the next channel", false, KNOWN, OFFER, OFFER],
    ["the last channel's when nothing is offered", false, KNOWN, undefined, KNOWN],
    ["the SDK's defaults when nothing can be read", true, undefined, undefined, SDK_DEFAULTS],
  ])("are %s", (_, hasChannel, known, offer, expected) => {
    const world = worldWith((it) => ((it.hasChannel = hasChannel), (it.memory.channel!.fees = known)));
    expect(feesOf({ ...evidenceOf(world), offer })).toEqual(expected);
  });
});

describe("the fees in a channel's marks", () => {
  const OLD: ChannelCheckpoint = { ...worldWith().memory.channel!, fees: fees(20_000, 500) };
  const NEW_POINT = `${txid("new point")}:0`;

  /** The marks after a read of a channel that was opened on the offer's terms. */
  function marksAfter(checkpoint: ChannelCheckpoint | null, edit?: (world: World) => unknown) {
    const world = worldWith((it) => ((it.channel.remote = sats(4000)), (it.safety.shift = OFFER_SHIFT), edit?.(it)));
    return advanceCheckpoint(checkpoint, { ...evidenceOf(world), offer: OFFER });
  }
  function pay({ channel, safety }: World) {
    channel.height = safety.height += 1;
    safety.remoteCommitment = "later";
  }
  function movePoint(world: World, spendsChannel: boolean) {
    pay(world);
    world.channel.point = world.safety.point = NEW_POINT;
    Object.assign(world.l1, { spent: [POINT], pointTx: { confirmations: 1, spendsChannel } });
  }

  it("are read from the first commitments, also for marks that were saved without any", () => {
    expect(marksAfter(null)?.fees).toEqual(OFFER);
    expect(marksAfter(worldWith().memory.channel)?.fees).toEqual(OFFER);
  });

  it("are kept through a payment and a splice, whatever the later commitments show", () => {
    expect(marksAfter(OLD, pay)).toMatchObject({ height: OLD.height + 1, fees: OLD.fees });
    expect(marksAfter(OLD, (it) => movePoint(it, true))).toMatchObject({
      generation: 0,
      point: NEW_POINT,
      fees: OLD.fees,
    });
  });

  it("are read afresh for a new life", () => {
    expect(marksAfter(OLD, (it) => movePoint(it, false))).toMatchObject({ generation: 1, fees: OFFER });
  });

  it("are the offer's, for a wallet that shows no commitments, if the channel still has just that reserve", () => {
    expect(marksAfter(null, ({ safety }) => delete safety.shift)?.fees).toEqual(OFFER);
  });

  it.each<[string, (world: World) => unknown]>([
    ["commitments that failed their audit", ({ safety }) => (safety.audit.outputs = { status: "failed", detail: "" })],
    ["two reads that disagree", ({ safety }) => (safety.height += 1)],
    ["another channel point that L1 does not show", (it) => (movePoint(it, true), (it.l1.pointTx = null))],
    ["an offer with another reserve", (it) => (delete it.safety.shift, (it.channel.remote = sats(4001)))],
    ["an offer, after a payment", (it) => (delete it.safety.shift, (it.channel.lastPaymentId = txid("payment")))],
  ])("are not taken from %s", (_, edit) => {
    expect(marksAfter(worldWith().memory.channel, edit)).toEqual(worldWith().memory.channel);
  });
});
