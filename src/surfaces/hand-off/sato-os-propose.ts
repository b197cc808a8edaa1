import { z } from "zod";
import type { DeliveryResult, SatoOsProposal } from "../../../machines/evm/hand-off/model.ts";
import { EngineError, parseOrExplain, refused } from "../../common/errors.ts";
import { viewOf, type BaseIntent } from "../../core/intent-view.ts";
import type { AnyEngine } from "../../engine.ts";
import type { CallsPreview } from "../../packs/evm/planning/preview.ts";
import type { HandOffReport } from "./outside-wallet.ts";
import { release } from "./release.ts";
import { dirSchema, savedAttachment } from "./sato-os-attach.ts";
import {
  baseUrlSchema,
  causeOf,
  cleanerFor,
  errorIn,
  MCP_PATH,
  neverConnected,
  pathSchema,
  post,
  timeoutSchema,
  tokenSchema,
} from "./sato-os-client.ts";

export interface ProposeOptions {
  /** The engine that prepared the intent. */
  engine: AnyEngine;
  /** Where `attachToSatoOs` saved the URL and the token. By default `.sato`. */
  dir?: string;
  /** With `token`, in place of the saved ones. */
  baseUrl?: string;
  token?: string;
  agentId?: string;
  /** Which of the agent's wallets in Sato OS is to sign. */
  walletId?: string;
  mcpEndpoint?: string;
  timeoutMs?: number;
  /** Your word that Sato OS is on the same fork, with a throwaway key. */
  fork?: boolean;
}

/** The proposal of the intent's last call, as Sato OS first answered. */
export interface Proposed extends SatoOsProposal {
  operation_id: string;
  /** One for each call, in the order in which they must be signed. */
  proposals: SatoOsProposal[];
}

const id = z.string().min(1).max(200).optional();
const optionsSchema = z.strictObject({
  engine: z.custom<AnyEngine>(
    (it) => typeof it === "object" && !!it && "core" in it,
    "must be the engine that prepared the intent",
  ),
  ...{ dir: dirSchema, baseUrl: baseUrlSchema.optional(), token: tokenSchema.optional(), agentId: id, walletId: id },
  ...{ mcpEndpoint: pathSchema.optional(), timeoutMs: timeoutSchema, fork: z.boolean().optional() },
});
type Options = z.infer<typeof optionsSchema>;

interface Service {
  baseUrl: string;
  token: string;
  path: string;
  timeoutMs: number;
}

function serviceOf({ baseUrl, token, dir, mcpEndpoint, timeoutMs }: Options): Service {
  if (token && baseUrl) return { baseUrl, token, path: mcpEndpoint ?? MCP_PATH, timeoutMs };
  if (token) throw new EngineError("invalid_input", "A token needs its baseUrl. Give both, or neither.");
  const saved = savedAttachment(dir);
  if (baseUrl && baseUrl !== saved.base_url)
    throw new EngineError(
      "invalid_input",
      `The saved token is for ${saved.base_url}, and goes to no other URL. Leave baseUrl out, or attach to that one.`,
    );
  return { baseUrl: saved.base_url, token: saved.token, path: mcpEndpoint ?? saved.mcp_endpoint, timeoutMs };
}

/** Sato OS's limits. */
const [SUMMARY_MAX, REASON_MAX] = [160, 2_000];

/** The tool's arguments for one step. `satoKitIntent` is in the form of Sato Kit's intents, which have one call each. */
function argumentsOf(intent: BaseIntent & CallsPreview, step: number): object {
  const { intent_id, action, expires_at, policy, simulation, fee_disclosure, steps, review, risks } = intent;
  const { description, unsigned } = (steps as CallsPreview["steps"])[step] as CallsPreview["steps"][number];
  const summary = steps.length > 1 ? `Step ${step + 1} of ${steps.length}: ${description}` : intent.summary;
  const terms = review.map(([label, text]) => `${label}: ${text}.`);
  const reason = [`${intent.summary}.`, `Checked by stp-engine as ${intent_id}, valid until ${expires_at}.`];
  return {
    ...{ intentType: "call_contract", chain: unsigned.chain, targetAddress: unsigned.to, targetLabel: action },
    humanSummary: summary.slice(0, SUMMARY_MAX),
    agentReason: [...reason, ...risks, ...terms].join(" ").slice(0, REASON_MAX),
    satoKitIntent: { intent_id, action, summary, expires_at, policy, simulation, fee_disclosure, unsigned },
  };
}

const optional = z.string().nullable().catch(null);
const acceptedSchema = z.object({
  result: z.object({
    isError: z.literal(false).optional(),
    structuredContent: z.object({
      ...{ intentId: z.string().min(1), status: z.string(), approvalId: optional, tier: optional },
      error: z.null().optional(),
    }),
  }),
});
const resultSchema = z.object({
  result: z.object({
    structuredContent: z.unknown().optional(),
    content: z.array(z.object({ text: z.string().optional() })).catch([]),
  }),
});

/** A refusal throws too. Sato OS has the call by then, and its word does not show that nobody will sign it. */
async function file(service: Service, toolArguments: object): Promise<DeliveryResult> {
  const clean = cleanerFor(service.token);
  const failure = (cause: string): EngineError => new EngineError("error", `Sato OS gave no proposal (${cause}).`);
  const params = { name: "sato_os_create_action_proposal", arguments: toolArguments };
  let reply: unknown;
  try {
    reply = await post(service, service.path, { jsonrpc: "2.0", id: 1, method: "tools/call", params });
  } catch (error) {
    if (neverConnected(error)) return { unsent: `Sato OS could not be reached (${causeOf(error, clean)}).` };
    throw failure(causeOf(error, clean));
  }
  const accepted = acceptedSchema.safeParse(reply).data?.result.structuredContent;
  if (!accepted) {
    const { structuredContent, content } = resultSchema.safeParse(reply).data?.result ?? {};
    throw failure(clean(errorIn(reply) ?? errorIn(structuredContent) ?? content?.[0]?.text ?? "a malformed reply"));
  }
  const { intentId, status, approvalId, tier } = accepted;
  return {
    proposal: {
      ...{ proposal_id: clean(intentId), status: clean(status) },
      ...{ approval_id: approvalId && clean(approvalId), tier: tier && clean(tier) },
    },
  };
}

function errorOf({ operationId, outcome, refusals, nextCheck, handOff, currentStatus }: HandOffReport): EngineError {
  if (handOff?.to === "sato-os" && outcome === "failed") return refused(refusals);
  const words =
    handOff?.to === "sato-os"
      ? [...refusals.map(({ message }) => message), nextCheck ?? `${currentStatus}.`]
      : [`This intent is already ${operationId}, so it was not proposed. See: stp status ${operationId}`];
  return Object.assign(new EngineError("error", words.join(" ")), { operationId });
}

/**
 * Starts a prepared EVM intent's operation, and files its calls in Sato OS for a person to approve and sign there.
 * Each call is sent once at most, and a repeat gives the same proposal. Give the hash to `followHashes` once it is signed.
 *
 * @example
 * ```ts
 * import { proposeIntent } from "stp-engine/sato-os";
 *
 * const { proposal_id, operation_id } = await proposeIntent(await engine.intent(intentId), { engine });
 * console.log(proposal_id, operation_id);
 * ```
 * @throws As `execute` does, before anything is sent. An error with an `operationId` says what to do: do not prepare anew.
 */
export async function proposeIntent(prepared: { intent_id: string }, options: ProposeOptions): Promise<Proposed> {
  const parsed = parseOrExplain(optionsSchema, options, "invalid_input", "The options of proposeIntent are not valid");
  const { intent_id } = parseOrExplain(
    z.object({ intent_id: z.string() }),
    prepared,
    "invalid_input",
    "The intent is not valid",
  );
  const [{ engine, agentId, walletId, fork }, service] = [parsed, serviceOf(parsed)];
  // What is sent comes from the store, so a caller's changes to `prepared` count for nothing.
  const operationId = await release(engine.core, intent_id, {
    ...{ to: "sato-os", fork },
    deliver(intent, step) {
      const view = viewOf(engine.core, intent) as BaseIntent & CallsPreview;
      return file(service, { agentId, walletId, ...argumentsOf(view, step) });
    },
  });
  const report = (await engine.status(operationId)) as HandOffReport;
  const { steps } = await engine.intent(report.intentId);
  const proposals = report.handOff?.proposals ?? [];
  const last = proposals[steps.length - 1];
  if (!last) throw errorOf(report);
  return { ...last, operation_id: operationId, proposals };
}
