import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { attempts, type Attempt } from "./attempts.ts";
import { cases, TARGET_NAMES, TARGETS, type Case, type Family, type TargetName } from "./policies.ts";
import { isReal, sourceAllows } from "./source-verdict.ts";
import { SEED } from "../support/seed.ts";

const RUNS = Number(process.env.POLICY_RUNS ?? 40);

/** Every policy meets all of these, which is far quicker than generating requests for each. */
const ATTEMPTS = {
  evm: fc.sample(attempts("evm"), { seed: SEED, numRuns: 300, unbiased: true }),
  solana: fc.sample(attempts("solana"), { seed: SEED, numRuns: 150, unbiased: true }),
};

/** A signer that sees no chain says so, and names the chains whose rules it holds. Only on those is it held to the policy. */
function isCovered(notCompiled: { reason: string }[], { chain }: Attempt): boolean {
  const [, chains] = notCompiled.flatMap(({ reason }) => /the rules for (.*) hold on every chain/.exec(reason) ?? []);
  return chains?.split(", ").includes(chain) ?? true;
}

function neverLooser(target: TargetName, family: Family, loosen = (json: string) => json, signed: string[] = []) {
  const { compile, evaluator } = TARGETS[target];
  return fc.property(cases(family), ({ policy, options }: Case) => {
    const { document, not_compiled } = compile(policy, options);
    const signs = evaluator(JSON.parse(loosen(JSON.stringify(document))), options.address);
    const allows = sourceAllows(policy, options.address);
    for (const attempt of ATTEMPTS[family]) {
      const { chain, request, kind } = attempt;
      const seesChain = target !== "cdp" && family === "evm";
      if (!(seesChain || isCovered(not_compiled, attempt)) || !signs(request)) continue;
      // CDP has prices for mainnet transactions. The attempts are valued at 1 USD a unit.
      const price = target === "cdp" && request.kind === "transaction" && isReal(chain) ? "1" : "0";
      const allowed = attempt.effects(policy, target).some((effect) => allows(chain, effect, price));
      if (!allowed || (options.network ?? chain) !== chain)
        throw new Error(`Looser: ${kind} on ${chain}, ${fc.stringify(request)}`);
      if (Object.keys(policy).length > 3) signed.push(kind);
    }
  });
}

describe.each(TARGET_NAMES)("the document for %s", (target) => {
  it("signs every kind of the engine's EVM requests under some limits, and none that the policy refuses", () => {
    const signed: string[] = [];
    fc.assert(neverLooser(target, "evm", undefined, signed), { seed: SEED, numRuns: RUNS });
    expect([...new Set(signed)]).toEqual(
      expect.arrayContaining(["pay", "transfer", "transferFrom", "approve", "call", "self", "register", "authorize"]),
    );
    expect(signed.length).toBeGreaterThan(RUNS * 5);
  });

  it("signs some Solana transfers, and none that the policy refuses", () => {
    const signed: string[] = [];
    fc.assert(neverLooser(target, "solana", undefined, signed), { seed: SEED, numRuns: RUNS });
    expect([...new Set(signed)]).toEqual(expect.arrayContaining(["Transfer", "TransferChecked"]));
  });
});

const oneMore = (_: string, before: string, cap: string) => `${before}${BigInt(cap) + 1n}`;

const LOOSENINGS: [TargetName, Family, string, RegExp, string | typeof oneMore][] = [
  ["cdp", "evm", "a coin's cap is one wei more", /("<=","ethValue":")([1-9]\d*)/g, oneMore],
  ["cdp", "evm", "a token's cap is one unit more", /("amount","operator":"<=","value":")([1-9]\d*)/g, oneMore],
  ["cdp", "evm", "recipients in calldata are not read", /\{"name":"to","operator":"in"[^}]*\},/g, ""],
  ["cdp", "evm", "the cap in USD is raised", /("changeCents":)/g, "$1999"],
  ["cdp", "evm", "a token is not kept from payments", /"not in","addresses":\[[^\]]*\]/g, '"not in","addresses":[]'],
  ["privy", "evm", "any chain will do", /\{[^{]*"chain_id"[^}]*\},/g, ""],
  ["privy", "evm", "an approval's cap is one unit more", /("approve.amount".*?"lte","value":")(0x\w+)/g, oneMore],
  ["privy", "evm", "a DENY is lost", /"eth_signTransaction","action":"DENY"/g, '"personal_sign","action":"DENY"'],
  ["privy", "solana", "SOL's cap is one lamport more", /(lamports","operator":"lte","value":")(\d+)/g, oneMore],
  ["turnkey", "evm", "an amount's last digit is not read", /eth\.tx\.data\[\d+\.\.138\] == '[1-9a-f]\w*'/g, "1 == 1"],
  [
    "turnkey",
    "evm",
    "an authorization's payee is not read",
    / && eth\.eip_712\.message\['to'\] (==|in) [^ ]+(, [^ ]+')*\]? &&/g,
    " &&",
  ],
  ["turnkey", "evm", "a transaction may delegate", /'TYPE_2'/g, "'TYPE_2', 'TYPE_4'"],
  ["turnkey", "solana", "other instructions may ride along", /\)\.count\(\) == 1/g, ").count() <= 9"],
];

it.each(LOOSENINGS)("the property fails for %s on %s when %s", (target, family, _what, pattern, replacement) => {
  const loosen = (json: string) => json.replace(pattern, replacement as string);
  const { errorInstance, counterexample } = fc.check(neverLooser(target, family, loosen), {
    seed: SEED,
    numRuns: 400,
    endOnFailure: true,
  });
  expect(String(errorInstance)).toMatch(/^Error: Looser/);
  // The same policy passes with its document as it was compiled.
  fc.assert(neverLooser(target, family), { examples: [counterexample!], numRuns: 1 });
});
