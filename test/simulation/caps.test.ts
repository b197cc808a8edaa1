import { describe, expect, it } from "vitest";
import { capsHold, type Request } from "../../src/testing/stp/simulation/invariants.ts";

const HOUR_MS = 3_600_000;
const paidAt = (...hours: number[]) => ({
  requests: hours.map(
    (hour) => ({ op: "stp.unlock", asset: "sats", amount: "60", applied: true, at: hour * HOUR_MS }) as Request,
  ),
});

describe("capsHold", () => {
  it("finds a request over the cap for an operation", () => {
    expect(capsHold(paidAt(0), { asset: "sats", perOperation: "60" })).toBeNull();
    expect(capsHold(paidAt(0), { asset: "sats", perOperation: "59" })).toContain("cap of 59");
  });

  it("adds up any 24 hours", () => {
    expect(capsHold(paidAt(0, 25), { asset: "sats", perDay: "100" })).toBeNull();
    expect(capsHold(paidAt(20, 25), { asset: "sats", perDay: "100" })).toContain("120 sats moved in a day");
  });
});
