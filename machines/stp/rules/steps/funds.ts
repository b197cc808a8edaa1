import { lt, max, minus, plus, type Amount } from "../../../amount.ts";
import { balanceOf, quantity, SATS, type AssetId } from "../../model/asset.ts";
import { refusal, type Code, type Refusal } from "../../model/codes.ts";
import type { AddressWithScript } from "../../model/evidence.ts";
import type { AnyStep } from "../../model/step.ts";
import { spendCoins, type Spend, type Spent } from "../coin-selection.ts";
import { debit, DUST, estimated, type Fee, type Position } from "../economics.ts";

/** Refuses when `has` is below `needs`. `explain` is given the amounts as words. */
export function shortOf(
  rule: Code,
  { needs, has, asset = SATS }: { needs: Amount; has: Amount; asset?: AssetId },
  explain: (words: { needs: string; has: string; gap: string }) => string,
): Refusal[] {
  if (!lt(has, needs)) return [];
  const words = { needs: quantity(needs, asset), has: quantity(has, asset), gap: quantity(minus(needs, has), asset) };
  return [refusal(rule, needs, has, explain(words))];
}

/** Nodes relay nothing smaller, and the wallet checks only for 330, whatever the address. */
export const dustAt = (to?: AddressWithScript | null): Amount =>
  to?.script.startsWith("76a9") ? "546" : to?.script.startsWith("a9") ? "540" : DUST;

export const aboveDust = (what: string, sats: Amount, to?: AddressWithScript | null): Refusal[] =>
  shortOf(
    "AMOUNT_TOO_SMALL",
    { needs: dustAt(to), has: sats },
    ({ needs, has }) => `${what} would be ${has}, and an L1 output needs at least ${needs}. Move a larger amount.`,
  );

const orWait = ({ coins, l1 }: Position): string =>
  lt(balanceOf(l1, SATS), plus(...coins)) ? ", or wait for its other sats to confirm" : "";

export const affordsOnL1 = (rule: Code, what: string, needs: Amount, position: Position): Refusal[] =>
  shortOf(
    rule,
    { needs, has: balanceOf(position.l1, SATS) },
    (words) =>
      `${what} needs ${words.needs} on L1, fees included, and the wallet has ${words.has} in confirmed outputs ` +
      `that carry no asset. Add ${words.gap} to the wallet's L1 address${orWait(position)}.`,
  );

const holds = (rule: Code, where: string, { asset, amount }: AnyStep, has: Amount): Refusal[] =>
  shortOf(
    rule,
    { needs: amount, has, asset },
    (words) => `The wallet has ${words.has} on ${where}, not ${words.needs}. Ask for less.`,
  );

/** The amount and the fees, from the wallet's own L1 outputs. `needs` are the plain sats among them. */
export const spendsOnL1 = (what: string, step: AnyStep, needs: Amount, position: Position): Refusal[] =>
  step.asset === SATS
    ? affordsOnL1("INSUFFICIENT_L1_BALANCE", what, needs, position)
    : [
        ...holds("INSUFFICIENT_L1_BALANCE", "L1", step, balanceOf(position.l1, step.asset)),
        ...affordsOnL1("INSUFFICIENT_L1_FEE_BALANCE", what, needs, position),
      ];

/**
 * Locked coins are free by the time of a spend if it cannot be paid without them, and may be if the plan deletes a stale
 * record first. The wallet then picks among those too, so the dearer of the two choices bounds the fee.
 */
function spendOf(spend: Spend, feeRate: number, position: Position): Spent & Pick<Position, "lockedCoins"> {
  const { coins, lockedCoins, mayBeFreed } = position;
  const free = { ...spendCoins(coins, spend, feeRate), lockedCoins };
  const isShort = lt(plus(...coins), free.needs);
  if (!lockedCoins || !(isShort || mayBeFreed)) return free;
  const all = [...coins, ...lockedCoins].sort((a, b) => Number(minus(b, a)));
  const freed = spendCoins(all, spend, feeRate);
  const minerFee = max(free.minerFee, freed.minerFee);
  // The gate waits for the locks only while `needs` is more than the free coins hold.
  return isShort ? { ...freed, minerFee, needs: max(free.needs, freed.needs) } : { ...free, minerFee };
}

/** A spend from the wallet's coins: its miner fee, what it needs, and the position that it leaves. */
export function onL1(
  spend: Spend,
  { feeRate }: AnyStep,
  position: Position,
): { miner: Fee; needs: Amount; position: Position } {
  const { minerFee, needs, left, lockedCoins } = spendOf(spend, feeRate, position);
  const l1 = debit(position.l1, SATS, spend.sats, minerFee);
  return { miner: estimated("miner fee", minerFee), needs, position: { ...position, l1, coins: left, lockedCoins } };
}

export const affordsL2Fee = (fees: Amount, position: Position): Refusal[] =>
  shortOf(
    "INSUFFICIENT_L2_FEE_BALANCE",
    { needs: fees, has: balanceOf(position.l2, SATS) },
    ({ needs, has, gap }) =>
      `The fees on SatoshiNet are ${needs}, and the wallet has ${has} there. Unlock ${gap} first, or use stp.enter or stp.exit, which plan that.`,
  );

/** The amount and the fees, from the wallet's own SatoshiNet outputs. */
export function spendsOnL2(step: AnyStep, fees: Amount, position: Position): Refusal[] {
  const [rule, has] = ["INSUFFICIENT_SPENDABLE_BALANCE" as const, balanceOf(position.l2, step.asset)];
  if (step.asset !== SATS) return [...holds(rule, "SatoshiNet", step, has), ...affordsL2Fee(fees, position)];
  return shortOf(
    rule,
    { needs: plus(step.amount, fees), has },
    (words) =>
      `This needs ${words.needs} on SatoshiNet, fees included, and the wallet has ${words.has} there. Ask for ${words.gap} less.`,
  );
}

/** A plain send may pay the channel's address, for an expand to adopt. Nothing else may. */
export function notToChannel({ kind, to }: AnyStep, channel: AddressWithScript | null): Refusal[] {
  if (!to || kind === "send_assets" || to.script !== channel?.script) return [];
  const message =
    "The destination is the channel's own address, where no commitment would cover it. Name another address.";
  return [refusal("INVALID_DESTINATION", "any other address", to.address, message)];
}
