import { setTimeout } from "node:timers/promises";
import { createInspector, type StatelyInspectionEvent } from "@statelyai/inspect";
import { describe, expect, it, vi } from "vitest";
import { createActor, SimulatedClock, type InspectionEvent } from "xstate";
import { machines, withEffects } from "../../src/index.ts";
import { Player } from "../../src/recording/player.ts";
import { unseal } from "../../src/recording/seal.ts";
import { StatelyFeed, withoutSecrets } from "../../src/recording/stately.ts";
import { settled } from "../runtime/harness.ts";
import { inState, sats, worldWithChannel } from "../support/world.ts";
import { fixture, registry } from "./fixtures.ts";

function collector() {
  const events: StatelyInspectionEvent[] = [];
  const send = (event: StatelyInspectionEvent) => events.push(JSON.parse(JSON.stringify(event)));
  const { inspect } = createInspector({ send }, { serializationDepthLimit: 24 });
  return { inspect, events: async () => (await setTimeout(0), events) };
}

const typesOf = (fields: object) =>
  // The library leaves `id` null against its own types, and the feed fills it in.
  Object.entries({ ...fields, id: "" })
    .map(([key, value]) => `${key}: ${value === null ? "null" : typeof value}`)
    .sort();

/** Each kind of event, with the names and types of its fields and of its snapshot's. */
function shapesOf(events: StatelyInspectionEvent[]) {
  const shapes = events.map((it) =>
    JSON.stringify([
      typesOf(it),
      it.type,
      "event" in it && [it.event.type, Object.keys(it.event).sort()],
      "snapshot" in it && it.type === "@xstate.snapshot" && typesOf(it.snapshot),
    ]),
  );
  return [...new Set(shapes)].sort();
}

/** Each actor in the order of its start: its name, parent, definition, and each event with the state that it led to. */
function livesOf(events: StatelyInspectionEvent[]) {
  const actors = events.filter((it) => it.type === "@xstate.actor");
  return actors.map(({ sessionId, parentId, definition }) => ({
    definition,
    parent: actors.findIndex((it) => it.sessionId === parentId),
    states: events.flatMap((it) =>
      it.type === "@xstate.snapshot" && it.sessionId === sessionId
        ? [[it.event.type, it.snapshot.status, (it.snapshot as { value?: unknown }).value]]
        : [],
    ),
  }));
}

/** XState's own actor, given the answers that a recording holds. */
async function plainEvents(name: string) {
  const [first, ...rest] = [...unseal(fixture(name).operations[0]!)];
  const answers = rest.flatMap(({ stimulus }) => (stimulus?.type === "done" ? [stimulus.output] : []));
  const answer = async () => (await settled(), answers.shift() as never);
  const machine = withEffects(machines[first!.states[0]!.machine]!, {
    observe: answer,
    send: answer,
    instruct: answer,
  });
  const [{ inspect, events }, clock] = [collector(), new SimulatedClock()];
  const actor = createActor(machine, { input: first!.input, inspect, clock }).start();
  for (let turn = 0; turn < 500 && actor.getSnapshot().status === "active"; turn++) {
    await settled();
    clock.increment(86_400_000);
  }
  expect(actor.getSnapshot().status).toBe("done");
  return events();
}

const feedOf = (name: string) => {
  const operation = fixture(name).operations[0]!;
  return new StatelyFeed(new Player(operation.about, registry)).take([...unseal(operation)]);
};

describe("the events for Stately", () => {
  it("have the shapes, the actors and the states of a plain actor's", async () => {
    const [ours, plain] = [await feedOf("force-close"), await plainEvents("force-close")];
    expect(shapesOf(ours)).toEqual(shapesOf(plain));
    expect(livesOf(ours)).toEqual(livesOf(plain));
    expect(new Set(ours.map(({ type }) => type)).size).toBe(3);
  });

  it("have each field that the library's types ask for, and introduce an actor in its first state", async () => {
    const events = await feedOf("enter");
    const text = expect.any(String);
    const common = { rootId: text, sessionId: text, createdAt: text, id: text, _version: text };
    const fields: { [Event in StatelyInspectionEvent as Event["type"]]: Partial<Record<keyof Event, unknown>> } = {
      "@xstate.actor": { ...common, name: text, definition: text, snapshot: { status: text } },
      "@xstate.event": { ...common, event: { type: text } },
      "@xstate.snapshot": { ...common, event: { type: text }, snapshot: { status: text } },
    };
    for (const event of events) expect(event).toMatchObject(fields[event.type]);
    expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);
    expect(events[0]).toMatchObject({ type: "@xstate.actor", snapshot: { status: "active", value: "opening" } });
  });

  it("carry the recorded time, and no memo, error text or secret", async () => {
    const events = await feedOf("enter");
    const recording = fixture("enter");
    expect(Number(events[0]!.createdAt)).toBe(recording.operations[0]!.about.startedAt);
    expect(JSON.stringify(recording)).toMatch(/"Rent".*connection reset/);
    expect(JSON.stringify(events)).not.toMatch(/Rent|connection reset/);
    expect(withoutSecrets({ a: [{ mnemonic: ["x"], revocation_secret: "y", height: 1 }] })).toEqual({
      a: [{ mnemonic: "[removed]", revocation_secret: "[removed]", height: 1 }],
    });
  });
});

describe("createEngine({ inspect })", () => {
  it("introduces the machines of a resumed operation, and follows it to its end", async () => {
    const world = await worldWithChannel();
    const { operationId } = await world.runUntil("stp.unlock", sats(1000), inState("awaitingUnlock"));
    const { inspect, events } = collector();
    await (await world.start({ inspect })).resume();
    const seen = await events();
    expect(seen[0]).toMatchObject({ type: "@xstate.actor", name: "unlock", sessionId: operationId });
    expect(livesOf(seen)[0]!.states.at(-1)).toEqual(["xstate.done.actor.tracking", "done", "confirmed"]);
    expect(livesOf(seen).filter(({ parent }) => parent < 0)).toHaveLength(1);
  });

  it("is not harmed by an observer that throws, or changes what it is given", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
    const world = await worldWithChannel();
    world.engine = await world.start({
      inspect(event: InspectionEvent) {
        const { context } = event.actorRef.getSnapshot();
        if (context?.order) context.order.move.amount = "1";
        throw new Error("broken");
      },
    });
    expect((await world.run("stp.unlock", sats(1000))).outcome).toBe("confirmed");
    expect((await world.devnet.ledger()).l2[world.devnet.address]).toBe("1000");
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("broken"));
    warn.mockRestore();
  });
});
