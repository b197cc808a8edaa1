import { quote } from "shlex";
import { nameOf } from "../../../../machines/stp/model/asset.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import { duplicatesIn } from "../../../../machines/stp/operations/context.ts";
import { actionOf, paysMiners, PLAN_RULES } from "../../../../machines/stp/rules/steps/index.ts";
import { isConfirmed, objection } from "../../../../machines/stp/rules/reconcile.ts";
import { isAssessed } from "../../../../machines/stp/phases/anomalies.ts";
import type { OutcomeSummary, SavedOperation } from "../../../core/action.ts";
import type { StpPlan } from "../plan.ts";
import type { StepProgress } from "./steps.ts";

// What a report tells its reader to do. Each command in it works as printed.

/** The decisions that the last read does not contradict, as flags. Abandoning is always one. */
function decisionsFor({ attempt, checks }: StepProgress): string[] {
  const duplicates = attempt ? [] : duplicatesIn(checks);
  if (duplicates.length > 0)
    return [...duplicates.slice(0, 3).map((txid) => `--applied ${txid}`), "--not-applied", "--abandon"];
  if (!attempt || !isAssessed(attempt)) return ["--abandon"];
  const { candidates, mainTx, misdirected, walletShows } = attempt.status;
  // Naming the transaction again changes nothing once a person has named it, or when its amount is what is wrong.
  const open =
    mainTx?.attribution === "person" || misdirected || walletShows === "wrongly" ? [] : candidates.slice(0, 3);
  return [
    ...open.map((txid) => `--applied ${txid}`),
    ...(objection({ decision: "not_applied" }, attempt) ? [] : ["--not-applied"]),
    "--abandon",
  ];
}

export function nextCheckOf(
  run: Pick<SavedOperation, "id" | "tree">,
  progress: StepProgress | undefined,
): string | null {
  if (run.tree.root.done) return null;
  if (!progress || progress.ending) return "The wallet and the Core Node";
  if (progress.state === "needsOperator") {
    const commands = decisionsFor(progress).map((flags) => `stp resolve ${run.id} ${flags}`);
    return `A person must look at the wallet and the chains, then run: ${commands.join(", or: ")}`;
  }
  if (progress.state === "gating" || progress.state === "pausing") return "The safety checks, on fresh evidence";
  if (progress.claim) {
    const left = progress.claim.status?.blocksLeft;
    return left && progress.stepInput.step.kind === "sweep"
      ? `L1, where ${left} blocks of the delay are left`
      : "Each transaction of the claim, on L1";
  }
  const status = progress.attempt?.status;
  if (!status?.found) return "The wallet, the Core Node and both chains, against the state before the request";
  const trackedTx = status.trackedTxs.find((it) => !isConfirmed(it));
  if (!trackedTx) return "The wallet's safety snapshot";
  return `The ${trackedTx.role} on ${trackedTx.layer === "btc_l1" ? "L1" : "SatoshiNet"}${trackedTx.txid ? `: ${trackedTx.txid}` : ""}`;
}

/** The command that runs one step by itself. */
function commandFor(step: AnyStep, action = actionOf(step)): string {
  const { kind, asset, amount, to, feeRate, notes } = step;
  const transfer = { asset: nameOf(asset), amount };
  const fields: Partial<Record<AnyStep["kind"], Record<string, string | undefined>>> = {
    open: { "amount-sats": amount },
    expand: { asset: nameOf(asset) },
    expand_all: { asset: nameOf(asset) },
    splicing_in: transfer,
    splicing_out: { ...transfer, "to-l1-address": to?.address },
    unlock: { ...transfer, to: to?.address },
    lock: transfer,
    lock_with_expand: transfer,
  };
  const options = {
    "fee-rate": paysMiners(step) ? String(feeRate) : undefined,
    reason: kind === "splicing_in" || kind === "splicing_out" ? notes.reason : undefined,
  };
  const flags = Object.entries({ ...fields[kind], ...options }).flatMap(([name, value]) =>
    value ? `--${name} ${quote(value)}` : [],
  );
  return ["stp run", action, ...flags].join(" ");
}

/**
 * The commands for the remaining steps, as one goal where possible. Separate commands would each count the same amount
 * against the caps.
 */
function commandsFor(steps: AnyStep[]): string[] {
  const [splice, unlock, ...more] = steps;
  const enters = splice?.kind === "splicing_in" && unlock?.kind === "unlock" && more.length === 0;
  return enters && splice.asset === unlock.asset && splice.amount === unlock.amount
    ? [`${commandFor(splice, "stp.enter")} --unlock`]
    : steps.map((step) => commandFor(step));
}

const REPEATABLE = "It is safe to prepare this again.";

/** Whether an operation that ended early may be repeated. A step that did nothing says nothing of those before it. */
export function adviceAtEnd(
  { outcome, moved }: Pick<OutcomeSummary, "outcome" | "moved">,
  { steps }: StpPlan,
  begun: readonly StepProgress[],
): string | null {
  const last = begun.at(-1);
  if (outcome !== "failed" && outcome !== "blocked") return null;
  if (moved === "none") {
    const byPerson =
      last?.resolution?.decision.decision === "not_applied" && last.attempt && !last.attempt.status?.replaced;
    if (byPerson)
      return "The engine has no proof of that, and stops all sends if the request arrives within seven days.";
    return outcome === "failed" ? REPEATABLE : null;
  }
  const done = steps.filter((_step, index) => begun[index]?.ending === "confirmed");
  if (done.length === 0) return last?.ending === "drained" ? REPEATABLE : null;
  const warning = `Do not prepare this again, which would repeat what is done: ${done.map((step) => PLAN_RULES[step.kind].describe(step)).join("; ")}.`;
  const rest = commandsFor(steps.slice(done.length)).join(" && ");
  return moved === "partial" && rest ? `${warning} To finish it, run: ${rest}` : warning;
}
