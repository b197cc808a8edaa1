/** One key of the policy, and how the signer's rules differ from it. */
export interface PolicyNote {
  field: string;
  reason: string;
}

/** What a signer's policy language can see of a request that it only signs. */
export interface Target {
  name: string;
  /** Of an EVM request. No signer can see a Solana transaction's cluster. */
  seesChain: boolean;
  seesEmptyCalldata: boolean;
  hasPrices: boolean;
  /** The most that a rule can hold to a limit, without letting other instructions ride along. */
  solana: "programs" | "instructions" | "transactions";
}

/** Rules that allow, with all else refused, and where that refuses more than the policy does. */
export interface Derived<Rule> {
  rules: Rule[];
  stricter: PolicyNote[];
}

export const noteIf = (condition: unknown, field: string, reason: string): PolicyNote[] =>
  condition ? [{ field, reason }] : [];
