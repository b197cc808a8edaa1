import { z } from "zod";
import { grouped } from "../../machines/model/amount.ts";
import { deskOf, type Engine, type Intent } from "../engine.ts";
import { plainText } from "../errors.ts";
import { startedBy } from "../kit/admission.ts";
import { isApproved } from "../kit/approvals.ts";
import { intentIdSchema, loadIntent } from "../kit/intents.ts";

/** What a person is shown. It comes from the sealed intent, and has nothing in it that the model wrote. */
export function approvalText(intent: Intent): string {
  const { asset, fee_rate, steps, risks, approval, waivers } = intent;
  const warnings = [...approval, ...risks, ...waivers.map((waiver) => `The policy waives the ${waiver} check.`)];
  return [
    `${plainText(intent.summary)}.`,
    `Network:     ${intent.network}`,
    `Operation:   ${intent.action}`,
    `Amount:      ${grouped(asset.amount)} ${plainText(asset.name)}`,
    `Destination: ${plainText(intent.to)}`,
    `Fees:        about ${grouped(intent.fees_sats)} sats${fee_rate === null ? "" : `, at ${fee_rate} sat/vB`}`,
    `Channel:     ${intent.channel_id ?? "none"}`,
    `Expires:     ${intent.expires_at}`,
    ...steps.map(({ description }, index) => `Step ${index + 1}:      ${description}`),
    ...warnings.map((warning) => `Risk:        ${warning}`),
  ].join("\n");
}

/** `always` asks a person before each `execute`; `policy`, only when the intent needs it. */
export type Asking = "always" | "policy";

/** The intent in an `execute` call's arguments, if a person is to be asked about it now. */
export async function awaitingPerson(engine: Engine, args: unknown, asking: Asking): Promise<Intent | null> {
  const id = z.object({ intent_id: intentIdSchema }).safeParse(args).data?.intent_id;
  // What cannot be executed is left for `execute` to refuse.
  const intent = id ? await engine.intent(id).catch(() => null) : null;
  if (!intent?.policy.ok || (asking === "policy" && intent.approval.length === 0)) return null;
  const { store, clock } = deskOf(engine);
  const settled = await store.transact(async (tx) => {
    const record = await loadIntent(tx, intent.intent_id);
    return clock.now() >= record.expiresAt || (await isApproved(tx, record.id)) || !!(await startedBy(tx, record));
  });
  return settled ? null : intent;
}
