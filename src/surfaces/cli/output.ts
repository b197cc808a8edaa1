import { toPlainJson } from "../../common/json.ts";
import { failureOf, type Failure } from "../envelope.ts";

export const EXIT = { done: 0, failed: 1, refused: 2, unfinished: 3 } as const;

const REFUSING = ["policy_refused", "approval_required", "approval_denied"];

export interface CommandResult {
  result: unknown;
  /** The same, for a person. */
  text: string;
  exitCode?: number;
  /** What Sato Kit's command prints beside `ok`. */
  satoKit?: object;
}

/** Nothing that reaches a terminal may steer it, wherever the text came from. */
export const printable = (text: string): string => text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, " ");

export const say = (text: string): void => console.log(printable(text));
export const note = (text: string): void => console.error(printable(text));

export function fail(failure: Failure & { command?: string }, json: boolean | undefined): void {
  const { code, message, refusals, operationId } = failure.error;
  process.exitCode = operationId ? EXIT.unfinished : REFUSING.includes(code) ? EXIT.refused : EXIT.failed;
  if (json) console.log(toPlainJson(failure));
  else
    note(
      refusals
        ? ["Refused.", ...refusals.map((it) => `  - ${it.message} (${it.rule})`)].join("\n")
        : `Error: ${message}`,
    );
}

/** Runs a command, and prints its answer or its error: one envelope with `--json`, and text without. */
export async function respond(
  tool: string,
  { json, command }: { json?: boolean; command?: string },
  work: () => Promise<CommandResult | Failure>,
): Promise<void> {
  const answer = await Promise.resolve()
    .then(work)
    .catch((error: unknown) => failureOf(tool, error));
  if ("error" in answer) {
    fail({ ...answer, command }, json);
    return;
  }
  process.exitCode = answer.exitCode ?? EXIT.done;
  if (json) console.log(toPlainJson({ ok: true, tool, command, result: answer.result, ...answer.satoKit }));
  else say(answer.text);
}
