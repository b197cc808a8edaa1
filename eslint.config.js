import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

export default defineConfig(
  { ignores: ["**/dist", ".stp", "test/types/generated", "test/fixtures"] },
  {
    files: ["**/*.ts"],
    ignores: ["test/**"],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    },
  },
  { files: ["**/*.js"], extends: [tseslint.configs.recommended] },
  {
    files: ["test/**/*.ts"],
    ignores: ["test/sdks/**"],
    extends: [tseslint.configs.recommended],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/no-floating-promises": "error" },
  },
  // The packages that these import are installed only for their own run, so their types are not known here.
  { files: ["test/sdks/**/*.ts"], extends: [tseslint.configs.recommended] },
  {
    files: ["machines/**"],
    rules: {
      "no-restricted-globals": ["error", "Date", "process", "fetch", "crypto", "setTimeout", "performance"],
      "no-restricted-properties": ["error", { object: "Math", property: "random" }],
    },
  },
);
