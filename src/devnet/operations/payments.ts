import { channelMarker } from "../anchors.ts";
import { selectChannelL2, selectL2, spendableCoins } from "../coins.ts";
import type { Plan } from "../handshake.ts";
import { DEFAULT_FEE_RATE, L2_FEE, RS, WalletError } from "../protocol.ts";
import type { Channel, Tx } from "../state.ts";
import { coinOf, gather, makeTx, total, unlessEmpty, without } from "../transaction.ts";
import type { World } from "../world.ts";
import { available, requireAvailable } from "./balance.ts";

/** `gain` is what the wallet's balance takes from the Core Node's; output 0 of `payment` is the channel's. */
function planPayment(world: World, channel: Channel, payment: Tx, gain: bigint): Plan {
  return {
    feeRate: DEFAULT_FEE_RATE,
    txs: [payment],
    reservation: { kind: "pay", id: world.nextId(), status: RS.PAYMENT_STARTED, l2: payment.txid },
    terms: {
      ...channel,
      height: channel.height + 1,
      local: channel.local + gain,
      remote: channel.remote - gain,
      utxosL2: without(channel.utxosL2, payment.inputs),
      pendingUtxosL2: [...channel.pendingUtxosL2, coinOf(payment, 0)],
      lastPaymentId: payment.txid,
    },
  };
}

export function planUnlock(world: World, channel: Channel, amount: bigint, to: string): Plan {
  const { keys } = world;
  const feeCoins = gather(spendableCoins(world, "l2").reverse(), () => L2_FEE) ?? [];
  const channelFee = feeCoins.length > 0 ? 0n : L2_FEE;
  const delivered = amount === available(channel) ? amount - channelFee : amount;
  if (amount === 0n || delivered <= 0n) throw new WalletError("INVALID_AMOUNT", `invalid amount ${amount}`);

  const debit = delivered + channelFee;
  requireAvailable(channel, debit, "not allow unlock, ");
  const inputs = selectChannelL2(channel, debit, "not allow unlock, ");
  const payment = makeTx({
    layer: "l2",
    kind: "unlock",
    inputs: [...inputs, ...feeCoins],
    outputs: [
      { script: keys.channel.script, value: total(inputs) - debit },
      { script: to, value: delivered },
      ...unlessEmpty(keys.walletScript, total(feeCoins) - L2_FEE),
      channelMarker(world.channelId, channel.height),
    ],
  });
  return planPayment(world, channel, payment, -debit);
}

/** An amount of 0 locks whatever the selected coins hold. */
export function planLock(world: World, channel: Channel, amount: bigint): Plan {
  const { keys } = world;
  const inputs = selectL2(world, amount);
  const locked = amount === 0n ? total(inputs) - L2_FEE : amount;
  if (channel.remote === 0n || locked > channel.remote) {
    const reason = channel.remote === 0n ? "no assets" : `only ${channel.remote} assets can be used`;
    throw new WalletError("INSUFFICIENT_CHANNEL_CAPACITY", `not allow lock, ${reason}`, "stp.lock_with_expand");
  }
  const payment = makeTx({
    layer: "l2",
    kind: "lock",
    inputs,
    outputs: [
      { script: keys.channel.script, value: locked },
      ...unlessEmpty(keys.walletScript, total(inputs) - locked - L2_FEE),
      channelMarker(world.channelId, channel.height),
    ],
  });
  return planPayment(world, channel, payment, locked);
}
