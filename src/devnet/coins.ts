import { L2_FEE, PLAIN_SATS, WalletError } from "./protocol.ts";
import type { Channel, Coin, Reservation } from "./state.ts";
import { gather, total, without } from "./transaction.ts";
import { isUnfinished, type World } from "./world.ts";

export function txidsOf(reservation: Reservation): string[] {
  if (reservation.kind === "lock_with_expand") {
    return [...new Set([...reservation.steps.map(({ txid }) => txid), reservation.awaited])];
  }
  return ["l1" in reservation ? reservation.l1 : undefined, reservation.l2].filter((txid) => txid !== undefined);
}

/** The inputs of every transaction that the wallet's unfinished reservations hold. */
export function lockedCoins(world: World): Coin[] {
  const txids = new Set(world.state.wallet.reservations.filter(isUnfinished).flatMap(txidsOf));
  return [...txids].flatMap((txid) => world.tx(txid).inputs);
}

/** The real wallet lists coins through an indexer, so it never spends its unconfirmed change. */
export function spendableCoins(world: World, layer: "l1" | "l2", script: string = world.keys.walletScript): Coin[] {
  const promised = [...lockedCoins(world), ...world.state.evicted.flatMap(({ txid }) => world.tx(txid).inputs)];
  return without(world[layer].indexedCoins(script), promised).filter(({ outpoint }) => !world[layer].isSpent(outpoint));
}

/** Wallet coins on L1 worth `amount` and the fee for spending that many of them. */
export function selectL1(world: World, amount: bigint, fee: (inputs: number) => bigint): Coin[] {
  const coins = spendableCoins(world, "l1");
  const selected = gather(coins, (count) => amount + fee(count));
  if (selected) return selected;
  const required = amount + fee(coins.length);
  throw new WalletError(
    total(coins) < amount ? "INSUFFICIENT_SPENDABLE_BALANCE" : "INSUFFICIENT_L1_FEE_BALANCE",
    coins.length === 0
      ? "no plain sats"
      : `no enough plain sats to pay fee, required ${required} but only ${total(coins)}`,
  );
}

function selectOrRefuse(coins: Coin[], amount: bigint, prefix: string): Coin[] {
  const selected = gather(coins, () => amount);
  if (selected) return selected;
  throw new WalletError(
    "INSUFFICIENT_SPENDABLE_BALANCE",
    `${prefix}no enough utxo for ${PLAIN_SATS}, require ${amount} but only ${total(coins)}`,
  );
}

/** Wallet coins on L2 worth `amount` and the L2 fee. */
export function selectL2(world: World, amount: bigint): Coin[] {
  return selectOrRefuse(spendableCoins(world, "l2"), amount + L2_FEE, "");
}

/** The channel's coins on L2, of which the pending ones do not count. */
export function selectChannelL2(channel: Channel, amount: bigint, errorPrefix = ""): Coin[] {
  return selectOrRefuse(channel.utxosL2, amount, errorPrefix);
}
