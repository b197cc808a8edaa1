import type { AnyStateMachine } from "xstate";
import type { Movements, OutcomeSummary } from "../core/action.ts";
import type { Explanation } from "../core/explanation.ts";
import { movementsOf } from "../core/history/finished.ts";
import type { IntentRecord } from "../core/intents.ts";
import { reportOf, type OperationReport } from "../core/operation-status.ts";
import type { Registry } from "../core/registry.ts";
import type { ReplayedStep } from "../runtime/replayed-step.ts";
import type { Run } from "../runtime/tables.ts";
import type { OperationHeader, Outside, RecordedOperation } from "./file.ts";
import { cutShort, Player, type Divergence } from "./player.ts";
import { unseal, type Entry } from "./seal.ts";

export function headerOf(report: OperationReport, times: Pick<Run, "startedAt" | "updatedAt">): OperationHeader {
  const { operationId: id, action, intent: summary, outcome, currentStatus: status, refusals } = report;
  const reasons = refusals.map(({ message }) => message);
  return { id, action, summary, outcome, status, reasons, startedAt: times.startedAt, updatedAt: times.updatedAt };
}

export interface Summary {
  header: OperationHeader;
  /** `null` unless every step replayed and the action could report on them. */
  report: OperationReport | null;
  movements: Movements;
}

/** The first format says only in its label that a person ended an operation without its machine. */
const outsideIn = ({ about, outside }: RecordedOperation): Outside =>
  outside ?? {
    ...{ chain: "", spending: { amounts: {}, assets: [], recipients: [] } },
    abandoned: about.status === "Abandoned by a person" || undefined,
  };

const figuresIn = (text: string): string[] => text.match(/[\p{L}\d,.]*\d[\p{L}\d]*/gu) ?? [];

/** Anyone can recompute a digest, so the file's words for the goal stand only if the steps have each amount and address in them. */
function goalOf(label: string, { steps }: OutcomeSummary): string {
  const descriptions = steps.map(({ description }) => description);
  const shown = new Set(descriptions.flatMap(figuresIn));
  const isBorneOut = figuresIn(label.replace(`${steps.length} payment`, "")).every(
    (figure) => shown.has(figure) || figure === "L1",
  );
  if (isBorneOut || steps.length === 0) return label;
  const [first, rest] = [descriptions.slice(0, 2).join("; "), steps.length - 2];
  return rest > 0 ? `${first}; and ${rest} more` : first;
}

/** One operation of a recording, whose summary comes from running its steps and never from the file's label. */
export class ReplayedOperation {
  divergence: Divergence | null = null;
  ended = false;
  readonly explain: Explanation;
  private readonly player: Player;
  private readonly entries: Generator<Entry, void>;
  private first: ReplayedStep | null = null;
  private last: ReplayedStep | null = null;
  private count = 0;

  constructor(
    readonly operation: RecordedOperation,
    private readonly registry: Registry,
    machines?: Record<string, AnyStateMachine>,
  ) {
    this.player = new Player(operation.about, registry, machines);
    this.explain = this.player.explain;
    this.entries = unseal(operation);
  }

  /** Plays up to `most` more steps, and gives how many it played. */
  advance(most: number, onStep?: (step: ReplayedStep, at: number) => void): number {
    const { about, length } = this.operation;
    const from = this.count;
    while (!this.ended && this.count - from < most) {
      const { value: entry } = this.entries.next();
      const played = entry && this.player.play(entry);
      if (played) {
        [this.first, this.last, this.count] = [this.first ?? played, played, this.count + 1];
        onStep?.(played, entry.at);
        continue;
      }
      this.ended = true;
      this.divergence = this.player.divergence ?? (this.count < length ? cutShort(about.id, this.count, length) : null);
    }
    return this.count - from;
  }

  summary(): Summary {
    const { about, steps } = this.operation;
    const times = { startedAt: steps[0]?.at ?? 0, updatedAt: steps.at(-1)?.at ?? 0 };
    const told = this.ended && !this.divergence ? this.tell(times) : null;
    if (told) return { ...told, header: headerOf(told.report, times) };
    // The first step's digest covers the label, so until that has matched even the label may be an edit.
    const isLabelSealed = unseal(this.operation).next().value?.edited === false;
    const summary = isLabelSealed && this.divergence?.kind !== "edited" ? about.summary : about.action;
    const status = this.divergence?.message ?? (this.ended ? "Its action cannot report on a recording." : "Replaying…");
    const header: OperationHeader = { ...about, ...times, summary, status, outcome: "pending", reasons: [] };
    // A pack that is older than `planIn` may need more of its plan than its machine was given.
    return { header: this.ended && !this.divergence ? about : header, report: null, movements: { movements: [] } };
  }

  private tell(times: Pick<Run, "startedAt" | "updatedAt">): { report: OperationReport; movements: Movements } | null {
    const { first, last, registry } = this;
    if (!first || !last) return null;
    const { about } = this.operation;
    const { chain, spending, memo, planId, abandoned, warnings = [], doubted } = outsideIn(this.operation);
    const input = first.machineSteps[0]?.event.input as { plan?: unknown } | null | undefined;
    const plan = attempt(() => this.explain.planIn?.(input as never, first.machine.id) ?? input?.plan ?? input, null);
    const intent: IntentRecord = {
      ...{ action: about.action, summary: about.summary, chain, spending, memo, plan },
      ...(planId && { partOf: { planId, key: null } }),
      ...{ id: "", terms: {}, idempotencyKey: null, preview: {}, refusals: [], approval: [], displaces: null },
      ...{ standing: "ordinary", expiresAt: 0, nonce: "", paramsDigest: "" },
    };
    const isCutOff = abandoned && !last.tree.root.done;
    const tree = isCutOff ? { ...last.tree, root: { ...last.tree.root, done: true } } : last.tree;
    const run: Run = { id: about.id, ...times, tree, meta: { intent }, ...(isCutOff && { abandoned }) };
    const own = attempt(() => reportOf(registry, run), null);
    if (!own || own.refusals.some(({ rule }) => rule === "OPERATION_HALTED")) return null;
    const report: OperationReport = {
      ...{ ...own, intent: goalOf(about.summary, own), risk: [...warnings, ...own.risk] },
      ...(doubted && { outcome: "blocked", moved: "unknown", currentStatus: "Put in doubt after it ended" }),
    };
    const none = { movements: [] };
    return { report, movements: tree.root.done ? attempt(() => movementsOf({ registry }, run, own), none) : none };
  }
}

/** A pack's functions are given what a file holds, which may be anything. */
function attempt<T>(work: () => T, otherwise: T): T {
  try {
    return work();
  } catch {
    return otherwise;
  }
}
