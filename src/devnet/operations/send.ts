import { buildMove } from "../assets/move.ts";
import { changeOf, isSats, outputFor, unlessVoid } from "../assets/units.ts";
import { selectL1, selectL2 } from "../coins.ts";
import { L2_FEE, WalletError, minerFee } from "../protocol.ts";
import type { Holding, Output, Tx } from "../state.ts";
import { makeTx, total, unlessDust } from "../transaction.ts";
import type { World } from "../world.ts";
import { requireAboveDust } from "./balance.ts";

/** `others` come between the payment and the change. */
export function buildSatsPayment(world: World, amount: bigint, to: string, feeRate: number, others: Output[] = []): Tx {
  requireAboveDust(amount);
  const outputs = [{ script: to, value: amount }, ...others];
  const fee = (taprootInputs: number): bigint => minerFee(feeRate, { taprootInputs, outputs: outputs.length + 1 });
  const inputs = selectL1(world, total(outputs), fee);
  const change = unlessDust(world.keys.walletScript, total(inputs) - total(outputs) - fee(inputs.length));
  return makeTx({ layer: "l1", kind: "payment", inputs, outputs: [...outputs, ...change] });
}

/** The payment, then whatever must be broadcast before it. */
export function buildL1Payment(world: World, item: Holding, to: string, feeRate: number): [Tx, ...Tx[]] {
  if (isSats(item)) return [buildSatsPayment(world, item.amount, to, feeRate)];
  const from = world.keys.walletScript;
  const { tx, before } = buildMove(world, { kind: "payment", item, from, to, payer: from, feeRate });
  return [tx, ...before];
}

export function buildL2Payment(world: World, item: Holding, to: string): [Tx] {
  if (item.amount === 0n) throw new WalletError("INVALID_AMOUNT", "invalid amount 0");
  const payment = outputFor(to, item);
  const inputs = selectL2(world, payment);
  const change = unlessVoid(changeOf(world.keys.walletScript, inputs, [payment], L2_FEE));
  return [makeTx({ layer: "l2", kind: "payment", inputs, outputs: [payment, ...change] })];
}
