import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const forbid = (files, regex, message) => ({
  files,
  rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] },
});
const folders = (...names) => `^(\\.\\./)+(${names.join("|")})(/|\\.ts$)`;
const outer = ["cli", "engine", "config", "actions", "devnet"];
const bitcoin = `^bitcoinjs-lib|^tiny-secp256k1|${folders("machines", "wallet", "chain", "evidence", ...outer)}`;

export default defineConfig(
  { ignores: ["**/dist", ".stp"] },
  {
    files: ["**/*.ts"],
    ignores: ["test/**"],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    },
  },
  { files: ["**/*.js"], extends: [tseslint.configs.recommended] },
  {
    files: ["test/**/*.ts"],
    extends: [tseslint.configs.recommended],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/no-floating-promises": "error" },
  },

  forbid(["machines/**"], "^(?!xstate$|zod$|\\.)|/src/", "Machines are pure: only xstate, zod and each other."),
  {
    files: ["machines/**"],
    rules: {
      "no-restricted-globals": ["error", "Date", "process", "fetch", "crypto", "setTimeout", "performance"],
      "no-restricted-properties": ["error", { object: "Math", property: "random" }],
    },
  },
  forbid(["src/store/**"], `${bitcoin}|${folders("runtime", "kit")}`, "The store knows only records."),
  forbid(["src/postgres/**"], folders("kit", "evidence", "wallet", ...outer), "The database sits below the engine."),
  forbid(["src/runtime/**"], `${bitcoin}|${folders("kit")}`, "The runtime knows nothing of STP."),
  forbid(["src/kit/**"], bitcoin, "The kit knows nothing of Bitcoin."),
  forbid(
    ["src/wallet/**", "src/chain/**"],
    folders("runtime", "kit", "store", "evidence", ...outer),
    "Clients only turn replies into evidence.",
  ),
  forbid(["src/evidence/**"], folders(...outer), "Evidence sits below the actions."),
  forbid(["src/actions/**"], folders("cli", "engine", "config", "devnet"), "Actions sit below the engine."),
  forbid(
    ["src/devnet/**"],
    "^(\\.\\./)+(src/)?(machines|runtime|kit|store|evidence|actions|cli|engine|config|chain|wallet)(/|\\.ts$)",
    "The devnet is the tests' oracle, so it shares no code with the engine.",
  ),
  forbid(["src/cli/**"], folders("runtime", "store", "evidence", "wallet"), "Surfaces go through the engine."),
);
