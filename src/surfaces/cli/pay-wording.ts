import { EngineError, type Refusal } from "../../common/errors.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import { PAYMENTS_SEND } from "../../core/intents.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import { labelOf, REPEATED_PAYMENT, repeatOf } from "../../core/payments/model.ts";

// The engine counts payments, and a person who edits a file needs its lines and the command's own flag. Only the
// engine's own words are changed. A summary, a step or a payment holds a memo, and stays as it is.

interface Wording {
  intent(intent: BaseIntent): BaseIntent;
  report(report: BaseReport): BaseReport;
  error(error: unknown): unknown;
}

const withFlag = (advice: string): string =>
  advice.replace(/give a new idempotency_key\.$/, "give --key a name that you have not used.");

/** `lines` has each payment's line, where they come from a file. With `keepCounts`, payments keep the engine's labels. */
export function wordingFor(lines: number[] | undefined, keepCounts = false): Wording {
  const label = (index: number): string =>
    !lines ? "The payment" : keepCounts ? labelOf(index) : `Line ${lines[index] ?? index + 1}`;

  function refusal(it: Refusal): Refusal {
    const { payment, rule, observed, message } = it;
    if (payment === undefined) return it;
    if (rule === REPEATED_PAYMENT) return repeatOf(payment, Number(observed), label);
    const rest = message.slice(labelOf(payment).length);
    return { ...it, message: label(payment) + (rule === "ALREADY_PAID" ? withFlag(rest) : rest) };
  }

  /** For a risk or a reason to approve, which is only text. One that is about a payment begins with its label. */
  const sentence = (text: string): string =>
    text.replace(/^Payment (\d+)/, (_, count: string) => label(Number(count) - 1));

  /** The schema's message names fields by their paths, and quotes no value. */
  const fields = (text: string): string =>
    text.replace(/payments\.(\d+)\.(?=\w+:)/g, (_, index: string) => `${label(Number(index))}, `);

  return {
    intent: ({ already_started: earlier, ...intent }) => ({
      ...intent,
      policy: { ...intent.policy, refusals: intent.policy.refusals.map(refusal) },
      approval: intent.approval.map(sentence),
      risks: intent.risks.map(sentence),
      ...(earlier && { already_started: { ...earlier, message: withFlag(earlier.message) } }),
    }),
    report: (report) => ({ ...report, refusals: report.refusals.map(refusal), risk: report.risk.map(sentence) }),
    error(error) {
      if (!(error instanceof EngineError)) return error;
      const { code, message } = error;
      const refusals = error.refusals?.map(refusal);
      if (refusals) return new EngineError(code, refusals.map((it) => it.message).join(" "), refusals);
      return new EngineError(
        code,
        message.startsWith(`The input of ${PAYMENTS_SEND}`) ? fields(message) : sentence(message),
      );
    },
  };
}
