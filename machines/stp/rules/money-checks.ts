import { lt } from "../../amount.ts";
import { quantity } from "../model/asset.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import type { Duplicate, Evidence, Overcharge, Wallet } from "../model/evidence.ts";
import type { Step } from "../model/step.ts";
import { failed, missing, verified, type Check } from "./check.ts";
import { areCoinsUnlisted, coinsFor, mostFees } from "./coins.ts";
import { positionOf } from "./economics.ts";
import { STEP_RULES, usesL2 } from "./steps/index.ts";

// The checks that keep a move to what was agreed: no higher fee than its preview showed, and no second payment.

export const overchargeRefusal = ({ operationId, paid, limit }: Overcharge): Refusal =>
  refusal(
    "OVERCHARGED",
    limit,
    paid,
    `A step of ${operationId} cost ${quantity(paid)} in fees, and its preview allowed ${quantity(limit)}. The wallet or ` +
      `the Core Node may do that again, so nothing more is sent until a person has run: stp resolve ${operationId} --accept-fees`,
  );

export function checkOvercharge(step: Step, { memory }: Evidence): Check[] {
  const [first] = STEP_RULES[step.kind].needs === "own" ? [] : (memory.overcharges ?? []);
  return first ? [failed("overcharge", "needs_action", overchargeRefusal(first))] : [];
}

export const COINS_UNLISTED =
  "The wallet has more coins than the indexer's reply can list, so nothing bounds the fees for spending them.";

/** The wallet's coins and the Core Node's terms may have changed since the preview. A way out goes ahead regardless. */
export function checkFeeLimit(step: Step, wallet: Wallet, evidence: Evidence): Check[] {
  const position = positionOf(evidence, usesL2(step));
  if (step.feeMax === undefined || !position || STEP_RULES[step.kind].needs === "own") return [];
  const spendsCoins = STEP_RULES[step.kind].predict(step, position, wallet).position.coins !== position.coins;
  if (spendsCoins && areCoinsUnlisted(evidence) && !step.coinsUnlisted)
    return [missing("fee_limit", "maybe", "FEES_CHANGED", COINS_UNLISTED)];
  const coins = coinsFor(step, evidence)?.map(({ sats }) => sats) ?? position.coins;
  const feeBound = mostFees(step, { ...position, coins }, wallet);
  if (!lt(step.feeMax, feeBound)) return [verified("fee_limit", `It costs ${quantity(step.feeMax)} at most.`)];
  const message =
    `With the wallet's coins and the Core Node's terms as they are now, this could cost ${quantity(feeBound)} in fees, ` +
    `and the preview allowed ${quantity(step.feeMax)}.`;
  return [failed("fee_limit", "needs_action", refusal("FEES_CHANGED", step.feeMax, feeBound, message))];
}

export const describeDuplicates = (duplicates: Duplicate[]): string =>
  `This wallet has already made the same payment, as ${duplicates.map(({ txid }) => txid).join(", ")}, and this ` +
  "store knows nothing of it. It may have been restored from a backup, or someone else may use the wallet.";

/** Those that no person has called another payment. */
const duplicatesOf = ({ distinctFrom = [] }: Step, { duplicates }: Pick<Evidence, "duplicates">): Duplicate[] =>
  duplicates?.ok ? duplicates.value.filter(({ txid }) => !distinctFrom.includes(txid)) : [];

export function checkDuplicate(step: Step, evidence: Evidence): Check[] {
  if (!evidence.duplicates) return [];
  if (!evidence.duplicates.ok)
    return [
      missing(
        "duplicate",
        "maybe",
        "MISSING_L1_TX_STATUS",
        `The chains could not be searched for this payment (${evidence.duplicates.error}).`,
      ),
    ];
  const found = duplicatesOf(step, evidence);
  if (found.length === 0)
    return [verified("duplicate", "The chains show no such payment that the store does not know.")];
  // A person who takes one for this request ends the step with it, so it must be as deep as any other proof.
  const deep = found.every(
    ({ layer, confirmations }) => confirmations >= (layer === "btc_l1" ? evidence.limits.confirmations : 1),
  );
  const txids = found.map(({ txid }) => txid);
  const why = refusal("POSSIBLE_DUPLICATE", "none", txids.join(", "), describeDuplicates(found));
  return [{ ...failed("duplicate", deep ? "needs_action" : "with_chain", why), txids }];
}
