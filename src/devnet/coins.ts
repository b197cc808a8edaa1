import { SATS, amountIn, boundSats, changeOf, holding, isSats, shortOf, sum } from "./assets/units.ts";
import { deploymentOf } from "./operations/deploy-runes.ts";
import { L2_FEE, WalletError } from "./protocol.ts";
import type { Asset, Carrier, Coin, Output, Reservation } from "./state.ts";
import { gather, total, without } from "./transaction.ts";
import { isUnfinished, type World } from "./world.ts";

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
export function lockedCoins(world: World): Coin[] {
  const txids = new Set(
    world.state.wallet.reservations.filter(isUnfinished).flatMap((reservation) => txidsOf(world, reservation)),
  );
  return [...txids].flatMap((txid) => world.tx(txid).inputs);
}

/** The real wallet also locks the inputs of whatever it has broadcast, until that confirms. */
export const promisedCoins = (world: World): Coin[] => [
  ...lockedCoins(world),
  ...world.state.evicted.flatMap(({ txid }) => world.tx(txid).inputs),
];

/** The real wallet lists coins through an indexer, so it never spends its unconfirmed change. */
function freeCoins(world: World, layer: "l1" | "l2", script: string): Coin[] {
  return without(world[layer].indexedCoins(script), promisedCoins(world)).filter(
    ({ outpoint }) => !world[layer].isSpent(outpoint),
  );
}

/** On L1, plain coins only: fees never come from an output that holds an asset. */
export function spendableCoins(world: World, layer: "l1" | "l2", script: string = world.keys.walletScript): Coin[] {
  return freeCoins(world, layer, script).filter((coin) => layer === "l2" || world.assets.isPlain(coin));
}

/** An address's L1 coins of an asset, those that hold nothing else first. */
export function carriersAt(world: World, script: string, asset: Asset): Carrier[] {
  if (isSats(asset))
    return spendableCoins(world, "l1", script).map((coin) => ({ coin, amount: coin.value, ranges: [] }));
  const kinds = ({ coin }: Carrier): number => world.assets.carried(coin).length;
  const carriers = freeCoins(world, "l1", script).map((coin) => world.assets.carrier(coin, asset));
  return carriers.filter(({ amount }) => amount > 0n).sort((a, b) => kinds(a) - kinds(b));
}

/** Plain coins on L1 worth `amount` and the fee for spending that many of them. */
export function selectL1(world: World, amount: bigint, fee: (inputs: number) => bigint, script?: string): Coin[] {
  const coins = spendableCoins(world, "l1", script);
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

/** The first of these L2 coins that can pay `wanted` and a fee, and leave their change the sats that its ORDX needs. */
export function drawL2(coins: Coin[], wanted: Output, fee: bigint, errorPrefix = ""): Coin[] {
  const drawn: Coin[] = [];
  const lacks = (asset: Asset): boolean => amountIn([changeOf("", drawn, [wanted], fee)], asset) < 0n;
  const pureFirst = coins.toSorted((a, b) => Number(!!a.assets) - Number(!!b.assets));
  const needs = [
    ...(wanted.assets ?? []),
    holding(SATS, wanted.value + fee - sum((wanted.assets ?? []).map(boundSats))),
  ];
  for (const item of needs) {
    for (const coin of without(pureFirst, drawn)) {
      if (!lacks(item)) break;
      if (amountIn([coin], item) > 0n) drawn.push(coin);
    }
    if (lacks(item)) throw shortOf(item, amountIn(coins, item), errorPrefix);
  }
  return drawn;
}

/** Wallet coins on L2 that pay `wanted` and the L2 fee. */
export const selectL2 = (world: World, wanted: Output): Coin[] => drawL2(spendableCoins(world, "l2"), wanted, L2_FEE);
