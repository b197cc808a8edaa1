import { describe, expect, it } from "vitest";
import { unlock } from "../../machines/operations/unlock.ts";
import { orderOf } from "./moves.ts";
import { HOURS, LOST, PASS, perform, PROVEN_LOST, reply, say, see, type Script } from "./script.ts";
import { begin, stateOf, type Walk } from "./walk.ts";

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

describe("a transaction that only the review of a refused decision saw", () => {
  it("is followed through its eviction, and not sent again", () => {
    const script = [...LOST, say("not_applied"), see("in the mempool"), see("nothing", { during: "reconciling" })];
    expect(stateOf(after(begin(unlock, orderOf("unlock")), script))).toBe("following");
  });
});
