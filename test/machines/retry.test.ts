import { describe, expect, it } from "vitest";
import { unlock } from "../../machines/operations/unlock.ts";
import type { OperationContext } from "../../machines/operations/context.ts";
import { orderOf } from "./moves.ts";
import { HOURS, LOST, lostIn, meet, PASS, perform, PROVEN_LOST, reply, say, see, type Script } from "./script.ts";
import { begin, stateOf, type Walk } from "./walk.ts";
import { LIMITS } from "./world.ts";

const after = (walk: Walk, script: Script) => perform(walk, script).at(-1)!;

describe.each([
  ["straight after the proof", PROVEN_LOST, "gating"],
  ["after an earlier retry was left unsent", [...PROVEN_LOST, PASS, reply("unsent")], "pausing"],
])("a retry %s", (_, script, state) => {
  const due = () => after(begin(unlock, orderOf("unlock")), script);

  it("is sent when nothing has changed", () => {
    expect([stateOf(due()), stateOf(after(due(), [PASS]))]).toEqual([state, "sending"]);
  });

  it("is not sent on a channel that has moved since the proof", () => {
    expect(stateOf(after(due(), [{ advanced: true }]))).toBe("reconciling");
  });

  it("is not sent once the first request is too old", () => {
    expect(stateOf(after({ ...due(), now: due().now + HOURS }, [PASS]))).toBe("reconciling");
  });
});

describe("a request that leaves no trace", () => {
  it.each([
    ["mainnet", "failed", "NOT_APPLIED"],
    ["a wallet that asks its user", "needsOperator", "AUTH_REQUIRED"],
  ] as const)("with %s, ends in %s with %s", (setting, state, rule) => {
    const end = after(begin(unlock, orderOf("unlock")), lostIn(setting));
    const { attempts, refusals } = end.tree.root.context as OperationContext;
    expect([stateOf(end), attempts, refusals[0]?.rule]).toEqual([state, 1, rule]);
  });
});

describe("a transaction that only the review of a refused decision saw", () => {
  it("is followed through its eviction, and not sent again", () => {
    const script = [...LOST, say("not_applied"), see("in the mempool"), see("nothing", { during: "reconciling" })];
    expect(stateOf(after(begin(unlock, orderOf("unlock")), script))).toBe("following");
  });
});

describe("an outage between two refused decisions", () => {
  it("does not count towards the proof", () => {
    const refused = [say("not_applied"), see("nothing")];
    const outage = see("nothing", { ...meet("the L1 indexer is down"), times: 5 });
    const blind = after(begin(unlock, orderOf("unlock")), [...LOST, ...refused, outage]);
    const proven = after(blind, [...refused, see("nothing", { during: "reconciling" })]);
    expect(stateOf(proven)).toBe("gating");
    expect(proven.now - blind.now).toBeGreaterThanOrEqual(LIMITS.settleMs);
  });
});
