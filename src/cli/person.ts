import { createInterface } from "node:readline/promises";
import { EngineError } from "../errors.ts";
import { note } from "./output.ts";

/** Refuses a pipe, so that an agent's script does not make a person's decision by accident. */
export function requireTerminal(command: string): void {
  if (process.stdin.isTTY) return;
  throw new EngineError("error", `${command} is for a person at a terminal. Ask the wallet's owner to run it.`);
}

export async function confirm(context: string, question: string): Promise<void> {
  note(context);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await lines.question(`${question} Type yes: `).catch(() => "");
  lines.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new EngineError("error", "Not confirmed, so nothing has changed.");
}
