import { SATS, amountIn, boundSats, changeOf, holding, isSats, shortOf, sum } from "./assets/units.ts";
import { L2_FEE, WalletError } from "./protocol.ts";
import type { Asset, Carrier, Channel, Coin, Output, Reservation } from "./state.ts";
import { without } from "./transaction.ts";
import { deploymentOf, isUnfinished, type World } from "./world.ts";

/** The operation's own transactions, then those that go out with them. */
export function txidsOf(world: World, reservation: Reservation): string[] {
  const { before = [] } = reservation;
  if (reservation.kind === "lock_with_expand") {
    return [...new Set([...reservation.steps.map(({ txid }) => txid), reservation.awaited, ...before])];
  }
  if (reservation.kind === "deploy_runes") {
    const { commit, reveal } = deploymentOf(world, reservation.l1) ?? {};
    return [reservation.l1, commit, reveal].filter((txid) => txid !== undefined);
  }
  const l1 = "l1" in reservation ? reservation.l1 : undefined;
  const after = reservation.kind === "force_close" ? (world.tx(reservation.l1).after ?? []) : [];
  return [l1, reservation.l2, ...before, ...after].filter((txid) => txid !== undefined);
}

/** The inputs of every transaction that the wallet's unfinished reservations hold. */
function lockedCoins(world: World): Coin[] {
  const txids = new Set(
    world.state.wallet.reservations.filter(isUnfinished).flatMap((reservation) => txidsOf(world, reservation)),
  );
  return [...txids].flatMap((txid) => world.tx(txid).inputs);
}

/** The real wallet also locks the inputs of whatever it has broadcast, until that confirms. */
export const unavailableCoins = (world: World): Coin[] => [
  ...lockedCoins(world),
  ...world.state.evicted.flatMap(({ txid }) => world.tx(txid).inputs),
];

/**
 * The real wallet takes its coins from the indexer's list, which on L1 includes unconfirmed plain outputs. The Core
 * Node's coins and the channel's count only once confirmed, since nothing is anchored before that.
 */
function freeCoins(world: World, layer: "l1" | "l2", script: string): Coin[] {
  const chain = world[layer];
  const unconfirmed = layer === "l1" && script === world.keys.walletScript ? chain.unconfirmedCoins(script) : [];
  const listed = [...chain.indexedCoins(script), ...unconfirmed.filter((coin) => world.assets.isPlain(coin))];
  return without(listed, unavailableCoins(world))
    .filter(({ outpoint }) => !chain.isSpent(outpoint))
    .sort((a, b) => Number(b.value - a.value));
}

/** Largest first. On L1, plain coins only: fees never come from an output that holds an asset. */
export function spendableCoins(world: World, layer: "l1" | "l2", script: string = world.keys.walletScript): Coin[] {
  return freeCoins(world, layer, script).filter((coin) => layer === "l2" || world.assets.isPlain(coin));
}

/** An address's L1 coins of an asset, those with the most of it first. */
export function carriersAt(world: World, script: string, asset: Asset): Carrier[] {
  if (isSats(asset))
    return spendableCoins(world, "l1", script).map((coin) => ({ coin, amount: coin.value, ranges: [] }));
  const coins = freeCoins(world, "l1", script).filter((coin) => !world.assets.isPlain(coin));
  const carriers = coins.map((coin) => world.assets.carrier(coin, asset));
  return carriers.filter(({ amount }) => amount > 0n).sort((a, b) => Number(b.amount - a.amount));
}

/** The first of these L2 coins that can pay `wanted` and a fee, and leave their change the sats that its ORDX needs. */
export function drawL2(coins: Coin[], wanted: Output, fee: bigint, refuse: typeof shortOf = shortOf): Coin[] {
  const drawn: Coin[] = [];
  let change = changeOf("", [], [wanted], fee);
  const needs = [
    ...(wanted.assets ?? []),
    holding(SATS, wanted.value + fee - sum((wanted.assets ?? []).map(boundSats))),
  ];
  for (const item of needs) {
    const lacking = (): boolean => amountIn([change], item) < 0n;
    for (const coin of without(coins, drawn)) {
      if (!lacking()) break;
      if (amountIn([coin], item) <= 0n) continue;
      drawn.push(coin);
      change = changeOf("", [change, coin], []);
    }
    if (lacking()) throw refuse(item, amountIn(coins, item));
  }
  return drawn;
}

/** The channel's L2 coins in the order that it spends them: those without assets first. */
export const channelL2Coins = ({ utxosL2 }: Channel): Coin[] =>
  utxosL2.toSorted((a, b) => Number(!!a.assets) - Number(!!b.assets));

/** Wallet coins on L2 that pay `wanted` and the L2 fee. Follows `GetUtxosWithAssetV2_SatsNet` in sdk/wallet/manager.go. */
export function selectL2(world: World, wanted: Output): Coin[] {
  return drawL2(spendableCoins(world, "l2"), wanted, L2_FEE, (item, held) => {
    if (!wanted.assets || !isSats(item)) return shortOf(item, held);
    const message = `no enough utxo for plain sats, require ${item.amount} but only ${held}, `;
    return new WalletError("INSUFFICIENT_SPENDABLE_BALANCE", message);
  });
}
