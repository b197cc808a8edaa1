import fs from "node:fs";
import { z } from "zod";
import { messageOf, plainText } from "../../common/errors.ts";
import { HttpError, httpEndpoint } from "../../common/http.ts";
import { readJsonFile } from "../../common/json-file.ts";
import { toolNameOf } from "../../core/find-action.ts";
import { readVariables, variable } from "../../core/variables.ts";
import { SATO_URL } from "../../packs/signing/services.ts";

// What `stp doctor --online` reads from Sato. It is about Sato Kit's own code and templates, and decides nothing here.

const TIMEOUT_MS = 3_000;
const FILE_BYTES_MAX = 1024 * 1024;
const NOT_ASKED = "not asked for; add --online";

const statusOn = (branch: string): string =>
  `https://raw.githubusercontent.com/satohubai/sato-agent-templates/${branch}/actions-status.json`;

const url = variable(z.url({ protocol: /^https?$/, error: "must be a URL that starts with http: or https:" }));
const urlsSchema = z.object({ STP_SATO_STATUS_URL: url, STP_SATO_URL: url });
const words = z.string().transform(plainText);
const detail = words.optional().catch(undefined);

async function ask<T>(base: string, path: string, schema: z.ZodType<T>, body?: object): Promise<T> {
  const parsed = schema.safeParse(await httpEndpoint(base, () => TIMEOUT_MS)(path, body));
  if (parsed.success) return parsed.data;
  throw new Error(`the reply is malformed: ${messageOf(parsed.error)}`);
}

const rowSchema = z.object({
  id: z.string(),
  result: z.enum(["green", "red", "error", "unknown"]).catch("unknown"),
  last_green: z.iso.date().optional().catch(undefined),
  failing_step: detail,
  upstream_version: detail,
});
/** The file also lists other projects' actions, whose rows may be of any shape. */
const statusSchema = z.object({
  schema: z.literal("sato.action-status/v1"),
  actions: z.array(rowSchema.nullable().catch(null)),
});

type ActionRow = Omit<z.infer<typeof rowSchema>, "result"> & { name: string; result: string };

export interface ActionStatus {
  status_source: "reachable" | "unreachable";
  status_url: string | null;
  status_reason?: string;
  actions: ActionRow[];
}

export async function readActionStatus(ids: string[], online: boolean): Promise<ActionStatus> {
  const unread = (status_url: string | null, status_reason: string): ActionStatus => ({
    ...{ status_source: "unreachable", status_url, status_reason },
    actions: ids.map((id) => ({ id, name: toolNameOf(id), result: "unknown" })),
  });
  async function readAt(at: string, fallback?: string): Promise<ActionStatus> {
    try {
      const { actions: rows } = await ask(at, "/", statusSchema);
      const actions = ids.map((id): ActionRow => {
        const name = toolNameOf(id);
        const row = rows.find((it) => it?.id === `sato-kit:${id}` || it?.id === `sato-kit:${name}`);
        return { result: "not_listed", ...row, id, name };
      });
      return { status_source: "reachable", status_url: plainText(at), actions };
    } catch (error) {
      // The copy on the main branch is no longer updated, so it stands in only where the other does not exist.
      if (fallback && error instanceof HttpError && error.status === 404) return readAt(fallback);
      return unread(plainText(at), plainText(messageOf(error)));
    }
  }
  if (!online) return unread(null, NOT_ASKED);
  const { STP_SATO_STATUS_URL: stated } = readVariables(urlsSchema, process.env);
  return stated ? readAt(stated) : readAt(statusOn("status"), statusOn("main"));
}

const version = words.nullable().default(null);
const driftSchema = z.object({
  schema: z.literal("sato.template-drift/v1"),
  template: z.object({
    ...{ id: words, framework: words, pinned_version: version, pinned_digest: version },
    ...{ latest_version: version, latest_digest: version, latest_last_green: version },
  }),
  changes: z
    .array(
      z.object({
        key: words,
        kind: z.enum(["template_update", "custody_change", "upstream_break"]),
        title: words,
        body_markdown: z.string(),
        evidence_urls: z.array(words).max(100),
      }),
    )
    .max(1_000),
});

export type Drift =
  | { state: "not_applicable" | "unavailable"; reason: string }
  | ({ state: "checked" } & Omit<z.infer<typeof driftSchema>, "schema">);

function templateFile(name: string): unknown {
  const stats = fs.statSync(name, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > FILE_BYTES_MAX) throw new Error(`${name} must be a file of at most 1 MiB`);
  try {
    return readJsonFile(name);
  } catch (error) {
    throw new Error(`${name} cannot be read: ${messageOf(error)}`, { cause: error });
  }
}

/** Sends the working directory's two template files to Sato, and gives the changes that it names. */
export async function readDrift(online: boolean): Promise<Drift> {
  if (!fs.existsSync("sato.create.json"))
    return { state: "not_applicable", reason: "there is no sato.create.json here" };
  if (!online) return { state: "unavailable", reason: NOT_ASKED };
  const { STP_SATO_URL: base = SATO_URL } = readVariables(urlsSchema, process.env);
  try {
    const files = { create: templateFile("sato.create.json"), lock: templateFile("sato.lock.json") };
    const { template, changes } = await ask(base, "/api/create/drift", driftSchema, files);
    return { state: "checked", template, changes };
  } catch (error) {
    return { state: "unavailable", reason: plainText(messageOf(error)) };
  }
}
