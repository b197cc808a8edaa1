import { EngineError, refused } from "../../common/errors.ts";
import { approvalRequired } from "../../core/approvals.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import { PAYMENTS_SEND } from "../../core/intents.ts";
import type { MemoPayment } from "../../core/payments/model.ts";
import { failureOf, type Failure } from "../envelope.ts";
import type { Flags } from "./flags.ts";
import { describeIntent } from "./format.ts";
import { resultOfReport } from "./outcomes.ts";
import { note, respond, type CommandResult } from "./output.ts";
import { wordingFor } from "./pay-wording.ts";
import { readPayroll } from "./payroll.ts";
import { finalReport, watching, withEngine } from "./session.ts";

export type PayFlags = Flags & Partial<MemoPayment> & { idempotencyKey?: string; key?: string; dryRun?: boolean };

function paymentsOf(
  file: string | undefined,
  { chain, to, asset, amount, memo }: PayFlags,
): { payments: MemoPayment[]; lines?: number[] } {
  const fields = Object.entries({ chain, to, asset, amount });
  const missing = fields.flatMap(([name, value]) => (value === undefined ? `--${name}` : []));
  if (file !== undefined && missing.length === fields.length && memo === undefined) return readPayroll(file);
  if (file === undefined && missing.length === 0)
    return { payments: [{ chain, to, asset, amount, memo } as MemoPayment] };
  throw new EngineError(
    "invalid_input",
    file === undefined
      ? `Give a CSV file, or ${missing.join(", ")}.`
      : "Give a file or one payment's flags, and not both.",
  );
}

const planned = (intent: BaseIntent): CommandResult => ({
  result: intent,
  text: intent.already_started?.message ?? `${describeIntent(intent)}\nNothing is sent yet.`,
});

async function carryOut(
  input: { payments: MemoPayment[]; idempotency_key?: string },
  flags: PayFlags,
  lines: number[] | undefined,
): Promise<CommandResult | Failure> {
  const { intent, report, words } = await withEngine(watching(flags), async (engine, wait) => {
    const prepared = await engine.prepare(PAYMENTS_SEND, input).catch((error: unknown) => {
      throw wordingFor(lines).error(error);
    });
    // An earlier run may have had the same rows in another order, so its counts are not this file's lines.
    const words = wordingFor(lines, !!prepared.already_started);
    const intent = words.intent(prepared);
    const { intent_id, policy, already_started } = intent;
    if (!policy.ok || flags.dryRun) return { intent, words };
    const approval = (await engine.needsApproval(intent_id)) ? intent.approval : [];
    if (!flags.json && !already_started) note(describeIntent({ ...intent, approval }));
    // An interrupt while planning means "do not start".
    wait.signal?.throwIfAborted();
    const report = await engine.execute({ intent_id }, wait).catch((error: unknown) => {
      const isUnapproved = error instanceof EngineError && error.code === "approval_required" && approval.length > 0;
      throw isUnapproved ? approvalRequired(intent_id, approval) : error;
    });
    return { intent, report, words };
  });
  const { policy, already_started } = intent;
  if (!policy.ok) return { ...failureOf("pay", refused(policy.refusals)), intent };
  if (!report) return planned(intent);
  const final = words.report(await finalReport(flags, report));
  const { text, exitCode } = resultOfReport(final);
  return {
    result: { ...final, already_started },
    text: [text, already_started?.message ?? []].flat().join("\n"),
    exitCode,
  };
}

export function pay(file: string | undefined, flags: PayFlags): Promise<void> {
  return respond("pay", flags, () => {
    const { payments, lines } = paymentsOf(file, flags);
    return carryOut({ payments, idempotency_key: flags.key ?? flags.idempotencyKey }, flags, lines);
  });
}
