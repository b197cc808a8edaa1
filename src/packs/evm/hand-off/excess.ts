import Big from "big.js";
import { NATIVE } from "../../../../machines/evm/chains.ts";
import type { HandOffContext } from "../../../../machines/evm/hand-off/model.ts";
import { takenBy } from "../../../../machines/evm/hand-off/rules.ts";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import { assetOf, inOwnUnit, listedToken } from "../../../../machines/transaction/tokens.ts";
import type { SavedOperation } from "../../../core/action.ts";
import { reserve } from "../../../core/budget.ts";
import type { Transaction } from "../../../store/store.ts";

/**
 * Counts against the caps what the other wallet took beyond the intent, by a further call or by paying twice. It has
 * left already, so it is counted as soon as it is seen, whatever a person then decides.
 */
export function reserveExcess(tx: Transaction, { id, plan, context, spending }: SavedOperation<CallsPlan>): void {
  const feeLimit = plan.steps.reduce((sum, step) => sum + step.feeLimit, 0n);
  const raised = [...takenBy(context as HandOffContext)].flatMap(([address, units]) => {
    const own = plan.bounds.spends.find(({ token }) => token.address === address)?.token;
    // The decimals of any other token are not known here.
    const token = own ?? listedToken(plan.network.chain, address);
    if (!token) return [];
    const [asset, amount] = [assetOf(token), inOwnUnit(address === NATIVE ? units + feeLimit : units, token)];
    return Big(amount).gt(spending.amounts[asset] ?? 0) ? [[asset, amount] as const] : [];
  });
  if (raised.length === 0) return;
  const assets = [...spending.assets, ...raised.map(([asset]) => asset)];
  reserve(tx, id, { ...spending.amounts, ...Object.fromEntries(raised) }, assets);
}
