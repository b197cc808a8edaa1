import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import type { IntentRef } from "../../machines/payments/turn.ts";
import { EngineError, type Refusal } from "../common/errors.ts";
import { isoDate, type Clock } from "../runtime/clock.ts";
import { table, type Transaction } from "../store/store.ts";
import { canonical, digestOf, sha256 } from "../common/digest.ts";

export const refusalSchema: z.ZodType<Refusal> = z.object({
  rule: z.string(),
  limit: z.string(),
  observed: z.string(),
  message: z.string(),
  retryable: z.literal(true).optional(),
  payment: z.int().optional(),
});

export const amountsSchema = z.record(z.string(), z.string().regex(/^\d+(\.\d+)?$/));

/** An intent's id seals its parsed fields, so renaming one, or adding one with a default, would void every saved intent. */
export const intentSchema = z.object({
  id: z.string(),
  action: z.string(),
  chain: z.string(),
  summary: z.string(),
  spending: z.object({
    amounts: amountsSchema,
    assets: z.array(z.string()),
    recipients: z.array(z.string()),
    companions: z.array(z.string()).optional(),
    pastCaps: z.boolean().optional(),
  }),
  /** The normalized input. */
  terms: z.record(z.string(), z.unknown()),
  idempotencyKey: z.string().nullable(),
  preview: z.record(z.string(), z.unknown()),
  plan: z.unknown(),
  refusals: z.array(refusalSchema),
  /** Why a person must approve it, whatever the policy says. */
  approval: z.array(z.string()),
  /** The operation that it takes a lock from. */
  displaces: z.string().nullable(),
  /** Where its locks have more holders than one, the others. */
  alsoDisplaces: z.array(z.string()).optional(),
  /** The proposal's `priority`. */
  standing: z.enum(["ordinary", "rescue", "protective", "urgent"]),
  locks: z.array(z.string()).optional(),
  live: z.boolean().optional(),
  review: z.array(z.tuple([z.string(), z.string()])).optional(),
  memo: z.string().optional(),
  /** For a plan of payments: the chains that they are on. */
  chains: z.array(z.string()).optional(),
  deliversOn: z.string().optional(),
  /** For one of a plan's payments: the plan's operation, and the key that its caller gave. */
  partOf: z.object({ planId: z.string(), key: z.string().nullable() }).optional(),
  expiresAt: z.number(),
  nonce: z.string(),
  /** Of all the above but the id. */
  paramsDigest: z.string(),
});
export type IntentRecord = z.infer<typeof intentSchema>;

export const isProtective = ({ standing }: Pick<IntentRecord, "standing">): boolean =>
  standing === "protective" || standing === "urgent";

/** The action whose operation, a plan, pays through one operation of a pack for each payment. */
export const PAYMENTS_SEND = "payments.send";

/** Callers' idempotency keys are stored with this prefix, so that they cannot collide with the engine's own. */
export const CALLER = "caller ";

/** The prefix of the keys of operations that a watcher starts. */
export const WATCHER = "watch ";

export const intents = table("intents", intentSchema);
const secrets = table("secrets", z.hex().length(64));

/** What refuses an intent even when it waits its turn for a lock. */
export const lastingRefusals = ({ refusals }: { refusals: Refusal[] }): Refusal[] =>
  refusals.filter(({ retryable }) => !retryable);

export const intentIdSchema = z
  .string()
  .trim()
  .regex(/^si_[\w-]{43}$/, "must be the intent_id that prepare gave, which starts with si_");

/** An intent starts one operation at most, so a repeated `execute` finds it by name. */
export const operationIdOf = (intentId: string): string => `op_${sha256(intentId).slice(0, 20)}`;

async function secretOf(tx: Transaction): Promise<Buffer> {
  const stored = await tx.get(secrets, "intents");
  const secret = stored ?? randomBytes(32).toString("hex");
  if (!stored) tx.put(secrets, "intents", secret);
  return Buffer.from(secret, "hex");
}

export const macOf = async (tx: Transaction, text: string): Promise<string> =>
  createHmac("sha256", await secretOf(tx))
    .update(text)
    .digest("hex");

export function expiryRefusals({ expiresAt }: IntentRecord, clock: Clock, now = clock.now()): Refusal[] {
  const [limit, observed] = [isoDate(clock, expiresAt), isoDate(clock, now)];
  return now < expiresAt
    ? []
    : [{ rule: "intent_ttl", limit, observed, message: `The intent expired at ${limit}. Prepare it again.` }];
}

/** The id covers the terms, the plan, the verdict and the expiry, so an edit to any of them voids the intent. */
export function intentIdFor(
  secret: Uint8Array,
  sealed: { action: string; params_digest: string; expires_at: string; nonce: string },
): string {
  return `si_${createHmac("sha256", secret).update(canonical(sealed)).digest("base64url")}`;
}

const paramsDigestOf = (intent: Partial<IntentRecord>): string =>
  digestOf({ ...intent, id: undefined, paramsDigest: undefined });

const seal = (secret: Uint8Array, intent: IntentRef): string =>
  intentIdFor(secret, {
    action: intent.action,
    params_digest: intent.paramsDigest,
    expires_at: new Date(intent.expiresAt).toISOString(),
    nonce: intent.nonce,
  });

export const intentIdOf = async (tx: Transaction, intent: IntentRef): Promise<string> =>
  seal(await secretOf(tx), intent);

export async function saveIntent(
  tx: Transaction,
  draft: Omit<IntentRecord, "id" | "nonce" | "paramsDigest">,
): Promise<IntentRecord> {
  const salted = { ...draft, nonce: randomBytes(16).toString("base64url") };
  const unsealed = { ...salted, paramsDigest: paramsDigestOf(salted) };
  const intent = { id: await intentIdOf(tx, unsealed), ...unsealed };
  tx.archive(intents, intent.id, intent);
  return intent;
}

export async function loadIntent(tx: Transaction, id: string): Promise<IntentRecord> {
  const intent = await tx.getArchived(intents, id);
  if (!intent) {
    throw new EngineError(
      "invalid_input",
      `This store has no intent ${id}. Use the one that prepared it, or prepare again.`,
    );
  }
  const secret = Buffer.from((await tx.get(secrets, "intents")) ?? "", "hex");
  if (
    intent.id !== id ||
    intent.paramsDigest !== paramsDigestOf(intent) ||
    !timingSafeEqual(Buffer.from(seal(secret, intent)), Buffer.from(id))
  ) {
    throw new EngineError("error", `The intent ${id} was changed after it was prepared, and is void. Prepare again.`);
  }
  return intent;
}

/** `null` for one that has been pruned. */
export const findIntent = async (tx: Transaction, id: string): Promise<IntentRecord | null> =>
  (await tx.getArchived(intents, id)) ? loadIntent(tx, id) : null;
