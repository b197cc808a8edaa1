import { buildAnchor } from "../anchors.ts";
import { selectL1 } from "../coins.ts";
import { requirePeer, requireWallet, type Plan } from "../handshake.ts";
import { CS, MANAGE_FEE, MIN_OPEN_AMOUNT, WalletError, minerFee } from "../protocol.ts";
import { coinOf, makeTx, total, unlessDust } from "../transaction.ts";
import type { World } from "../world.ts";

export function planOpen(world: World, amount: bigint, feeRate: number): Plan {
  const { keys, state } = world;
  requireWallet(world);
  requirePeer(world);
  if ([state.wallet, state.core].some(({ channel }) => channel && channel.status !== CS.CLOSED)) {
    throw new WalletError("CHANNEL_EXISTS", "channel exists");
  }
  const fee = (taprootInputs: number): bigint => minerFee(feeRate, { taprootInputs, outputs: 3 });
  const inputs = selectL1(world, amount, fee);
  if (amount < MIN_OPEN_AMOUNT) {
    throw new WalletError("INVALID_AMOUNT", `channel capacity must larger than ${MIN_OPEN_AMOUNT}`);
  }

  const funding = makeTx({
    layer: "l1",
    kind: "funding",
    inputs,
    outputs: [
      { script: keys.channel.script, value: amount - MANAGE_FEE },
      { script: keys.contract.script, value: MANAGE_FEE },
      ...unlessDust(keys.walletScript, total(inputs) - amount - fee(inputs.length)),
    ],
    serviceFee: MANAGE_FEE,
  });
  const chanPoint = coinOf(funding, 0);
  const anchor = buildAnchor({ operation: "open", holder: keys.channel, funding: chanPoint });
  const id = world.nextId();
  return {
    feeRate,
    txs: [funding, anchor],
    reservation: { kind: "open", id, status: CS.FUNDING_BROADCASTED, l1: funding.txid, l2: anchor.txid },
    terms: {
      status: CS.FUNDING_BROADCASTED,
      height: 0,
      openedAt: id,
      csvDelay: state.settings.csvDelay,
      local: chanPoint.value,
      remote: 0n,
      chanPoint,
      fundingUtxos: [],
      utxosL2: [coinOf(anchor, 0)],
      pendingUtxosL2: [],
      lastPaymentId: "",
    },
  };
}
