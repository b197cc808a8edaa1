import { isBuiltin } from "node:module";
import { relative } from "node:path";
import { defineConfig, type DepsConfig } from "tsdown";
import manifest from "./package.json" with { type: "json" };
import { licenceNotices } from "./scripts/licence-notices.ts";

/**
 * Installed whole, these would treble the package's size, and clash with a host's own version of @solana/kit. The parts
 * that are used go into chunks that load with their pack.
 */
const INLINED = /^(viem|@solana\/kit|@solana-program\/(compute-budget|memo|system|token)|micro-ordinals)(\/|$)/;

/** Finding and linking the hundreds of files in these would take most of a short command's time. */
const INLINED_IN_COMMAND =
  /^(zod|xstate|bitcoinjs-lib|@noble|@scure|@exodus|@magiceden-oss|lossless-json|lowdb|commander|@inquirer|cli-table3|log-update|quick-lru|big\.js|canonicalize|env-paths|shlex|p-map|@statelyai)(\/|$)/;

/**
 * The optional peers are listed in `peerDependenciesMeta` alone. npm would hold a peer's own peers against a host that
 * has not even installed it, and refuse one with zod 3 for the sake of @openai/agents.
 */
const PEERS = Object.keys(manifest.peerDependenciesMeta)
  .filter((name) => !INLINED.test(name))
  .map((name) => new RegExp(`^${name}(/|$)`));

/** An inlined package brings its own dependencies: viem's @noble/hashes is another major than ours. */
const inlining = (...patterns: RegExp[]): DepsConfig => ({
  alwaysBundle: (id, importer) =>
    patterns.some((pattern) => pattern.test(id)) ||
    (!isBuiltin(id) && relative(".", importer ?? ".").includes("node_modules")),
  neverBundle: PEERS,
  onlyBundle: false,
});

const node = { target: "node20", fixedExtension: false, logLevel: "warn", checks: { pluginTimings: false } } as const;

export default defineConfig([
  {
    ...node,
    entry: {
      index: "src/index.ts",
      evm: "src/evm.ts",
      solana: "src/solana.ts",
      x402: "src/x402.ts",
      policy: "src/policy.ts",
      signers: "src/signers.ts",
      "sato-os": "src/sato-os.ts",
      mcp: "src/surfaces/mcp/server.ts",
      postgres: "src/postgres.ts",
      testing: "src/testing.ts",
      "*": "src/surfaces/hosts/*.ts",
    },
    deps: inlining(INLINED),
    plugins: [licenceNotices()],
    dts: true,
  },
  {
    ...node,
    entry: { stp: "src/surfaces/cli/stp.ts" },
    // Node loads CommonJS faster, which a short command notices.
    format: "cjs",
    deps: inlining(INLINED, INLINED_IN_COMMAND),
    plugins: [licenceNotices()],
    // Names stay, so that a stack trace can be read.
    minify: { mangle: false, compress: false },
    dts: false,
  },
  {
    entry: { "inspector/page": "src/surfaces/inspector/page/main.ts" },
    platform: "browser",
    target: "es2023",
    dts: false,
    logLevel: "warn",
    copy: ({ outDir }) => [{ from: "src/surfaces/inspector/page/*.{html,css}", to: `${outDir}/inspector` }],
  },
]);
