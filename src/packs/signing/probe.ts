import { within } from "../../common/abort.ts";
import { EngineError, messageOf } from "../../common/errors.ts";
import type { Finding } from "../../core/pack.ts";

/** Long enough for a person behind `humanApprove` to answer. */
const PROBE_MS = 30_000;

export const PROBE_SUMMARY = "A test by stp doctor. No chain can accept it, and it moves nothing";

/** `sign` has the signer sign a transaction that no chain can accept, and throws unless the signature holds. */
export async function probeSigner(chain: string, sign: () => Promise<unknown>): Promise<Finding> {
  try {
    await within(PROBE_MS, sign());
    return { id: "signer", status: "verified", message: `It signed a test that ${chain} cannot accept, with its key.` };
  } catch (error) {
    // A policy that lists its recipients is right to refuse the test.
    const declined = error instanceof EngineError && ["policy_refused", "approval_denied"].includes(error.code);
    return declined
      ? { id: "signer", status: "missing", message: `It answers, but its key is untested. ${messageOf(error)}` }
      : { id: "signer", status: "failed", message: `A test signature failed: ${messageOf(error)}` };
  }
}
