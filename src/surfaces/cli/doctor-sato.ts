import fs from "node:fs";
import { resolve } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { coreVariables } from "../../core/variables.ts";
import type { AnyEngine } from "../../engine.ts";
import { readActionStatus, readDrift, type ActionStatus, type Drift } from "../sato-kit/online.ts";
import { networkOf, signerKindOf, signingPacksOf } from "../sato-kit/status.ts";

function describeStatus({ status_url, status_reason, actions }: ActionStatus): string[] {
  if (status_reason) return [`Sato's action status could not be read from ${status_url} (${status_reason}).`];
  const rows = actions.map(({ id, result, last_green, failing_step }) =>
    [
      `  ${result.padEnd(10)} ${id}`,
      ...(last_green ? [`last passed on ${last_green}`] : []),
      ...(result === "red" && failing_step ? [`fails at ${failing_step}`] : []),
    ].join(", "),
  );
  return ["Sato's nightly results, which are for Sato Kit's own code:", ...rows];
}

function describeDrift(drift: Drift): string[] {
  if (drift.state !== "checked") return [`Template drift was not checked (${drift.reason}).`];
  const { id, pinned_version, latest_version } = drift.template;
  return [
    `The template ${id} is pinned at ${pinned_version ?? "no version"}, and the latest is ${latest_version ?? "unknown"}. Changes: ${drift.changes.length}.`,
    ...drift.changes.map(({ kind, title, evidence_urls }) => `  ${[`${kind}: ${title}`, ...evidence_urls].join(" ")}`),
  ];
}

function policyOf({ core }: AnyEngine): object {
  const { cwd = "", env, policy = coreVariables(env).STP_POLICY ?? "policy.json" } = core.configuration;
  // An engine does not open under a policy that is not valid.
  if (typeof policy !== "string") return { valid: true, path: null, source: "setup" };
  const path = resolve(cwd, policy);
  return fs.existsSync(path) ? { valid: true, path, source: "file" } : { valid: true, path: null, source: "default" };
}

/** The fields of Sato Kit's doctor, for an engine that has its actions or a user who asks for them. */
export async function examineAsSatoKit(
  engine: AnyEngine,
  online: boolean,
): Promise<{ fields: object; lines: string[] }> {
  const packs = signingPacksOf(engine);
  if (packs.length === 0 && !online) return { fields: {}, lines: [] };
  const ids = engine.core.registry.packs.flatMap((pack) =>
    packs.includes(pack) || pack.id === "x402" ? pack.actions.map(({ id }) => id) : [],
  );
  const [status, drift, kind] = await Promise.all([
    readActionStatus(ids, online),
    readDrift(online),
    signerKindOf(engine),
  ]);
  return {
    fields: {
      ...{ kit_version: manifest.version, node_version: process.versions.node, policy: policyOf(engine) },
      ...{ network: networkOf(engine), signer: kind ? { configured: true, kind } : { configured: false } },
      ...{ ...status, drift },
    },
    lines: online ? [...describeStatus(status), ...describeDrift(drift)] : [],
  };
}
