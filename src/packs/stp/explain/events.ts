import { evidenceIn, isUnchanged } from "../../../../machines/stp/effects.ts";
import type { Instruction, InstructionResult, Reply } from "../../../../machines/stp/model/attempt.ts";
import { UNASKED, type Evidence } from "../../../../machines/stp/model/evidence.ts";
import type { Happening } from "../../../core/explanation.ts";
import type { ReplayedStep } from "../../../runtime/replayed-step.ts";
import { awaitedBy } from "../../../runtime/tree.ts";

const SOURCES = { wallet: "the wallet", peer: "the Core Node", l1: "L1", l2: "SatoshiNet" } as const;

function afterRead(evidence: Evidence): Happening {
  const unread = Object.entries(SOURCES).flatMap(([key, name]) => {
    const reading = evidence[key as keyof typeof SOURCES];
    return reading?.ok === false && reading.error !== UNASKED.error ? name : [];
  });
  if (unread.length === 0) return { event: "Read the evidence", tone: "plain" };
  return { event: `Could not read ${unread.join(", ")}`, tone: "trouble" };
}

function afterSend(reply: Reply): Happening {
  if (reply.result === "accepted") return { event: "Request accepted", tone: "plain" };
  if (reply.result === "unsent") return { event: "Not sent in time", tone: "trouble" };
  if (reply.result === "rejected" && reply.refusals) return { event: "The policy refused", tone: "trouble" };
  const what = reply.result === "rejected" ? "The wallet refused" : "No clear answer";
  return { event: `${what}: ${reply.error}`, tone: "trouble" };
}

function afterInstruction({ kind }: Instruction, answer: InstructionResult): Happening {
  const [done, notDone] =
    kind === "relay_penalty"
      ? ["The saved penalty was broadcast", "The saved penalty was not broadcast"]
      : ["The wallet did as asked", "The wallet did not"];
  return answer.ok ? { event: done, tone: "plain" } : { event: `${notDone}: ${answer.error}`, tone: "trouble" };
}

/** What an effect's result was, in words. */
export function eventOf({ before, stimulus, effect, machineSteps, tree }: ReplayedStep): Happening | undefined {
  if (stimulus?.type !== "done") return undefined;
  if (effect === "send") return afterSend(stimulus.output as Reply);
  if (effect === "observe") {
    if (isUnchanged(stimulus)) return { event: "Probed, and nothing is new", tone: "quiet" };
    const { event, tone } = afterRead(evidenceIn(stimulus));
    const onlyWaitsAgain = machineSteps.length === 1 && awaitedBy(tree).timers.length > 0;
    return { event, tone: tone === "plain" && onlyWaitsAgain ? "quiet" : tone };
  }
  const asked = before && awaitedBy(before).effects.find(({ activation }) => activation === stimulus.activation);
  return afterInstruction(asked?.input as Instruction, stimulus.output as InstructionResult);
}
