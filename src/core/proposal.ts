import { z } from "zod";
import { EngineError, parseOrExplain, plainText, redactingErrors } from "../common/errors.ts";
import { firstNotStorable, fromJson, toJson } from "../common/json.ts";
import type { Action, Holding } from "./action.ts";
import { chainsOf, type EngineCore } from "./core.ts";
import { findAction } from "./find-action.ts";
import { holdingSchema } from "./history/books.ts";
import { parseInput } from "./input.ts";
import { amountsSchema, CALLER, intentSchema, refusalSchema, type IntentRecord } from "./intents.ts";
import type { Pack } from "./pack.ts";
import { inPolicySpelling } from "./policy/evaluate.ts";

type NormalizedRequest = Pick<IntentRecord, "action" | "terms" | "idempotencyKey">;

const texts = z.array(z.string());
const proposalSchema = z.strictObject({
  summary: z.string().min(1),
  plan: z.unknown().default(null),
  spending: intentSchema.shape.spending.extend({
    amounts: z.record(z.string(), z.union([z.string(), z.bigint().transform(String)])).pipe(amountsSchema),
    assets: texts.optional(),
  }),
  chain: z.string().min(1).optional(),
  live: z.boolean().default(true),
  locks: z.array(z.string().min(1)).optional(),
  preview: z.looseObject({}).default({}),
  review: intentSchema.shape.review,
  risks: texts.optional(),
  memo: z.string().optional(),
  holdings: z.array(holdingSchema).default([]),
  chains: texts.optional(),
  deliversOn: z.string().optional(),
  refusals: z.array(refusalSchema).default([]),
  approval: texts.default([]),
  expiresAt: z.number().optional(),
  priority: z.enum(["rescue", "protective", "urgent"]).optional(),
});

/** Finds an action of one kind, with its pack and that pack's context. */
export async function connectAction<Kind extends "read" | "operation">(
  core: EngineCore,
  name: string,
  kind: Kind,
  given: unknown,
): Promise<{ action: Extract<Action, { kind: Kind }>; pack: Pack; input: Record<string, unknown>; context: unknown }> {
  const action = findAction(core.registry.actions, name, kind);
  const input = parseInput(action, given);
  const pack = core.registry.packOf(action.id) as Pack;
  return { action, pack, input, context: await core.contextOf(pack) };
}

/** What is asked for, in one spelling, and who plans it. */
export interface Asked {
  action: Extract<Action, { kind: "operation" }>;
  pack: Pack;
  context: unknown;
  input: Record<string, unknown>;
  request: NormalizedRequest;
}

export async function requestOf(core: EngineCore, name: string, given: unknown): Promise<Asked> {
  const { action, pack, context, input: parsed } = await connectAction(core, name, "operation", given);
  const { idempotency_key: key, ...typed } = parsed;
  // The input goes through JSON first, so the action sees exactly what is stored and what a repeated request is
  // compared with.
  const input = fromJson(
    toJson((await redactingErrors(() => action.normalize?.(typed, context))) ?? typed),
  ) as Asked["input"];
  const idempotencyKey = typeof key === "string" ? CALLER + key : null;
  const identity = (await action.identify?.(input, idempotencyKey, context)) ?? { terms: input, idempotencyKey };
  return { action, pack, context, input, request: { action: action.id, ...identity } };
}

function checkedProposal(actionId: string, given: unknown): z.infer<typeof proposalSchema> {
  const what = `${actionId} proposed something that is not valid`;
  const proposal = parseOrExplain(proposalSchema, given, "error", what);
  const path = firstNotStorable(proposal.plan, "plan") ?? firstNotStorable(proposal.preview, "preview");
  if (path !== null) throw new EngineError("error", `${what}: ${plainText(path)} is neither JSON nor a bigint.`);
  return proposal;
}

/** An intent's fields that do not depend on the store or the clock. */
export type Draft = Omit<IntentRecord, "id" | "nonce" | "paramsDigest" | "expiresAt" | "displaces">;

/** Has an action plan a request on live evidence. Its refusals and approvals are its own, and not yet the policy's. */
export async function draftOf(
  core: EngineCore,
  { action, pack, context, input, request }: Asked,
): Promise<{ draft: Draft; holdings: Holding[]; quoteEndsAt: number }> {
  const proposal = checkedProposal(
    action.id,
    await redactingErrors(() => action.propose(structuredClone(input), context, request.idempotencyKey)),
  );
  const { summary, plan, spending, preview, risks, review, live, priority, refusals, approval, memo, chains } =
    proposal;
  const { chain = chainsOf(pack, core)[0] ?? pack.id, locks = [chain], deliversOn } = proposal;
  const draft = {
    ...request,
    ...{ summary, plan, chain, chains, live, review, memo, refusals, approval, locks: [...new Set(locks)] },
    ...(deliversOn && { deliversOn }),
    spending: inPolicySpelling(
      { ...spending, assets: spending.assets ?? Object.keys(spending.amounts) },
      core.policy(),
    ),
    preview: { ...preview, ...(risks && { risks }) },
    standing: priority ?? ("ordinary" as const),
  };
  return { draft, holdings: proposal.holdings, quoteEndsAt: proposal.expiresAt ?? Infinity };
}
