import { listOperations, statusOf, type BaseReport, type OperationReader } from "../../core/operation-status.ts";
import { PAYMENTS_SEND } from "../../core/intents.ts";
import { paymentsReporter } from "../../core/payments/report.ts";
import type { Reporter } from "../../core/summary.ts";
import { requireOwner } from "../../packs/stp/config/home.ts";
import { locate } from "../../packs/stp/config/location.ts";
import { openForReading, stpPolicySource } from "../../packs/stp/config/reader.ts";
import { isStpAction, stpReporter } from "../../packs/stp/reports/reporter.ts";
import { owners } from "../../store/owner.ts";
import { resultOfReport } from "./outcomes.ts";
import { respond, type CommandResult } from "./output.ts";
import { describeReport, minuteOf, tableOf } from "./format.ts";
import { isPlainStp, optionsOf, type Flags } from "./flags.ts";

function listing(operations: BaseReport[], owner?: { address: string; network: string }): CommandResult {
  const unfinished = operations.filter(({ nextCheck }) => nextCheck !== null);
  const rows = operations.map((it) => [minuteOf(it.startedAt), it.operationId, it.outcome, it.moved, it.intent]);
  const table =
    rows.length > 0
      ? tableOf(["Started (UTC)", "Operation", "Outcome", "Moved", "Goal"], rows)
      : "No operation has run yet.";
  // The wallet is not asked, and may have changed account since it last was.
  const aboutWallet = operations.length === 0 || operations.some(({ action }) => isStpAction(action));
  const whose = owner && aboutWallet ? [`Wallet ${owner.address}, on ${owner.network}.`] : [];
  return {
    result: { wallet: owner ?? null, operations },
    text: [...whose, table, ...unfinished.filter(({ planId }) => !planId).map(describeReport)].join("\n"),
  };
}

async function answer(reader: OperationReader, id: string | undefined): Promise<CommandResult> {
  if (id !== undefined) return resultOfReport(await statusOf(reader, id));
  return listing(await listOperations(reader), await reader.store.transact((tx) => tx.get(owners, "owner")));
}

const reporterOf = (action: string): Reporter | undefined =>
  isStpAction(action) ? stpReporter : action === PAYMENTS_SEND ? { action: paymentsReporter, pack: {} } : undefined;

/** It starts no engine: loading one would take most of the command's time. */
async function answerForStp(id: string | undefined, flags: Flags): Promise<CommandResult> {
  const given = { policy: flags.policy };
  const policy = stpPolicySource(given);
  const { network } = policy();
  const { variables } = locate(given, network);
  const store = await openForReading(given, policy);
  try {
    const owner = await store.transact((tx) => tx.get(owners, "owner"));
    if (owner) requireOwner(owner, network, variables.STP_WALLET_ADDRESS?.toLowerCase());
    return await answer({ store, reporterOf }, id);
  } finally {
    await store.close();
  }
}

export const status = (id: string | undefined, flags: Flags): Promise<void> =>
  respond("status", flags, async () =>
    isPlainStp(await optionsOf(flags))
      ? answerForStp(id, flags)
      : (await import("./session.ts")).withEngine(flags, ({ core }) => answer(core, id)),
  );
