import { describe, expect, it } from "vitest";
import type { Order } from "../../machines/model/move.ts";
import { gate, type GateOutput } from "../../machines/steps/gate.ts";
import { CALM, type Choice } from "./choices.ts";
import { FAULTS } from "./faults.ts";
import { spyOn } from "./spy.ts";
import { begin, step } from "./walk.ts";
import { CHANNEL, KINDS, moveOf, orderOf } from "./world.ts";

/** One read by the gate: the guard that stopped the move, if any, and where the gate went. */
function check(order: Order, choice: Partial<Choice> = {}, begun = false) {
  const held: string[] = [];
  const machine = spyOn(gate, (_machine, guard, holds) => holds && held.push(guard));
  const { root } = step(begin(machine, { order, begun }), { ...CALM, ...choice }).tree;
  return { guard: held[0] ?? null, state: root.value, pass: !!(root.output as GateOutput | undefined)?.pass };
}

const PASSED = { guard: null, state: "passed", pass: true };
const withFault = (name: string) => ({ faults: [FAULTS.findIndex((it) => it.name === name)] });

describe("the gate", () => {
  it.each(KINDS)("passes %s in a healthy world, and for a wallet that tells little", (kind) => {
    expect(check(orderOf(kind))).toEqual(PASSED);
    expect(check(orderOf(kind), { withheld: true })).toEqual(PASSED);
  });

  it.each(FAULTS)("blocks by $guard when $name, whatever is waived", ({ name, guard, spares }) => {
    for (const kind of KINDS) {
      for (const withheld of [false, true]) {
        const expected = spares.includes(kind) ? PASSED : { guard, pass: false };
        expect(check(orderOf(kind), { ...withFault(name), withheld }), kind).toMatchObject(expected);
      }
    }
  });

  it("blocks by needsInscriptions when the asset is not sats", () => {
    const move = { ...moveOf("splicing_in"), asset: "brc20:f:devb" };
    expect(check({ ...orderOf(move.kind), move })).toMatchObject({ guard: "needsInscriptions", state: "refused" });
  });

  it("has no guard that these cases leave out", () => {
    const tested = new Set([...FAULTS.map(({ guard }) => guard), "needsInscriptions", "mayClear"]);
    expect(new Set(Object.keys(gate.implementations.guards))).toEqual(tested);
  });

  it("refuses to pay the channel's own address", () => {
    const move = { ...moveOf("splicing_out"), to: CHANNEL };
    expect(check({ ...orderOf(move.kind), move }).state).toBe("refused");
  });

  it.each([
    ["the balance is pending on L2", "waiting", "waiting"],
    ["the Core Node is offline", "refused", "waiting"],
    ["the height has fallen", "refused", "refused"],
  ])("when %s, leaves a new plan %s and a begun one %s", (name, fresh, begun) => {
    expect(check(orderOf("unlock"), withFault(name), false).state).toBe(fresh);
    expect(check(orderOf("unlock"), withFault(name), true).state).toBe(begun);
  });
});
