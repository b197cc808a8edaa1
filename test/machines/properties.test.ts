import assert from "node:assert/strict";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { AnyStateMachine, AnyStateNode } from "xstate";
import { machines } from "../../machines/index.ts";
import { activeStates, awaitedBy, childMachine, nodesOf, treeSchema } from "../../src/runtime/tree.ts";
import { CALM, walks } from "./choices.ts";
import { FAULTS } from "./faults.ts";
import { inputFor } from "./inputs.ts";
import { judge, type Tally } from "./oracle.ts";
import { spyOn } from "./spy.ts";
import { begin, follow, step, type Walk } from "./walk.ts";
import { TERMS } from "./world.ts";

// For a longer search: SEED=2 WALKS=2000 npx vitest run test/machines/properties
const [SEED, BATCH, BATCHES_MAX] = [Number(process.env.SEED ?? 1), Number(process.env.WALKS ?? 100), 20];
const OUTAGE = FAULTS.flatMap(({ name }, index) => (name.endsWith("is down") ? [index] : []));

const statesIn = (state: AnyStateNode): AnyStateNode[] => [state, ...Object.values(state.states).flatMap(statesIn)];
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
    const abandoned = step(walk, { ...CALM, act: "event", event: "abandon" });
    walk = abandoned.last?.taken ? abandoned : step(walk, { ...CALM, faults: OUTAGE, reply: "unknown" });
    assert(walk.last?.taken, `${shapeOf(walk)} awaits nothing and takes no event`);
  }
}

function assertSaveable({ tree }: Walk) {
  assert.deepStrictEqual(treeSchema.parse(JSON.parse(JSON.stringify(tree))), tree);
}

describe("the registry", () => {
  it("holds every machine that another invokes", () => {
    for (const child of Object.values(machines).flatMap(childrenOf)) expect(machines[child.id]).toBe(child);
  });
});

describe.each(Object.values(machines).map((machine) => [machine.id, machine] as const))("%s", (id, original) => {
  it("sends only on a fresh pass, never twice without proof, and always has a saveable state and a way out", () => {
    const tally: Tally = {
      sends: 0,
      resendsAfterRefusal: 0,
      resendsAfterProof: 0,
      stoppedByFault: 0,
      confirmations: 0,
    };
    const [rested, tried, escaped] = [new Set<string>(), new Set<string>(), new Set<string>()];
    let guardsTried = 0;
    const machine = spyOn(original, (machineId, guard) => {
      assert(++guardsTried < 100_000, "an endless loop of eventless transitions");
      if (machineId === id) tried.add(guard);
    });

    const property = fc.property(walks, ([pick, choices]) => {
      guardsTried = 0;
      const points = follow(begin(machine, inputFor(id, pick), choices[0]!.phase), choices);
      judge(points, tally);
      for (const point of points) {
        assertSaveable(point);
        for (const state of activeStates(machine.root, point.tree.root.value)) rested.add(state.id);
        const { effects, timers } = awaitedBy(point.tree);
        const idle = effects.length + timers.length === 0;
        if (idle || !escaped.has(shapeOf(point))) assertWayOut(point);
        escaped.add(shapeOf(point));
      }
      assertWayOut(points.at(-1)!);
    });

    const unreached = () => [
      ...statesIn(machine.root)
        .filter(
          (state) => !rested.has(state.id) && !state.always?.every(({ guard }) => !guard || tried.has(String(guard))),
        )
        .map((state) => state.id),
      ...Object.entries(tally).flatMap(([what, count]) => (canSend(original) && count === 0 ? [what] : [])),
    ];
    // Going on until everything is reached keeps the test from hanging on the luck of one seed.
    for (let batch = 0; batch < BATCHES_MAX && (batch === 0 || unreached().length > 0); batch++) {
      fc.assert(property, { seed: SEED * BATCHES_MAX + batch, numRuns: BATCH, includeErrorInReport: true });
    }
    expect(unreached()).toEqual([]);
  });
});
