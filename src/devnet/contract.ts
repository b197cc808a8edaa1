import { buildDeAnchor } from "./anchors.ts";
import { selectL2, spendableCoins } from "./coins.ts";
import { L2_FEE, PLAIN_SATS, minerFee } from "./protocol.ts";
import { markerScript } from "./scripts.ts";
import { requireAboveDust } from "./operations/balance.ts";
import type { Coin, State, Tx } from "./state.ts";
import { coinOf, coinsAt, gather, makeTx, total, unlessDust, unlessEmpty } from "./transaction.ts";
import type { World } from "./world.ts";

const withdrawFee = (feeRate: number): bigint => 2_000n + BigInt(feeRate) * 515n;

/** The L1 coins from which the Core Node's transcend contract pays withdrawals. */
export function contractPool(world: World): Coin[] {
  return spendableCoins(world, "l1", world.keys.contract.script);
}

/** Pays the contract on L2 to send `requested` to the channel address on L1. */
export function withdraw(world: World, requested: bigint, feeRate: number): Tx {
  const { keys } = world;
  const fee = withdrawFee(feeRate);
  // Asked for exactly what it holds, the wallet takes the fees out of the amount.
  const amount = total(spendableCoins(world, "l2")) === requested ? requested - fee - L2_FEE : requested;
  requireAboveDust(amount);
  const inputs = selectL2(world, amount + fee);
  const call = { action: "withdraw", asset: PLAIN_SATS, amount: amount.toString(), to: world.channelId };
  const invoke = makeTx({
    layer: "l2",
    kind: "withdraw",
    inputs,
    outputs: [
      { script: keys.contract.script, value: amount + fee },
      ...unlessEmpty(keys.walletScript, total(inputs) - amount - fee - L2_FEE),
      { script: markerScript("invokeContract", JSON.stringify(call)), value: 0n },
    ],
  });
  world.remember(invoke);
  world.broadcast(invoke.txid);
  world.state.withdrawals.push({ invoke: invoke.txid, amount, feeRate, payment: null });
  return invoke;
}

function pay(world: World, withdrawal: State["withdrawals"][number]): void {
  const { contract, channel } = world.keys;
  const { amount, feeRate } = withdrawal;
  const fee = (multisigInputs: number): bigint => minerFee(feeRate, { multisigInputs, outputs: 2 });
  const inputs = gather(contractPool(world), (count) => amount + fee(count));
  if (!inputs) return;

  const change = unlessDust(contract.script, total(inputs) - amount - fee(inputs.length));
  const outputs = [{ script: channel.script, value: amount }, ...change];
  const payment = makeTx({ layer: "l1", kind: "contract_payment", inputs, outputs });
  // What leaves the pool on L1 is burnt on L2, and the rest of the user's fee is the Core Node's.
  const received = coinOf(world.tx(withdrawal.invoke), 0);
  const released = total(inputs) - total(change);
  const earned = received.value > released ? received.value - released : 0n;
  const deAnchor = buildDeAnchor({
    operation: "withdraw",
    holder: contract,
    l1TxId: payment.txid,
    returned: coinsAt(payment, contract.script),
    inputs: [received],
    value: received.value - earned,
    change: unlessEmpty(contract.script, earned),
  });
  world.remember(payment, { ...deAnchor, serviceFee: earned });
  world.broadcast(deAnchor.txid);
  world.broadcast(payment.txid);
  withdrawal.payment = payment.txid;
}

/** Pays every confirmed withdrawal that the pool can cover. */
export function runContract(world: World): void {
  if (world.condition("peer_offline")) return;
  for (const withdrawal of world.state.withdrawals) {
    if (withdrawal.payment === null && world.isConfirmed(withdrawal.invoke)) pay(world, withdrawal);
  }
}
