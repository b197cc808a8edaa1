/** A rule that an action breaks. */
export interface Refusal {
  rule: string;
  limit: string;
  observed: string;
  message: string;
  /** It comes from other work that is under way, and is expected to clear with nobody acting. */
  retryable?: true;
  /** For `payments.send`: the index in `payments` of the one that it is about. */
  payment?: number;
}

export const refusal = (rule: string, limit: string | bigint, observed: string | bigint, message: string): Refusal => ({
  rule,
  limit: String(limit),
  observed: String(observed),
  message,
});

/** What a machine gets from an effect that the policy is asked about first. */
export type SendOutcome<Result = unknown> = { result: Result } | { refused: Refusal[] } | { unknown: string };

/** Why such an effect gave no result. `rule`, `limit` and `observed` are for one whose result is unknown. */
export const refusalsIn = (outcome: SendOutcome, rule: string, limit: string, observed: string): Refusal[] =>
  "refused" in outcome
    ? outcome.refused
    : "unknown" in outcome
      ? [refusal(rule, limit, observed, outcome.unknown)]
      : [];
