import { selectL1, selectL2 } from "../coins.ts";
import { L2_FEE, WalletError, minerFee } from "../protocol.ts";
import type { Tx } from "../state.ts";
import { makeTx, total, unlessDust, unlessEmpty } from "../transaction.ts";
import type { World } from "../world.ts";
import { requireAboveDust } from "./balance.ts";

export function buildL1Payment(world: World, amount: bigint, to: string, feeRate: number): Tx {
  requireAboveDust(amount);
  const fee = (taprootInputs: number): bigint => minerFee(feeRate, { taprootInputs, outputs: 2 });
  const inputs = selectL1(world, amount, fee);
  const change = unlessDust(world.keys.walletScript, total(inputs) - amount - fee(inputs.length));
  return makeTx({ layer: "l1", kind: "payment", inputs, outputs: [{ script: to, value: amount }, ...change] });
}

export function buildL2Payment(world: World, amount: bigint, to: string): Tx {
  if (amount === 0n) throw new WalletError("INVALID_AMOUNT", "invalid amount 0");
  const inputs = selectL2(world, amount);
  const change = unlessEmpty(world.keys.walletScript, total(inputs) - amount - L2_FEE);
  return makeTx({ layer: "l2", kind: "payment", inputs, outputs: [{ script: to, value: amount }, ...change] });
}
