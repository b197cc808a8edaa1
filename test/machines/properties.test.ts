import assert from "node:assert/strict";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { AnyStateMachine } from "xstate";
import { machines } from "../../machines/stp/index.ts";
import type { StepContext } from "../../machines/stp/operations/context.ts";
import { childMachine } from "../../src/runtime/machines.ts";
import { awaitedBy, nodesOf, treeSchema } from "../../src/runtime/tree.ts";
import { SEED } from "../support/seed.ts";
import { CALM, walks } from "./choices.ts";
import { TERMS } from "./moves.ts";
import { judgeSends } from "./oracle.ts";
import { judgeProtection, judgeRelays } from "./protection-oracle.ts";
import { tours, wander } from "./tours.ts";
import { advance, type Walk } from "./walk.ts";
import { ALARMS, judgeWatcher } from "./watch-oracle.ts";

// For a longer search: SEED=2 WALKS=2000 npx vitest run test/machines/properties
const WALKS = Number(process.env.WALKS ?? 20);
const OUTAGE = ["the wallet is down", "the L1 indexer is down", "the L2 indexer is down"];

const SENDING = ["a send", "a fault at the gate", "a resend after a refusal", "a resend after proof", "a confirmation"];
const claimProgress = (kind: string) => [`build_${kind}`, `broadcast_${kind}`, "a confirmed claim"];
const RELAYING = ["relay_penalty", "a relay after no failure", "a relay after a failure"];
const PROVING = ["a refusal that was proven", "a loss that was proven"];
const REPEATING = ["an earlier payment taken for the step", "a second payment that a person allowed"];
/** What the oracles must have judged, besides the sends of a machine that can send. */
const DUTIES: Record<string, string[]> = {
  unlock: [...PROVING, ...REPEATING],
  lock: REPEATING,
  "send-assets": REPEATING,
  "splicing-in": REPEATING,
  open: PROVING,
  "splicing-out": [...PROVING, ...REPEATING],
  enter: ["a refusal that was proven", "an earlier payment taken for the step"],
  punish: [...claimProgress("punish"), ...RELAYING],
  sweep: [...claimProgress("sweep"), "a sweep that was priced again"],
  "force-close": claimProgress("sweep"),
  "punish-drill": [...claimProgress("punish"), "broadcast_retained", "relay_penalty"],
  watch: [
    ...["a safe channel", "a channel that is not safe", "a duty to sweep", ...Object.keys(ALARMS)],
    ...["a breach found by the scan", "a breach found by the watcher", "build_punish", "broadcast_punish", ...RELAYING],
    ...["a penalty that is out", "a penalty that is not out"],
  ],
};

const childrenOf = (machine: AnyStateMachine) =>
  Object.keys(machine.implementations.actors).flatMap((src) => childMachine(machine, src) ?? []);
const canSend = (machine: AnyStateMachine): boolean =>
  "send" in machine.implementations.actors || childrenOf(machine).some(canSend);
const shapeOf = ({ tree }: Walk) => JSON.stringify(nodesOf(tree.root).map(({ machine, value }) => [machine, value]));

/** The end must be within reach even when every service is down: by a person's word, or by the deadline. */
function assertWayOut(from: Walk) {
  let walk = { ...from, now: Math.max(from.now, TERMS.deadline) };
  for (let steps = 0; !walk.tree.root.done; steps++) {
    assert(steps < 300, `no way out of ${shapeOf(from)}`);
    const abandoned = advance(walk, { ...CALM, act: "event", event: "abandon" });
    walk = abandoned.last?.taken ? abandoned : advance(walk, { ...CALM, faults: OUTAGE, reply: "unknown" });
    assert(walk.last?.taken, `${shapeOf(walk)} awaits nothing and takes no event`);
  }
}

function assertSaveable({ tree }: Walk) {
  assert.deepStrictEqual(treeSchema.parse(JSON.parse(JSON.stringify(tree))), tree);
}

function assertExplained({ tree }: Walk) {
  for (const { machine, value, context } of nodesOf(tree.root)) {
    if (value !== "needsOperator" && value !== "possibleDuplicate") continue;
    assert((context as StepContext).refusals.length > 0, `${machine} stopped for a person without saying why`);
  }
}

describe("the registry", () => {
  it("holds every machine that another invokes", () => {
    for (const child of Object.values(machines).flatMap(childrenOf)) expect(machines[child.id]).toBe(child);
  });
});

describe.each(Object.entries(machines))("%s", (id, machine) => {
  it("keeps the rules for sending and for protection, and always has a saveable state and a way on", () => {
    const [seen, shapes] = [new Set<string>(), new Set<string>()];
    function check(points: Walk[], thorough: boolean) {
      judgeSends(points, (what) => seen.add(what));
      judgeProtection(points, (what) => seen.add(what));
      judgeRelays(points, (what) => seen.add(what));
      if (id === "watch") judgeWatcher(points, (what) => seen.add(what));
      for (const point of points) {
        const { effects, timers } = awaitedBy(point.tree);
        const idle = effects.length + timers.length === 0;
        if (id === "watch") assert(!idle, "the watcher has stopped");
        assertExplained(point);
        if (shapes.has(shapeOf(point)) && !(thorough && (idle || point === points.at(-1)))) continue;
        shapes.add(shapeOf(point));
        assertSaveable(point);
        if (id !== "watch") assertWayOut(point);
      }
    }

    for (const points of tours(machine)) check(points, false);
    const property = fc.property(walks, (walk) => check(wander(machine, walk), true));
    const seed = SEED * 100 + Object.keys(machines).indexOf(id);
    fc.assert(property, { seed, numRuns: WALKS, includeErrorInReport: true });

    const expected = [...(canSend(machine) ? SENDING : []), ...(DUTIES[id] ?? [])];
    expect(expected.filter((what) => !seen.has(what))).toEqual([]);
  });
});
