import type { Action } from "../../core/action.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import { packsOf } from "../../packs.ts";
import type { AnyEngine, Resumed } from "../../engine.ts";
import { failureOf, type Failure } from "../envelope.ts";
import { EngineError, refused } from "../../common/errors.ts";
import { inputSchemaOf } from "../../core/input.ts";
import { lastingRefusals } from "../../core/intents.ts";
import { findAction } from "../../core/find-action.ts";
import { kitReceipt } from "../sato-kit/receipt.ts";
import { signingPacksOf } from "../sato-kit/status.ts";
import { inputFromFlags } from "./fields.ts";
import { resultOfReport, exitCodeOf } from "./outcomes.ts";
import { EXIT, note, respond, type CommandResult } from "./output.ts";
import { describeRead } from "./format-reads.ts";
import { describeIntent, describeReport, describeWatch, listed, tableOf } from "./format.ts";
import { finalReport, watching, withEngine } from "./session.ts";
import { optionsOf, type Flags } from "./flags.ts";

type Verb = "read" | "prepare" | "run";

function listActions(all: Action[], verb: Verb): CommandResult {
  const actions = all
    .filter(({ kind }) => (kind === "read") === (verb === "read"))
    .map(({ id, title }) => ({
      id,
      title,
    }));
  const table = tableOf(
    ["Action", "What it does"],
    actions.map(({ id, title }) => [id, title]),
  );
  return { result: { actions }, text: `${table}\nFor an action's fields: stp ${verb} <action> --help` };
}

async function perform(verb: Verb, id: string, input: object, flags: Flags): Promise<CommandResult | Failure> {
  if (verb === "read") {
    const result = await withEngine(flags, (engine) => engine.read(id, input));
    return { result, text: describeRead(id, result), satoKit: { action: id } };
  }
  const outcome = await withEngine(verb === "run" ? watching(flags) : flags, async (engine, wait) => {
    const intent = await engine.prepare(id, input);
    const refusals = verb === "run" && flags.queue ? lastingRefusals(intent.policy) : intent.policy.refusals;
    if (refusals.length > 0) return { ...failureOf(id, refused(intent.policy.refusals)), intent };
    const approving = intent.approval.length > 0 ? `have a person run stp approve ${intent.intent_id}, then ` : "";
    const command = "signerless" in intent ? "hand-off calls" : "execute";
    const next = `Nothing is sent yet. Before ${intent.expires_at}, ${approving}run: stp ${command} --intent ${intent.intent_id}`;
    const used = intent.already_started;
    const prepared = { result: intent, satoKit: signingPacksOf(engine).length > 0 ? { action: id, intent } : {} };
    if (verb === "prepare" && used)
      return { ...prepared, text: `${used.message}\nTo see how it stands: stp status ${used.operation_id}` };
    if (verb === "prepare") return { ...prepared, text: `${describeIntent(intent)}\n${next}` };
    if (!flags.json) note(used?.message ?? describeIntent(intent));
    // An interrupt while planning means "do not start".
    wait.signal?.throwIfAborted();
    return engine.execute({ intent_id: intent.intent_id }, { ...wait, queue: flags.queue });
  });
  return "outcome" in outcome ? resultOfReport(await finalReport(flags, outcome)) : outcome;
}

export function callAction(verb: Verb, [name, ...args]: string[], flags: Flags): Promise<void> {
  return respond(name ?? verb, { ...flags, command: verb }, async () => {
    const all = packsOf(await optionsOf(flags)).flatMap(({ actions }) => actions);
    if (name === undefined || ["-h", "--help"].includes(name)) return listActions(all, verb);
    const action = findAction(all, name, verb === "read" ? "read" : "operation");
    const input = inputFromFlags(`stp ${verb} ${action.id}`, action.description, inputSchemaOf(action).shape, args);
    return typeof input === "string"
      ? { result: { help: input }, text: input }
      : perform(verb, action.id, input, flags);
  });
}

async function withReceipt(engine: AnyEngine, report: BaseReport): Promise<CommandResult & { result: BaseReport }> {
  // An error here must not make an operation that has paid look as if it had failed.
  const receipt =
    signingPacksOf(engine).length > 0 ? await kitReceipt(engine, report).catch(() => undefined) : undefined;
  return { ...resultOfReport(report), result: report, satoKit: { receipt } };
}

export function execute(intent_id: string, flags: Flags): Promise<void> {
  return respond("execute", { ...flags, command: "execute" }, async () => {
    const answer = await withEngine(watching(flags), async (engine, wait) =>
      withReceipt(engine, await engine.execute({ intent_id }, { ...wait, queue: flags.queue })),
    );
    const { outcome, operationId } = answer.result;
    // As in `finalReport`, a pending one may have saved another step since.
    if (outcome !== "pending") return answer;
    return withEngine(flags, async (engine) => withReceipt(engine, await engine.status(operationId)));
  });
}

function describeResumed({ operations, foreignReservations, breach }: Resumed<BaseReport>): string {
  const foreign = (foreignReservations ?? []).map(({ id, type, advice }) => `${type} ${id}. ${advice}`);
  return [
    ...(breach ? [describeWatch(breach)] : []),
    ...(operations.length > 0 ? operations.map(describeReport) : ["No operation is unfinished."]),
    ...listed("The wallet has unfinished reservations that the engine did not start:", foreign),
    ...(foreignReservations ? [] : ["The wallet's own reservations could not be read."]),
  ].join("\n");
}

export function resume(flags: Flags): Promise<void> {
  return respond("resume", flags, async () => {
    const resumed = await withEngine(watching(flags), (engine, wait) => engine.resume(wait));
    const result = {
      ...resumed,
      operations: await Promise.all(resumed.operations.map((it) => finalReport(flags, it))),
    };
    const exitCode = Math.max(
      exitCodeOf(result.operations),
      result.foreignReservations?.length === 0 && !result.breach ? 0 : EXIT.unfinished,
    );
    return { result, text: describeResumed(result), exitCode };
  });
}

export function verifyReceipts(flags: Flags): Promise<void> {
  return respond("receipts.verify", flags, async () => {
    const result = await withEngine(flags, (engine) => engine.verifyReceipts());
    if (result.problem)
      throw new EngineError("error", `The receipts do not verify. ${result.problem} Compare them with a backup.`);
    return { result, text: `All ${result.count} receipts verify.` };
  });
}
