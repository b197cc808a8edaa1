import { evmRules, joinChains, type EvmRule } from "./evm-rules.ts";
import { chainsInUse, limitsOn, type Limits } from "./limits.ts";
import { notCompiled } from "./not-compiled.ts";
import { solanaRules, type SolanaRule } from "./solana-rules.ts";
import { isRealMoney, sourceOf, type CompileOptions, type Source } from "./source.ts";
import { noteIf, type PolicyNote, type Target } from "./target.ts";

export interface CompileResult<Document> {
  /** The body of the signer's call to create a policy. */
  document: Document;
  /** What the engine enforces, and the signer does not or only in part. */
  not_compiled: PolicyNote[];
  /** What the policy allows, and the signer refuses because it cannot allow that safely. */
  stricter: PolicyNote[];
}

/** The rules in no signer's language. One of the two lists is empty, and both are where nothing may be signed. */
export interface Rules {
  source: Source;
  evm: EvmRule[];
  solana: SolanaRule[];
}

function scopeNotes({ resolved, chains, network, file }: Source, all: Limits[], target: Target): PolicyNote[] {
  const shared = all.find((limits) => limits.chains.length > 1);
  const listsOrCaps = shared && (shared.recipients ?? shared.contracts ?? shared.tokens ?? shared.caps.size);
  return [
    ...noteIf(
      chains.length === 0,
      "allow_chains",
      "The policy's network and allow_chains leave no chain for this account, so nothing is signed.",
    ),
    ...noteIf(
      !resolved.mainnet && (network ? isRealMoney(network) : file.network === "devnet" || chains.length === 0),
      "network",
      "No rule is for a mainnet or a fork of one, since what is signed for a fork is valid on the real chain. To sign there, set the policy's network to mainnet.",
    ),
    ...noteIf(
      listsOrCaps,
      "allow_chains",
      `${target.name} cannot tell ${shared?.chains.join(", ") ?? ""} apart, so it signs only what all of them allow. Use an account for each, and give its network.`,
    ),
    ...noteIf(
      all.some(({ tokens, caps }) => !tokens && caps.size > 0),
      "allow_tokens",
      "Under a cap, only the tokens that the engine lists or the policy names can move. Name any other.",
    ),
  ];
}

const sorted = (notes: PolicyNote[]): PolicyNote[] =>
  [...new Map(notes.map((note) => [JSON.stringify(note), note])).values()].sort((a, b) =>
    a.field.localeCompare(b.field, "en"),
  );

export function compile<Document>(
  policy: unknown,
  options: CompileOptions,
  target: Target,
  write: (rules: Rules) => Document,
): CompileResult<Document> {
  const source = sourceOf(policy, options);
  const seesChain = target.seesChain && !source.onSolana;
  const chains = seesChain ? source.chains : chainsInUse(source);
  const groups = seesChain ? chains.map((chain) => [chain]) : [chains];
  const limits = source.resolved.readOnly || chains.length === 0 ? [] : groups.map((it) => limitsOn(it, source));
  const onEvm = source.onSolana ? [] : limits.map((it) => evmRules(it, source, target));
  const onSolana = source.onSolana ? limits.map((it) => solanaRules(it, source, target)) : [];
  const [evm, solana] = [joinChains(onEvm.flatMap(({ rules }) => rules)), onSolana.flatMap(({ rules }) => rules)];
  const callsContracts = evm.some((rule) =>
    rule.emptyCalldata ? !rule.to && !target.seesEmptyCalldata : !rule.function && !rule.typedData,
  );
  const allowsAny = evm.some(
    ({ to, emptyCalldata, function: shape, typedData }) => !(to ?? emptyCalldata ?? shape ?? typedData),
  );
  const callsItself = !target.seesEmptyCalldata && !allowsAny && evm.some(({ emptyCalldata }) => emptyCalldata);
  return {
    document: write({ source, evm, solana }),
    not_compiled: sorted(
      notCompiled({ source, target, chains, seesChain, callsContracts, callsItself }, evm.length + solana.length > 0),
    ),
    stricter: sorted([...scopeNotes(source, limits, target), ...[...onEvm, ...onSolana].flatMap((it) => it.stricter)]),
  };
}
