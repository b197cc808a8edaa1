import { defineConfig } from "tsdown";

/** Finding and linking the hundreds of files in these would take most of a short command's time. */
const INLINED =
  /^(zod|xstate|bitcoinjs-lib|@noble|@scure|@exodus|@magiceden-oss|micro-ordinals|lossless-json|lowdb|commander|@inquirer|cli-table3|log-update|quick-lru|big\.js|canonicalize|env-paths|shlex|p-map)(\/|$)/;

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
    dts: true,
  },
  {
    ...node,
    entry: { stp: "src/surfaces/cli/stp.ts" },
    // Node loads CommonJS faster, which a short command notices.
    format: "cjs",
    deps: { alwaysBundle: [INLINED], onlyBundle: false },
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
