import type { Explanation } from "../../../core/explanation.ts";
import { verdictsOf } from "../reports/steps.ts";
import { channelAfter } from "./channel.ts";
import { eventOf } from "./events.ts";
import { factsOf } from "./facts.ts";
import { planIn } from "./plan.ts";
import { reasonFor } from "./reasons.ts";

export const explanation: Explanation = {
  verdicts: verdictsOf,
  planIn,
  event: eventOf,
  facts: factsOf,
  guard: reasonFor,
  account: channelAfter,
  phases: ["gate", "tracking", "unknown-result"],
};
