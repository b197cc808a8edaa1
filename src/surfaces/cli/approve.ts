import { EngineError, refused } from "../../common/errors.ts";
import { lastingRefusals } from "../../core/intents.ts";
import { approvalText, recordAnswer } from "../tools/approval.ts";
import { minuteOf } from "./format.ts";
import { respond } from "./output.ts";
import { answerTo, notConfirmed, requireTerminal } from "./person.ts";
import { withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

export function approve(id: string, flags: Flags): Promise<void> {
  return respond("approve", flags, async () => {
    requireTerminal("stp approve");
    const intent = await withEngine(flags, (engine) => engine.intent(id));
    const refusals = lastingRefusals(intent.policy);
    if (refusals.length > 0) throw refused(refusals);
    const answer = await answerTo(approvalText(intent), "Approve exactly this, once? A no is final.");
    if (answer === undefined) throw notConfirmed();
    await withEngine(flags, (engine) => recordAnswer(engine, intent, answer));
    const { intent_id, expires_at } = intent;
    return {
      result: { intent_id, expires_at },
      text: `Approved until ${expires_at}. To carry it out: stp execute --intent ${intent_id}`,
    };
  });
}

export const approvals = (flags: Flags): Promise<void> =>
  respond("approvals", flags, async () => {
    const intents = await withEngine(flags, (engine) => engine.approvals());
    const each = intents.flatMap(({ intent_id, summary, expires_at, review, approval }) => [
      `${summary}. It waits until ${minuteOf(expires_at)} UTC.`,
      ...[...review.map(([label, text]) => `${label}: ${text}`), ...approval].map((line) => `  ${line}`),
      `  stp approve ${intent_id}`,
    ]);
    return { result: { intents }, text: each.join("\n") || "No intent waits for a person." };
  });

/** It needs no terminal, since a no moves no money. */
export const reject = (id: string, flags: Flags): Promise<void> =>
  respond("reject", flags, async () => {
    if (await withEngine(flags, (engine) => engine.reject(id)))
      return { result: { intent_id: id.trim(), rejected: true }, text: "Rejected. It will never be sent." };
    throw new EngineError("error", `It has already started. To stop what is left of it, run: stp cancel ${id.trim()}`);
  });
