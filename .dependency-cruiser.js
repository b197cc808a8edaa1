const forbid = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });
const under = (...folders) => `^src/(${folders.join("|")})/`;

/** Each of these layers may import only those before it, and of machines/ only its amounts, refusals and payments. */
const LAYERS = ["common", "store", "runtime", "core", "recording"];
const BITCOIN_LIBRARIES = "node_modules/(bitcoinjs-lib|tiny-secp256k1|@noble/secp256k1)/";
/** The database keeps one clock for all its stores, and saves each operation's wake-up in the commit of its step. */
const POSTGRES = "^src/store/postgres/";

export default {
  forbidden: [
    forbid("cycle", "Imports run one way, types included.", {}, { circular: true }),
    forbid("unresolved", "An import names a file that exists.", {}, { couldNotResolve: true }),
    forbid(
      "pure-machines",
      "Machines import only xstate, zod and each other.",
      { path: "^machines/" },
      { pathNot: "^machines/|node_modules/(xstate|zod)/" },
    ),
    ...LAYERS.map((layer, index) =>
      forbid(
        `layer-${layer}`,
        "It imports only the layers below it, and so no pack.",
        { path: under(layer), pathNot: POSTGRES },
        {
          path: `^(src|machines)/|${BITCOIN_LIBRARIES}`,
          pathNot: [under(...LAYERS.slice(0, index + 1)), "^machines/(amount|refusal|payments/)"],
        },
      ),
    ),
    forbid(
      "layer-postgres",
      "The database sits below the core.",
      { path: POSTGRES },
      { path: `^(src|machines)/|${BITCOIN_LIBRARIES}`, pathNot: under("common", "store", "runtime") },
    ),
    forbid(
      "pack-below-engine",
      "A pack imports no other pack, no surface and not the facade. Those that sign share src/packs/signing/.",
      { path: "^src/packs/([^/.]+)", pathNot: ["^src/packs/stp/config/embedded", "^src/packs/x402/"] },
      { path: "^src/", pathNot: [under(...LAYERS), "^src/packs/($1|signing)[/.]"] },
    ),
    forbid(
      "x402-on-its-payers",
      "x402 also uses the two packs that sign for it.",
      { path: "^src/packs/x402/" },
      { path: "^src/", pathNot: [under(...LAYERS), "^src/packs/(x402|signing|evm|solana)/"] },
    ),
    forbid(
      "clients",
      "The wallet's and the chains' clients only turn replies into values.",
      { path: "^src/packs/stp/(wallet|chain)/" },
      { path: "^src/", pathNot: ["^src/common/", "^src/packs/stp/(wallet|chain)/"] },
    ),
    forbid(
      "independent-devnet",
      "A devnet is the tests' oracle, so it shares no code with the engine but the loading of packages.",
      { path: "^src/testing/[^/]+/devnet/" },
      { path: "^(src|machines)/", pathNot: ["^src/testing/[^/]+/devnet/", "^src/common/installed"] },
    ),
    forbid(
      "independent-invariants",
      "The invariants judge the engine, so they share no code with it.",
      { path: "^src/testing/simulation/(invariants|model)" },
      { path: "^(src|machines)/", pathNot: "^src/testing/simulation/model" },
    ),
    forbid(
      "testing-on-demand",
      "Only the command and the testing entry point import what is for testing.",
      { path: "^src/", pathNot: ["^src/testing[/.]", "^src/surfaces/cli/", "^src/packs/stp/config/embedded"] },
      { path: "^src/testing[/.]" },
    ),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
