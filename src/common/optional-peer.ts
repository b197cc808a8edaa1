import { EngineError, plainText } from "./errors.ts";
import { installedVersion } from "./installed.ts";

/** package.json takes any version of these, because npm would hold a range against users who never load them. */
const PEERS = {
  ai: { from: "6.0.0", install: "ai@6" },
  "@langchain/core": { from: "1.0.0", install: "@langchain/core@1" },
  "@openai/agents": { from: "0.20.0", install: "@openai/agents@latest" },
  "@opentelemetry/api": { from: "1.9.0", install: "@opentelemetry/api@1" },
  pg: { from: "8.11.3", install: "pg@8" },
  // The store writes to pg-boss's tables itself, and another major would create or migrate them to another layout.
  "pg-boss": { from: "10.0.0", below: "11", install: "pg-boss@10" },
};
type Peer = keyof typeof PEERS;

const isBefore = (version: string, other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0;

/** Throws if the installed version of an optional peer is one that would misbehave. */
export function requireSupported(name: Peer): void {
  const { from, below, install }: { from: string; below?: string; install: string } = PEERS[name];
  const version = installedVersion(name);
  if (version === undefined || (!isBefore(version, from) && (!below || isBefore(version, below)))) return;
  const range = below ? `from ${from} and below ${below}` : `${from} or later`;
  throw new EngineError(
    "not_configured",
    `This needs ${name} ${range}, and ${plainText(version)} is installed. Run: npm install ${install}`,
  );
}

function explain(name: Peer, error: unknown): unknown {
  if (!/^(ERR_)?MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? "")) return error;
  return new EngineError(
    "not_configured",
    `This needs a package that is not installed. Add it beside stp-engine: npm install ${PEERS[name].install}`,
  );
}

// Bundlers pass over a package that is not installed only where its `import()` stands directly in a `try` block.

export async function loadPg(): Promise<typeof import("pg").default> {
  requireSupported("pg");
  try {
    return (await import("pg")).default;
  } catch (error) {
    throw explain("pg", error);
  }
}

export async function loadPgBoss(): Promise<typeof import("pg-boss")> {
  requireSupported("pg-boss");
  try {
    return (await import("pg-boss")).default;
  } catch (error) {
    throw explain("pg-boss", error);
  }
}

export async function loadOpenTelemetry(): Promise<typeof import("@opentelemetry/api")> {
  requireSupported("@opentelemetry/api");
  try {
    return await import("@opentelemetry/api");
  } catch (error) {
    throw explain("@opentelemetry/api", error);
  }
}
