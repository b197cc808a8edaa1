import { join } from "node:path";
import fc from "fast-check";
import ts from "typescript";
import { expect, it } from "vitest";
import { compileCdpPolicy, compilePrivyPolicy, compileTurnkeyPolicy } from "../../../src/policy.ts";
import { cases, ME, type Case } from "../../policy-compilers/policies.ts";

process.env.DISABLE_CDP_USAGE_TRACKING = "true";
process.env.DISABLE_CDP_ERROR_REPORTING = "true";
const { CreatePolicyBodySchema } = await import("@coinbase/cdp-sdk");

const many = Array.from({ length: 200 }, (_, at) => `base:0x${String(at + 1).padStart(40, "0")}`);
const EDGES: Case[] = [
  {},
  { network: "mainnet" },
  { read_only: true },
  { network: "mainnet", allow_chains: ["base"], allow_recipients: many },
  { network: "mainnet", max_usd_per_trade: 1e300, max_per_trade: { "base:ETH": "9".repeat(78) } },
  { network: "mainnet", max_usd_per_trade: 0.001 },
].map((policy) => ({ policy: { schema: "sato.policy/v1", ...policy }, options: { address: ME } }));

const sample = (numRuns: number): Case[] => [
  ...EDGES,
  ...(["evm", "solana"] as const).flatMap((family) => fc.sample(cases(family), { seed: 1, numRuns })),
];

it("passes CDP's own schema, which strips nothing", () => {
  const criteria = new Set<string>();
  for (const { policy, options } of sample(200)) {
    const { document } = compileCdpPolicy(policy, options);
    expect(CreatePolicyBodySchema.parse(document)).toEqual(document);
    for (const rule of document.rules) for (const { type } of rule.criteria) criteria.add(type);
  }
  expect([...criteria].sort()).toEqual([
    ...["ethValue", "evmAddress", "evmData", "evmTypedDataField", "evmTypedDataVerifyingContract"],
    ...["netUSDChange", "programId"],
  ]);
});

it("keeps Privy's lists to 100 values, and its names to 50 characters", () => {
  for (const { policy, options } of sample(50)) {
    const { name, rules } = compilePrivyPolicy(policy, options).document;
    const lengths = rules.flatMap(({ conditions }) => conditions.map(({ value }) => [value].flat().length));
    expect(lengths.filter((it) => it < 1 || it > 100)).toEqual([]);
    expect([name, ...rules.map((it) => it.name)].filter((it) => it.length >= 50)).toEqual([]);
  }
});

/** The lines of a module, as if it were in this folder, on which TypeScript reports an error. */
function linesWithErrors(lines: string[]): number[] {
  const path = join(import.meta.dirname, "documents.ts");
  const options = { strict: true, noEmit: true, skipLibCheck: true, types: [], module: ts.ModuleKind.NodeNext };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === path ? lines.join("\n") : readFile(name));
  const program = ts.createProgram([path], options, host);
  const file = program.getSourceFile(path)!;
  const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  return [...new Set(errors.map(({ start }) => file.getLineAndCharacterOfPosition(start!).line))];
}

it("satisfies Privy's and Turnkey's own types, which catch a wrong field", () => {
  const user = "0b7f3c1e-5d2a-4c8b-9e6f-1a2b3c4d5e6f";
  const documents = sample(25).flatMap(({ policy, options }) => [
    `(${JSON.stringify(compilePrivyPolicy(policy, options).document)}) satisfies PolicyCreateParams;`,
    `(${JSON.stringify(compileTurnkeyPolicy(policy, { ...options, user }).document)}) satisfies v1CreatePoliciesIntent;`,
  ]);
  expect(documents.join()).toContain("TransferChecked.destination");
  const lines = [
    documents[0]!.replace('"field":"chain_id"', '"field":"chainId"'),
    documents[1]!.replace('"notes"', '"note"'),
    'import type { PolicyCreateParams } from "@privy-io/node/resources";',
    'import type { v1CreatePoliciesIntent } from "@turnkey/sdk-types";',
    ...documents,
  ];
  expect(linesWithErrors(lines)).toEqual([0, 1]);
});
