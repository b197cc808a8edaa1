import fs from "node:fs";
import { join, resolve } from "node:path";
import { z } from "zod";
import { EngineError, messageOf, parseOrExplain } from "../../common/errors.ts";
import { readJsonFile } from "../../common/json-file.ts";
import { makeDirectory, readIfPresent, replaceAtomically } from "../../store/file/files.ts";
import {
  baseUrlSchema,
  causeOf,
  cleanerFor,
  errorIn,
  MCP_PATH,
  pathSchema,
  post,
  timeoutSchema,
  tokenSchema,
} from "./sato-os-client.ts";

const FILE = "sato-os.json";
const FORMAT = "stp.sato-os/v1";
/** The temporary file of a write holds the token too. */
const IGNORED = `${FILE}*`;

export const dirSchema = z.string().min(1).default(".sato");

const savedSchema = z.object({
  /** The file that Sato Kit writes has none. */
  format: z.literal(FORMAT).optional(),
  base_url: baseUrlSchema,
  mcp_endpoint: pathSchema,
  token: tokenSchema,
});

/** What `attachToSatoOs` saved. Not for export from the package, since it holds the token. */
export function savedAttachment(dir: string): z.infer<typeof savedSchema> {
  const path = resolve(dir, FILE);
  try {
    return savedSchema.parse(readJsonFile(path));
  } catch (error) {
    const cause = fs.existsSync(path) ? `cannot be used (${messageOf(error)})` : "does not exist";
    throw new EngineError(
      "not_configured",
      `${path} ${cause}. Call attachToSatoOs, or give the dir that it was given.`,
    );
  }
}

function ignoreInGit(dir: string): void {
  const path = join(dir, ".gitignore");
  const text = readIfPresent(path) ?? "";
  if (!text.split(/\r?\n/).includes(IGNORED)) fs.appendFileSync(path, `${/[^\n]$/.test(text) ? "\n" : ""}${IGNORED}\n`);
}

export interface AttachOptions {
  baseUrl: string;
  name: string;
  /** What the agent does, in at least 12 characters. */
  goal: string;
  /** The wallets that Sato OS is to watch. */
  walletAddresses: string[];
  chains: string[];
  agentType?: string;
  endpointUrl?: string;
  passportSlug?: string;
  /** Where the token is kept. By default `.sato`. */
  dir?: string;
  /** Replaces a saved token. */
  overwrite?: boolean;
  timeoutMs?: number;
}

export interface Attached {
  agent_id: string;
  agent_slug: string;
  open_at: string;
  mcp_endpoint: string;
  config_path: string;
}

const text = z.string().trim().min(1).max(2_000);
const optionsSchema = z.strictObject({
  ...{ baseUrl: baseUrlSchema, name: text, goal: text.min(12) },
  ...{ walletAddresses: z.array(text).min(1).max(100), chains: z.array(text).max(100) },
  ...{ agentType: text.optional(), endpointUrl: text.optional(), passportSlug: text.optional() },
  ...{ dir: dirSchema, overwrite: z.boolean().default(false), timeoutMs: timeoutSchema },
});

const replySchema = z.object({
  ok: z.literal(true),
  data: z.object({
    agent: z.object({
      id: z.string().min(1),
      slug: z.string().catch(""),
      open_at: z.string().optional().catch(undefined),
    }),
    apiToken: tokenSchema,
    // The token goes to no other host than the one that issued it, whatever the reply names.
    mcpEndpoint: pathSchema.catch(MCP_PATH),
  }),
});

/**
 * Registers this agent with a Sato OS, and saves the token that it issues in `.sato/sato-os.json`, which only its owner
 * can read and git ignores. The token is never returned.
 *
 * @example
 * ```ts
 * import { attachToSatoOs } from "stp-engine/sato-os";
 *
 * const { open_at } = await attachToSatoOs({
 *   baseUrl: "https://os.example.com",
 *   name: "Payroll",
 *   goal: "Pays the week's invoices in USDC",
 *   walletAddresses: ["0x70997970C51812dc3A010C7d01b50e0d17dc79C8"],
 *   chains: ["base"],
 * });
 * console.log(open_at);
 * ```
 * @throws `invalid_input`, also where a token is saved already, and `error` when Sato OS gives none.
 */
export async function attachToSatoOs(options: AttachOptions): Promise<Attached> {
  const { baseUrl, dir, overwrite, timeoutMs, ...agent } = parseOrExplain(
    optionsSchema,
    options,
    "invalid_input",
    "The options of attachToSatoOs are not valid",
  );
  const path = resolve(dir, FILE);
  if (!overwrite && fs.existsSync(path))
    throw new EngineError("invalid_input", `${path} holds a token already. To replace it, pass overwrite: true.`);
  // Before the request, so that a folder which cannot be written does not cost a token.
  makeDirectory(resolve(dir));
  ignoreInGit(dir);
  const failure = (cause: string): EngineError =>
    new EngineError("error", `Sato OS gave no token (${cause}). See whether it lists the agent before you try again.`);
  const reply = await post({ baseUrl, timeoutMs }, "/api/os/agents/attach", { ...agent, issueToken: true }).catch(
    (error: unknown) => Promise.reject(failure(causeOf(error, cleanerFor(undefined)))),
  );
  const parsed = replySchema.safeParse(reply);
  if (!parsed.success) throw failure(cleanerFor(undefined)(errorIn(reply) ?? messageOf(parsed.error)));
  const {
    agent: { id, slug, open_at = `/os/agents/${id}` },
    apiToken: token,
    mcpEndpoint,
  } = parsed.data.data;
  const clean = cleanerFor(token);
  const shown = { agent_id: clean(id), agent_slug: clean(slug), mcp_endpoint: clean(mcpEndpoint) };
  const saved = { format: FORMAT, base_url: baseUrl, ...shown, mcp_endpoint: mcpEndpoint, token };
  // A file that is there already would keep its mode.
  fs.rmSync(`${path}.tmp`, { force: true });
  replaceAtomically(path, `${JSON.stringify({ ...saved, attached_at: new Date().toISOString() }, null, 2)}\n`);
  return { ...shown, open_at: clean(open_at), config_path: path };
}
