import { EngineError, plainText } from "./errors.ts";
import { installedVersion } from "./installed.ts";

/** package.json gives no range for these, because npm would hold a range against users who never load them. */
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

function ignoreMissing(error: unknown): null {
  if (/^(ERR_)?MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? "")) return null;
  throw error;
}

/** Next.js's webpack puts an empty module in the place of a missing peer, so this looks for one known `member`. */
async function peer<T extends object>(name: Peer, member: keyof T, load: () => Promise<T | null>): Promise<T> {
  requireSupported(name);
  const loaded = await load();
  if (loaded?.[member]) return loaded;
  throw new EngineError(
    "not_configured",
    `This needs a package that is not installed. Add it beside stp-engine: npm install ${PEERS[name].install}`,
  );
}

// Bundlers pass over a package that is not installed only where its `import()` stands directly in a `try` block.

export const loadPg = (): Promise<typeof import("pg").default> =>
  peer("pg", "Pool", async () => {
    try {
      return (await import("pg")).default;
    } catch (error) {
      return ignoreMissing(error);
    }
  });

export const loadPgBoss = (): Promise<typeof import("pg-boss")> =>
  peer("pg-boss", "prototype", async () => {
    try {
      return (await import("pg-boss")).default;
    } catch (error) {
      return ignoreMissing(error);
    }
  });

export const loadOpenTelemetry = (): Promise<typeof import("@opentelemetry/api")> =>
  peer("@opentelemetry/api", "metrics", async () => {
    try {
      return await import("@opentelemetry/api");
    } catch (error) {
      return ignoreMissing(error);
    }
  });
