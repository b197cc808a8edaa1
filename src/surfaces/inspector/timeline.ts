import type { StateValue } from "xstate";
import { EngineError } from "../../common/errors.ts";
import { sideOf } from "../../recording/compare.ts";
import { guardsOf } from "../../recording/guards.ts";
import { cutShort, Player } from "../../recording/player.ts";
import type { AccountView, Explanation } from "../../core/explanation.ts";
import type { Registry } from "../../core/registry.ts";
import type { ReplayedStep } from "../../runtime/replayed-step.ts";
import type { Entry } from "../../recording/seal.ts";
import { describeStates, factsOf, lineOf, type StoryLine } from "../../recording/story.ts";
import { activeStates } from "../../runtime/machines.ts";
import { type MachineStep } from "../../runtime/stepping.ts";
import type { Taken } from "../../runtime/taken.ts";
import type { Node } from "../../runtime/tree.ts";
import type { Loaded } from "./source.ts";
import type { ActorView, TransitionView, StepView, TimelineView } from "./views.ts";

/** Steps replayed for one request, so that a long recording never keeps the server from the next. */
const BATCH = 1000;

const keyOf = ({ path }: MachineStep): number => path.at(-1)?.activation ?? 0;
const endsOf = ({ transition: { source, target } }: Taken): [typeof source, typeof source] => [
  source,
  target?.[0] ?? source,
];
const runningIn = (node: Node): number[] =>
  Object.values(node.invokes).flatMap(({ activation, child }) => (child ? [activation, ...runningIn(child)] : []));

function transitionOf(taken: Taken, explain: Explanation): TransitionView {
  const [from, to] = endsOf(taken);
  const { machineStep } = taken;
  return {
    actor: keyOf(machineStep),
    machine: machineStep.machine.id,
    from: from.key,
    to: to.key,
    description: to.description ?? "",
    guards: guardsOf(taken, explain),
  };
}

const unreplayed = ({ at, states }: Entry): StoryLine => ({
  at,
  event: "Not replayed",
  state: describeStates(states),
  description: describeStates(states.slice(-1)),
  tone: "quiet",
});

/** One operation, replayed as far as it has been asked for. */
export class Timeline {
  readonly player: Player;
  private readonly played: ReplayedStep[] = [];
  private readonly lines: StoryLine[] = [];

  constructor(
    public loaded: Loaded,
    registry: Registry,
  ) {
    this.player = new Player(loaded.about, registry);
  }

  after(count: number): TimelineView {
    const { about, entries, length } = this.loaded;
    this.playTo(count + BATCH);
    const short = this.lines.length === entries.length && entries.length < length;
    const divergence = this.player.divergence ?? (short ? cutShort(about.id, entries.length, length) : null);
    const hasAccount = !!this.player.explain.account;
    return { lines: this.lines.slice(count, count + BATCH), total: entries.length, divergence, hasAccount };
  }

  /** The account at its first read and at its latest. `undefined` until every step has been replayed, a batch at a call. */
  reads(): [first: AccountView, last: AccountView] | null | undefined {
    const { explain } = this.player;
    if (!explain.account) return null;
    this.playTo(this.lines.length + BATCH);
    if (this.lines.length < this.loaded.entries.length) return undefined;
    const last = this.player.divergence ? null : explain.account(this.played);
    for (let count = 1; last && count <= last.step; count++) {
      const first = explain.account(this.played.slice(0, count));
      if (first) return [first, last];
    }
    return null;
  }

  step(step: number): StepView {
    const entry = this.loaded.entries[step - 1];
    if (!entry) throw new EngineError("invalid_input", `This operation has steps 1 to ${this.loaded.entries.length}.`);
    this.playTo(step);
    const played = this.played[step - 1];
    const past = this.played.slice(0, step);
    const today = this.player.divergence?.step === step ? this.player.divergence.today : null;
    const { explain } = this.player;
    return {
      replayed: !!played,
      actors: actorsAfter(past, played, explain),
      transitions: played?.taken.map((taken) => transitionOf(taken, explain)) ?? [],
      recorded: sideOf(entry, today),
      today: today && sideOf(today, entry),
      facts: played ? factsOf(played, explain) : [],
      raw: entry.stimulus ?? entry.input,
      account: explain.account?.(past) ?? null,
    };
  }

  private playTo(step: number): void {
    for (const entry of this.loaded.entries.slice(this.lines.length, step)) {
      const played = this.player.play(entry);
      this.lines.push(played ? lineOf(played, entry.at, this.player.explain) : unreplayed(entry));
      if (played) this.played.push(played);
    }
  }
}

function actorsAfter(past: ReplayedStep[], now: ReplayedStep | undefined, { phases = [] }: Explanation): ActorView[] {
  const root = past.at(-1)?.tree.root;
  const running = root && !root.done ? [0, ...runningIn(root)] : [];
  const seen = new Map<
    number,
    { last: MachineStep; invokedBy: MachineStep | undefined; path: Map<Taken["transition"], Taken> }
  >();
  for (const { machineSteps, taken } of past) {
    for (const machineStep of machineSteps) {
      const invokedBy =
        machineStep.path.length > 0 ? seen.get(machineStep.path.at(-2)?.activation ?? 0)?.last : undefined;
      seen.set(
        keyOf(machineStep),
        Object.assign(seen.get(keyOf(machineStep)) ?? { invokedBy, path: new Map() }, { last: machineStep }),
      );
    }
    for (const it of taken) seen.get(keyOf(it.machineStep))?.path.set(it.transition, it);
  }
  const statesIn = ({ machine, after }: MachineStep): string[] =>
    activeStates(machine.root, after.value as StateValue).map(({ id }) => id);
  return [...seen].map(([key, { last, invokedBy, path }]) => ({
    key,
    parent: invokedBy ? keyOf(invokedBy) : null,
    invokedIn: (invokedBy && statesIn(invokedBy).at(-1)) ?? null,
    machine: last.machine.id,
    states: statesIn(last),
    running: running.includes(key),
    phase: phases.includes(last.machine.id),
    path: [...path.values()].map((it) => ({
      from: endsOf(it)[0].id,
      to: endsOf(it)[1].id,
      now: !!now?.taken.includes(it),
    })),
  }));
}
