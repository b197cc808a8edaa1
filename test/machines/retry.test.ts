import { describe, expect, it } from "vitest";
import { unlock } from "../../machines/operations/unlock.ts";
import { CALM, type Choice } from "./choices.ts";
import { begin, step, type Walk } from "./walk.ts";
import { orderOf } from "./world.ts";

const stateOf = ({ tree }: Walk) => tree.root.value;
const lost: Choice = { ...CALM, reply: "unknown", phase: "nothing" };
const twoHoursLater = (walk: Walk) => ({ ...walk, now: walk.now + 7_200_000 });

/** An unlock whose first request was proven lost, and whose gate is about to read for the retry. */
function provenLost() {
  let walk = step(step(begin(unlock, orderOf("unlock")), lost), lost);
  for (let steps = 0; stateOf(walk) === "reconciling" && steps < 50; steps++) walk = step(walk, lost);
  return walk;
}

describe.each([
  ["straight after the proof", provenLost],
  ["after an earlier retry was left unsent", () => step(step(provenLost(), lost), { ...lost, reply: "unsent" })],
])("a retry %s", (_, gating) => {
  it("is sent when nothing has changed", () => {
    expect([stateOf(gating()), stateOf(step(gating(), lost))]).toEqual(["gating", "sending"]);
  });

  it("is not sent on a channel that has moved since the proof", () => {
    expect(stateOf(step(gating(), { ...lost, advanced: true }))).not.toBe("sending");
  });

  it("is not sent once the first request is too old", () => {
    expect(stateOf(step(twoHoursLater(gating()), lost))).not.toBe("sending");
  });
});
