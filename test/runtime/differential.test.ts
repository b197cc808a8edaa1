import assert from "node:assert/strict";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createActor, SimulatedClock, type AnyActorRef, type AnyEventObject, type AnyStateMachine } from "xstate";
import { machines, withEffects } from "../../machines/stp/index.ts";
import { findRun } from "../../src/runtime/tables.ts";
import { Runtime } from "../../src/runtime/runtime.ts";
import { unsupportedIn } from "../../src/runtime/unsupported.ts";
import { memoryStore } from "../../src/store/memory.ts";
import { CALM, walks, type Choice } from "../machines/choices.ts";
import { inputFor } from "../machines/inputs.ts";
import { START } from "../machines/moves.ts";
import { begin, follow, type Walk } from "../machines/walk.ts";
import { SEED } from "../support/seed.ts";
import { FEATURES } from "./features.ts";
import { manualClock, manualEffect, settled, type Call } from "./harness.ts";

interface Host {
  calls: Call[];
  setTime(at: number): Promise<unknown>;
  send(event: AnyEventObject): Promise<unknown>;
  state(): Promise<{ value: unknown; context: unknown; output: unknown }>;
}

async function onRuntime(machine: AnyStateMachine, input: unknown): Promise<Host> {
  const [store, clock, calls] = [memoryStore(), manualClock(START), [] as Call[]];
  const effect = (src: string) => ({ once: src === "send", run: manualEffect(src, calls, clock) });
  const runtime = new Runtime({
    store,
    clock,
    programOf: () => ({
      machines: { [machine.id]: machine },
      effects: {
        observe: effect("observe"),
        send: effect("send"),
        instruct: effect("instruct"),
        startDueClaim: effect("startDueClaim"),
      },
    }),
    onCommit: () => Promise.resolve(),
    onStep: () => undefined,
  });
  await runtime.start({ id: "run", machine: machine.id, input, meta: null }, () => Promise.resolve(true));
  return {
    calls,
    setTime: clock.set,
    send: (event) => runtime.resume("run", event).then(settled),
    async state() {
      const { value, context, output } = (await store.transact((tx) => findRun(tx, "run")))!.tree.root;
      return { value, context, output };
    },
  };
}

/** The runtime offers an event to the deepest machine that takes it. */
function offer(actor: AnyActorRef, event: AnyEventObject): boolean {
  const snapshot = actor.getSnapshot();
  if (!snapshot.children || snapshot.status !== "active") return false;
  if (Object.values<AnyActorRef>(snapshot.children).some((child) => offer(child, event))) return true;
  return snapshot.can(event) && (actor.send(event), true);
}

function onXState(machine: AnyStateMachine, input: unknown): Host {
  const [clock, calls] = [new SimulatedClock(), [] as Call[]];
  clock.set(START);
  const provided = withEffects(machine, {
    observe: manualEffect("observe", calls, clock),
    send: manualEffect("send", calls, clock),
    instruct: manualEffect("instruct", calls, clock),
    startDueClaim: manualEffect("startDueClaim", calls, clock),
  });
  const actor = createActor(provided, { input, clock }).start();
  return {
    calls,
    setTime: (at) => (clock.set(at), settled()),
    send: (event) => (offer(actor, event), settled()),
    async state() {
      const { value, context, output } = actor.getSnapshot();
      return { value, context, output };
    },
  };
}

/** Gives a host a walk's answers and events at the walk's times. The host keeps its own timers. */
async function play(host: Host, points: Walk[]) {
  for (const { last, now } of points) {
    const stimulus = last?.stimulus;
    // Stopping just short shows a timer that fires early.
    if (stimulus?.type === "timer") await host.setTime(now - 1);
    await host.setTime(now);
    if (stimulus?.type === "done") await host.calls.at(-1)!.answer(stimulus.output);
    if (stimulus?.type === "event") await host.send(stimulus.event);
  }
  return { calls: host.calls.map(({ src, input, at }) => ({ src, input, at })), ...(await host.state()) };
}

const withoutCrash = (choice: Choice): Choice => ({
  ...choice,
  act: choice.act === "stale" ? "answer" : choice.act,
  reply: choice.reply === "interrupted" ? "unknown" : choice.reply,
});
const ending = Array<Choice>(12).fill({ ...CALM, drifts: true });

describe("with no crash, the runtime matches createActor", () => {
  it.each(Object.keys(machines))("in the calls, their times and the output of %s", async (id) => {
    const machine = machines[id]!;
    let outputs = 0;
    const property = fc.asyncProperty(walks, async ([pick, choices]) => {
      const input = inputFor(id, pick);
      const points = follow(begin(machine, input, choices[0]!.phase), [...choices.map(withoutCrash), ...ending]);
      const expected = await play(onXState(machine, input), points);
      assert.deepStrictEqual(await play(await onRuntime(machine, input), points), expected);
      assert.deepStrictEqual(expected.output, points.at(-1)!.tree.root.output);
      if (expected.output) outputs++;
    });
    await fc.assert(property, { seed: SEED, numRuns: 8, includeErrorInReport: true });
    expect(outputs > 0, "only the watcher never ends").toBe(id !== "watch");
  });

  const moves = fc.array(
    fc.oneof(
      fc.record({ event: fc.constantFrom("A", "B", "C.one") }),
      fc.record({ wait: fc.integer({ min: 1, max: 6 }) }),
      fc.record({ call: fc.nat(2), output: fc.nat(3) }),
    ),
    { minLength: 10, maxLength: 25 },
  );

  it.each(Object.entries(FEATURES))("after every stimulus to a machine with %s", async (_, machine) => {
    const results = new Set<string>();
    async function trace(host: Host, script: typeof moves extends fc.Arbitrary<infer T> ? T : never) {
      let now = START;
      const seen: unknown[] = [];
      for (const move of script) {
        if ("event" in move) await host.send({ type: move.event });
        // XState's simulated clock dates a timer that starts during a jump from the jump's end, so time goes in steps.
        else if ("wait" in move) for (let left = move.wait; left > 0; left--) await host.setTime((now += 10));
        else {
          const call = host.calls.at(-1 - move.call);
          await (move.output === 0 && call?.src === "observe"
            ? call.fail(new Error("down"))
            : call?.answer(move.output));
        }
        seen.push(await host.state());
      }
      return { seen, calls: host.calls.map(({ src, input, at }) => ({ src, input, at })) };
    }
    const property = fc.asyncProperty(moves, async (script) => {
      const expected = await trace(onXState(machine, 2), script);
      expect(await trace(await onRuntime(machine, 2), script)).toEqual(expected);
      results.add(JSON.stringify(expected));
    });
    await fc.assert(property, { seed: SEED, numRuns: 40, includeErrorInReport: true });
    expect(results.size, "the scripts lead to different results").toBeGreaterThan(10);
  });

  it("in the machines above, none of which registration would refuse", () => {
    const all = [...Object.values(machines), ...Object.values(FEATURES)];
    expect(all.flatMap((it) => unsupportedIn(it, ["observe", "send", "instruct", "startDueClaim"]))).toEqual([]);
  });
});
