import { transactionChart } from "../../transaction/chart.ts";
import type { Rules } from "../../transaction/model.ts";
import { blockerOf, cannotFillGap, isBehindEmptyGap, earlierBump, gapFillPrice } from "./blockers.ts";
import type { TransactionContext } from "./model.ts";
import { bump, cancellation, firstSignature, gapFill, look } from "./requests.ts";
import {
  isNonceFree,
  isUnderpriced,
  lastAttempt,
  reasonToCancel,
  replacementPrice,
  showsReceipts,
  signingRefusals,
} from "./rules.ts";

export const evmRules: Rules<TransactionContext> = {
  signingRefusals,
  signature: firstSignature,
  look,
  isProven: ({ until, observation, bounds }) =>
    until === "mined" || (!!observation?.inclusion?.final && showsReceipts(observation.inclusion, bounds)),
  isSpent: (context) => !isNonceFree(context),
  positionOf: ({ observation }) => (observation ? Math.min(observation.nextNonce, observation.nonce + 1) : 0),
  nonces: {
    ...{ reasonToCancel, bump, cancellation, gapFill, blockerOf, cannotFillGap },
    mayCancel: (context) =>
      (lastAttempt(context)?.kind === "call" || isUnderpriced(context)) && replacementPrice(context, "cancel") !== null,
    mayBump: (context) =>
      earlierBump(context) !== null ||
      // No price gets it past a gap, and a bump could take the part of the fee that the fill needs.
      (!isBehindEmptyGap(context) &&
        lastAttempt(context)?.kind === "call" &&
        isUnderpriced(context) &&
        replacementPrice(context, "call") !== null),
    mayFillGap: (context) => gapFillPrice(context) !== null,
  },
};

export const transactionMachine = transactionChart(evmRules);
