import { builtInRegister, latestReports, reportFor } from "../actions/standing.ts";
import { owners } from "../config/home.ts";
import { openForReading } from "../config/reader.ts";
import type { Report } from "../engine.ts";
import { answerWith } from "./outcomes.ts";
import { respond, type Answer } from "./output.ts";
import { describeReport, tableOf } from "./sentences.ts";
import type { Flags } from "./session.ts";

function listing(operations: Report[]): Answer {
  const unfinished = operations.filter(({ nextCheck }) => nextCheck !== null);
  const rows = operations.map((it) => [it.operationId, it.outcome, it.moved, it.intent]);
  const table =
    rows.length > 0 ? tableOf(["Operation", "Outcome", "Moved", "Goal"], rows) : "No operation has run yet.";
  return { result: { operations }, text: [table, ...unfinished.map(describeReport)].join("\n") };
}

/** It starts no engine: loading one would take most of the command's time. */
export const status = (id: string | undefined, flags: Flags): Promise<void> =>
  respond("status", flags, async () => {
    const store = await openForReading({ policy: flags.policy });
    try {
      const owner = await store.transact((tx) => tx.get(owners, "owner"));
      const register = builtInRegister(store, owner?.network ?? "devnet");
      return id === undefined ? listing(await latestReports(register)) : answerWith(await reportFor(register, id));
    } finally {
      await store.close();
    }
  });
