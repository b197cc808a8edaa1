import { describe, expect, it } from "vitest";
import type { AnyStateMachine } from "xstate";
import { machines, STEP_MACHINES } from "../../machines/stp/index.ts";
import type { GateOutput } from "../../machines/stp/phases/gate.ts";
import { CHECKS, placeAfter } from "./checks.ts";
import { FAULTS, type Fault } from "./faults.ts";
import { machineOf, not, orderOf, reachesCoreNode, repeatable, REQUEST_NAMES, REQUESTS } from "./moves.ts";
import { meet, perform } from "./script.ts";
import { guardsOf, partsOf } from "./spy.ts";
import { begin } from "./walk.ts";

const each = (machine: string, guards: string[], reason: string) =>
  guards.map((guard): [string, string] => [`${machine}.${guard}`, reason]);
const eachClaim = (guards: string[], reason: string) => ["punish", "sweep"].flatMap((id) => each(id, guards, reason));

/** Guards whose loss lets nothing unsafe happen by itself. Each still has a check, which sees the wrong state. */
const SECOND_LINE = new Map([
  ...each("gate", ["mayClear"], "it chooses between waiting and refusing, and neither sends"),
  ...each(
    "unknown-result",
    ["severalCandidates", "wrongEffect", "reservationFailed"],
    "the catch-all asks a person once the wait has run out",
  ),
  ...each("unknown-result", ["noTrace"], "stillSettling counts only the time with no trace"),
  ...each("unknown-result", ["mayYetShow"], "it only bounds a wait"),
  ...each("unknown-result", ["walletAsking"], "stillSettling counts no time before the question expires"),
  ...each("tracking", ["justRead"], "it only saves a read"),
  ...each("tracking", ["wrongEffect", "reservationFailed"], "noTrace hands the request to unknown-result"),
  ...each(
    "tracking",
    ["noTrace", "transactionReplaced", "balanceWrong", "amountUnseen", "walletLeftBehind"],
    "the milestone is not reached, and pastDeadline ends the wait",
  ),
  ...each("tracking", ["pastDeadline"], "it only bounds a wait"),
  ...each("unlock", ["accepted", "applied"], "tracking takes nobody's word"),
  ...each("unlock", ["worthAnotherTry"], "it only bounds requests that never left"),
  ...each("unlock", ["refusedForGood"], "the request is proven to have done nothing, and mayRetry bounds the rest"),
  ...each("unlock", ["unbacked"], "unknown-result stops at the same anomalies"),
  ...each("unlock", ["abandonUnsent"], "nothing has been sent"),
  ...each("unlock", ["mayBePaidAlready"], "the gate has refused, and neither branch sends"),
  ...each("sweep", ["underpriced"], "either sweep pays our own address"),
  ...eachClaim(["takenByAnother", "commitmentNeverShown"], "notYetPossible keeps it waiting"),
  ...eachClaim(["nobodyCan", "leftToWallet"], "the dry run fails in such a wallet"),
  ...eachClaim(["mayPass"], "it chooses between asking again and asking a person, and neither broadcasts"),
  ...eachClaim(["transactionNamed"], "it only starts a read"),
  ...each(
    "watch",
    ["theirCommitmentOnChain", "evidenceContradicts", "noChannel", "fundingUnconfirmed", "peerOffline"],
    "the catch-all is READY_DEGRADED",
  ),
]);

/** Not safety guards: they only find the state for the plan's next step, which passes its own gate. */
const ROUTING = Object.entries({
  enter: ["Open", "Reopen", "Expand", "ExpandAll", "SplicingIn", "Unlock"],
  exit: ["Unlock", "Lock", "LockWithExpand"],
  recover: ["Restore", "CleanChannel", "Rebuild", "Reopen", "Open", "ExpandAll"],
}).flatMap(([machine, kinds]) => kinds.map((kind) => `${machine}.nextStepIs${kind}`));

/** These make no transaction of their own, so there is none that a person could name as applied. */
const NOTHING_TO_NAME = ["rebuild", "restore", "clean-channel", "expand", "expand-all"];

/** No refusal of these can be the Core Node's, so none is proven by waiting. */
const WITHOUT_CORE_NODE = Object.values(REQUESTS).filter(not(reachesCoreNode)).map(machineOf);

const NEVER_REPEATED = Object.values(REQUESTS).filter(not(repeatable)).map(machineOf);

const forcing = (machine: AnyStateMachine, guard: string, value: boolean) =>
  machine.provide({ guards: { [guard]: () => value } });

const guardsUsedBy = (machine: AnyStateMachine) => [
  ...new Set([...partsOf(machine).transitions.values()].flatMap(({ guard }) => (guard ? String(guard) : []))),
];

const isOperation = (machine: AnyStateMachine) => "send" in machine.implementations.actors;

/** The steps that a fault must stop, and that this gate gives a pass all the same. */
const letThrough = (gate: AnyStateMachine, { name, stops }: Fault) =>
  REQUEST_NAMES.filter((it) => stops(REQUESTS[it])).filter((it) => {
    const { root } = perform(begin(gate, { stepInput: orderOf(it), begun: false }), [meet(name)]).at(-1)!.tree;
    return (root.output as GateOutput | undefined)?.pass;
  });

const GATE_GUARDS = [...new Set(FAULTS.map(({ guard }) => guard))];

describe("with one guard forced", () => {
  // gate.test.ts holds the real gate to the same faults.
  it.each(GATE_GUARDS)("the gate without %s and nothingBlocks passes a step that it must stop", (guard) => {
    const unnamed = forcing(machines.gate!, guard, false);
    const mutant = forcing(unnamed, "nothingBlocks", true);
    const fault = FAULTS.find((it) => it.guard === guard && letThrough(mutant, it).length > 0);
    expect(fault, "no fault depends on this guard alone").toBeDefined();
    expect(letThrough(machines.gate!, fault!), fault!.name).toEqual([]);
    expect(letThrough(unnamed, fault!), `${fault!.name}, with nothingBlocks alone`).toEqual([]);
  });

  for (const check of CHECKS) {
    const { machine, name, guard, forced, ends, mutantEnds } = check;
    const reason = SECOND_LINE.get(`${machine}.${guard}`);
    it(`"${machine} ${name}" fails when ${guard} is ${forced}${reason ? `, although ${reason}` : ""}`, () => {
      expect(placeAfter(machines[machine]!, check)).toBe(ends);
      expect(placeAfter(forcing(machines[machine]!, guard, forced), check)).toBe(mutantEnds);
      expect(mutantEnds).not.toBe(ends);
    });
  }
});

describe("every guard", () => {
  const checked = new Set([
    ...GATE_GUARDS.map((guard) => `gate.${guard}`),
    ...CHECKS.map(({ machine, guard }) => `${machine}.${guard}`),
  ]);

  it("has a check, or is listed as routing", () => {
    const charts = Object.values(machines).filter(
      (machine) => !isOperation(machine) || machine === STEP_MACHINES.unlock,
    );
    const used = charts.flatMap((machine) => guardsUsedBy(machine).map((guard) => `${machine.id}.${guard}`));
    expect([...used, "open.drained"].sort()).toEqual([...checked, ...ROUTING].sort());
  });

  it("that is listed as a second line has a check", () => {
    expect([...SECOND_LINE.keys()].filter((guard) => !checked.has(guard))).toEqual([]);
  });

  it("of an operation is one of unlock's, which stands for them all, or an opening's drained", () => {
    for (const machine of Object.values(machines).filter(isOperation)) {
      const unused = [
        ...(NOTHING_TO_NAME.includes(machine.id) ? ["appliedUpheld"] : []),
        ...(WITHOUT_CORE_NODE.includes(machine.id) ? ["refusedForGood"] : []),
        ...(NEVER_REPEATED.includes(machine.id) ? ["mayBePaidAlready"] : []),
      ];
      expect([...guardsUsedBy(machine), ...unused].sort(), machine.id).toEqual(
        [...guardsUsedBy(STEP_MACHINES.unlock), ...(["open", "reopen"].includes(machine.id) ? ["drained"] : [])].sort(),
      );
      expect(guardsOf(machine), machine.id).toEqual(guardsOf(STEP_MACHINES.unlock));
    }
  });

  it("that is defined is used by some machine", () => {
    const used = new Set(Object.values(machines).flatMap((it) => guardsUsedBy(it).map((name) => guardsOf(it)[name])));
    const defined = Object.values(machines).flatMap((machine) => Object.entries(guardsOf(machine)));
    expect(defined.filter(([, guard]) => !used.has(guard)).map(([name]) => name)).toEqual([]);
  });
});
