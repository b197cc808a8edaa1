import {
  toObserver,
  type ActorRefLike,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type InspectionEvent,
  type Observer,
  type Snapshot,
} from "xstate";
import { childMachine } from "./machines.ts";
import { type MachineStep } from "./stepping.ts";
import type { Node, RunInput, Tree } from "./tree.ts";

/** What `createActor` takes as its `inspect` option. */
export type Inspect = Observer<InspectionEvent> | ((event: InspectionEvent) => void);

/** A step of a run. The first has no `before` and no `stimulus`. */
export interface RunStep {
  id: string;
  before: Tree | null;
  stimulus: RunInput | null;
  machineSteps: MachineStep[];
  tree: Tree;
}

/** Stands where an actor would. Inspectors also read the last three fields. */
interface Ref extends ActorRefLike {
  id: string;
  logic: unknown;
  _parent: Ref | undefined;
}

/** Tells the steps of one run as the inspection events that XState's own actors give. */
class InspectionAdapter {
  private readonly refs = new Map<number, Ref>();
  private readonly snapshots = new WeakMap<Ref, Snapshot<unknown>>();
  private events: InspectionEvent[] = [];

  constructor(
    private readonly id: string,
    private readonly machine: AnyStateMachine,
  ) {}

  tell({ before, stimulus, machineSteps, tree }: RunStep): InspectionEvent[] {
    this.events = [];
    if (before && this.refs.size === 0) this.announce(this.machine, before.root, 0, this.id, undefined);
    let source = stimulus?.type === "done" || stimulus?.type === "error" ? this.finishEffect(stimulus) : undefined;
    for (const machineStep of machineSteps) source = this.addMachineStep(machineStep, source);
    const live = new Set(this.announce(this.machine, tree.root, 0, this.id, undefined));
    for (const [activation, ref] of this.refs) {
      if (live.has(activation)) continue;
      const snapshot = this.snapshots.get(ref);
      if (snapshot?.status === "active") this.take(ref, { type: "xstate.stop" }, { ...snapshot, status: "stopped" });
      this.refs.delete(activation);
    }
    return this.events;
  }

  private addMachineStep({ machine, path, event, before, after }: MachineStep, source: Ref | undefined): Ref {
    const { id = this.id, activation = 0 } = path.at(-1) ?? {};
    const parent = path.length > 0 ? this.refs.get(path.at(-2)?.activation ?? 0) : undefined;
    const ref = this.refs.get(activation) ?? this.introduce(activation, id, machine, parent, after);
    // A delay is an event that a machine sends to itself.
    const delayed = event.type.startsWith("xstate.after.");
    this.take(ref, event, after, delayed ? ref : before ? source : parent);
    return ref;
  }

  private finishEffect(stimulus: RunInput & { type: "done" | "error" }): Ref | undefined {
    const ref = this.refs.get(stimulus.activation);
    if (!ref) return undefined;
    if (stimulus.type === "done") {
      const { output } = stimulus;
      this.take(
        ref,
        { type: "xstate.promise.resolve", data: output },
        { status: "done", output, error: undefined },
        ref,
      );
    } else {
      const { error } = stimulus;
      this.take(
        ref,
        { type: "xstate.promise.reject", data: error },
        { status: "error", output: undefined, error },
        ref,
      );
    }
    return ref;
  }

  /** Introduces whatever is new in a node: its effects or, after a restart, all of it. Returns what is live. */
  private announce(
    machine: AnyStateMachine,
    node: Node,
    activation: number,
    id: string,
    parent: Ref | undefined,
  ): number[] {
    const self =
      this.refs.get(activation) ??
      this.start(activation, id, machine, parent, machine.resolveState(node) as AnyMachineSnapshot, undefined);
    const below = Object.entries(node.invokes).flatMap(([name, { activation: own, src, input, child }]) => {
      const logic = childMachine(machine, src);
      if (logic && child) return this.announce(logic, child, own, name, self);
      const waiting = { status: "active", output: undefined, error: undefined, input } as const;
      if (!this.refs.has(own)) this.start(own, name, machine.implementations.actors[src], self, waiting, input);
      return own;
    });
    return [activation, ...below];
  }

  private start(
    ...[activation, id, logic, parent, snapshot, input]: [...Parameters<InspectionAdapter["introduce"]>, unknown]
  ): Ref {
    const ref = this.introduce(activation, id, logic, parent, snapshot);
    this.take(ref, { type: "xstate.init", input }, snapshot, parent);
    return ref;
  }

  private introduce(
    activation: number,
    id: string,
    logic: unknown,
    parent: Ref | undefined,
    first: Snapshot<unknown>,
  ): Ref {
    const ref: Ref = {
      id,
      sessionId: activation === 0 ? this.id : `${this.id}:${activation}`,
      logic,
      _parent: parent,
      getSnapshot: () => this.snapshots.get(ref) ?? first,
      send() {
        throw new Error("An inspector can only watch an operation. Use the engine's methods to act on one.");
      },
    };
    this.refs.set(activation, ref);
    this.events.push({ type: "@xstate.actor", rootId: this.id, actorRef: ref });
    return ref;
  }

  private take(actorRef: Ref, event: AnyEventObject, snapshot: Snapshot<unknown>, sourceRef?: Ref): void {
    const about = { rootId: this.id, actorRef, event };
    this.snapshots.set(actorRef, snapshot);
    this.events.push({ type: "@xstate.event", sourceRef, ...about }, { type: "@xstate.snapshot", snapshot, ...about });
  }
}

/** Passes the steps of every run to one observer, which gets copies: it must not be able to change a decision. */
export function inspectWith(inspect: Inspect): (step: RunStep, machine: AnyStateMachine) => void {
  const observer = toObserver(inspect);
  const adapters = new Map<string, InspectionAdapter>();
  const copied = (machineStep: MachineStep): MachineStep => ({
    ...machineStep,
    event: structuredClone(machineStep.event),
    after: Object.assign(
      {},
      machineStep.after,
      structuredClone({ context: machineStep.after.context as unknown, output: machineStep.after.output as unknown }),
    ),
  });
  return ({ id, before, stimulus, machineSteps, tree }, machine) => {
    const adapter = adapters.get(id) ?? new InspectionAdapter(id, machine);
    if (tree.root.done) adapters.delete(id);
    else adapters.set(id, adapter);
    for (const event of adapter.tell({
      ...structuredClone({ id, before, stimulus, tree }),
      machineSteps: machineSteps.map(copied),
    })) {
      try {
        observer.next?.(event);
      } catch (error) {
        // An observer that throws must not halt the operation.
        process.emitWarning(`The inspect observer threw: ${String(error)}`);
      }
    }
  };
}
