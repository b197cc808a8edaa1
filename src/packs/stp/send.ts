import type { Reply, Request } from "../../../machines/stp/model/attempt.ts";
import type { Refusal as StpRefusal } from "../../../machines/stp/model/codes.ts";
import type { Refusal } from "../../common/errors.ts";
import type { SendEffect } from "../../core/pack.ts";
import { sharedOutputRefusals } from "./actions/shared-outputs.ts";
import type { StpContext } from "./context.ts";

/** These can clear with nobody acting on this operation, so a plan that has begun waits them out. */
const TRANSIENT_RULES = ["CHANNEL_BUSY", "unknown_price", "policy", "MISSING_L1_TX_STATUS"];

const refused = (refusals: Refusal[], context: StpContext): Reply => ({
  result: "rejected",
  at: context.now(),
  error: "",
  transient: refusals.every(({ rule }) => TRANSIENT_RULES.includes(rule)),
  refusals: refusals as StpRefusal[],
});

/** The one effect that asks the wallet to move money. */
export const send: SendEffect<StpContext> = {
  kind: "send",
  refused,
  async run(request: Request, context) {
    const refusals = await sharedOutputRefusals(context, request);
    return refusals.length > 0 ? refused(refusals, context) : context.wallet.send(request);
  },
};
