/** A rule that an action breaks. */
export interface Refusal {
  rule: string;
  limit: string;
  observed: string;
  message: string;
  /** Another operation holds a lock, and is expected to release it without anyone acting. */
  retryable?: true;
}

export const refusal = (rule: string, limit: string | bigint, observed: string | bigint, message: string): Refusal => ({
  rule,
  limit: String(limit),
  observed: String(observed),
  message,
});

/** What a machine gets from an effect that the policy is asked about first. */
export type SendOutcome<Result = unknown> = { result: Result } | { refused: Refusal[] } | { unknown: string };
