import { EngineError, refused } from "../../common/errors.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import { PAYMENTS_SEND } from "../../core/intents.ts";
import type { MemoPayment } from "../../core/payments/model.ts";
import { failureOf, type Failure } from "../envelope.ts";
import type { Flags } from "./flags.ts";
import { describeIntent } from "./format.ts";
import { resultOfReport } from "./outcomes.ts";
import { note, respond, type CommandResult } from "./output.ts";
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

/** The engine counts payments, and a person who edits a file needs its lines and the command's own flag. */
function inTermsOfCommand<T>(answer: T, lines: number[] | undefined): T {
  const lineOf = (index: number): string => (lines ? `Line ${lines[index] ?? index + 1}` : "The payment");
  const text = JSON.stringify(answer)
    .replace(/(?<=^|"|\\n|[.)] )Payment (\d+)(?=:| repeats| and \d+ more:)/g, (_, count: string) =>
      lineOf(Number(count) - 1),
    )
    .replace(/repeats payment (\d+)\./g, (_, count: string) => `repeats ${lineOf(Number(count) - 1).toLowerCase()}.`)
    .replace(/payments\.(\d+)\.(\w+):/g, (_, index: string, field: string) => `${lineOf(Number(index))}, ${field}:`)
    .replaceAll("give a new idempotency_key", "give --key a name that you have not used");
  return JSON.parse(text) as T;
}

const planned = (intent: BaseIntent): CommandResult => ({
  result: intent,
  text: intent.already_started?.message ?? `${describeIntent(intent)}\nNothing is sent yet.`,
});

async function carryOut(
  input: { payments: MemoPayment[]; idempotency_key?: string },
  flags: PayFlags,
  show: (text: string) => void,
): Promise<CommandResult | Failure> {
  const { intent, report } = await withEngine(watching(flags), async (engine, wait) => {
    const prepared = await engine.prepare(PAYMENTS_SEND, input);
    if (!prepared.policy.ok || flags.dryRun) return { intent: prepared };
    const approval = (await engine.needsApproval(prepared.intent_id)) ? prepared.approval : [];
    if (!flags.json && !prepared.already_started) show(describeIntent({ ...prepared, approval }));
    // An interrupt while planning means "do not start".
    wait.signal?.throwIfAborted();
    return { intent: prepared, report: await engine.execute({ intent_id: prepared.intent_id }, wait) };
  });
  const { policy, already_started } = intent;
  if (!policy.ok) return { ...failureOf("pay", refused(policy.refusals)), intent };
  if (!report) return planned(intent);
  const final = await finalReport(flags, report);
  const { text, exitCode } = resultOfReport(final);
  return {
    result: { ...final, already_started },
    text: [text, already_started?.message ?? []].flat().join("\n"),
    exitCode,
  };
}

export function pay(file: string | undefined, flags: PayFlags): Promise<void> {
  return respond("pay", flags, async () => {
    const { payments, lines } = paymentsOf(file, flags);
    const input = { payments, idempotency_key: flags.key ?? flags.idempotencyKey };
    const answer = await carryOut(input, flags, (text) => note(inTermsOfCommand(text, lines))).catch((error: unknown) =>
      failureOf("pay", error),
    );
    return inTermsOfCommand(answer, lines);
  });
}
