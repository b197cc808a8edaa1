import type { Amount } from "../../amount.ts";

// A miner fee depends on how many of the wallet's coins are spent, and the wallet chooses those. So this follows the
// SDK's rules (sdk/wallet/interface_send.go) over the coins that the wallet really has, and gives an upper bound.

/** Sizes in vbytes, rounded up from the SDK's own estimates. */
export const VBYTES = { overhead: 11, walletInput: 58, channelInput: 97, output: 43, dataOutput: 89 };

const DUST = 330n;

/** What one step takes from the wallet's plain coins on L1. */
export type Spend = {
  /** All but the miner fee. */
  sats: Amount;
  /** Of all its transactions, without the plain coins that they spend. */
  vbytes: number;
} & (
  | { picks: "largest" | "assetFee" }
  /** `target` is a payment's amount, or what a splice sets aside before it knows its inputs. */
  | { picks: "payment" | "spliceAmount" | "spliceFee"; target: Amount }
);

export interface Spent {
  /** The most that miners get. */
  minerFee: Amount;
  /** What the wallet must hold. When its coins cannot pay, this is more than they add up to. */
  needs: Amount;
  /** Its coins afterwards, largest first. */
  left: Amount[];
}

const sum = (coins: bigint[]): bigint => coins.reduce((all, coin) => all + coin, 0n);
const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);

/** The first of the coins that are worth `cost(count)`, or `null`. */
function gather(coins: bigint[], cost: (count: number) => bigint): bigint[] | null {
  let held = 0n;
  const last = coins.findIndex((coin, index) => (held += coin) >= cost(index + 1));
  return last < 0 ? null : coins.slice(0, last + 1);
}

/** The coins up to a limit, largest first, and then the others, smallest first. */
const smallFirst = (coins: bigint[], limit: bigint): bigint[] => [
  ...coins.filter((coin) => coin <= limit),
  ...coins.filter((coin) => coin > limit).reverse(),
];

/** What the wallet picks when nobody names the coins. `null` when its rule comes to taking the largest. */
function ownChoice(coins: bigint[], spend: Spend, cost: (count: number) => bigint): bigint[] | null {
  const perInput = cost(1) - cost(0);
  // The wallet keeps coins of exactly 330 sats for stubs.
  const spendable = coins.filter((coin) => coin !== DUST);
  switch (spend.picks) {
    case "largest":
      return null;
    case "payment": {
      const target = BigInt(spend.target);
      const smaller = spendable.filter((coin) => coin < target);
      const first = gather(smaller, () => target) ?? smaller;
      const rest = [...spendable.filter((coin) => coin >= target), ...smaller.slice(first.length)].reverse();
      return gather([...first, ...rest], (count) => (count < first.length ? sum(coins) + 1n : cost(count)));
    }
    case "assetFee": {
      // The wallet's own threshold for a small coin is lower than the one used here. Taking these in their worst order
      // gives an upper bound on how many it spends.
      const small = spendable.filter((coin) => coin <= cost(0) && coin > perInput).reverse();
      return gather(small, cost) ?? (small.length > 0 ? [...small, ...coins.slice(0, 1)] : null);
    }
    default: {
      const target = BigInt(spend.target);
      // The target is from sizes that are rounded up, so the wallet's own is lower, by less than an input costs. With
      // that it may count other coins as small, or find that they add up to enough. The dearer choice is the bound.
      const lowest = target - perInput;
      const choice = (limit: bigint): bigint[] | null => {
        if (spend.picks === "spliceFee") return gather(smallFirst(coins, limit), () => target);
        const small = coins.filter((coin) => coin <= limit);
        return gather(small, () => target) ?? (sum(small) >= lowest ? small : null);
      };
      const [high, low] = [choice(target), choice(lowest)];
      return (low?.length ?? 0) > (high?.length ?? 0) ? low : high;
    }
  }
}

function costOf({ sats, vbytes }: Spend, feeRate: number): (count: number) => bigint {
  // Change under the dust limit goes to the miner.
  return (count) => BigInt(sats) + DUST + BigInt(feeRate * (vbytes + VBYTES.walletInput * count));
}

/** How many of the coins the wallet would pick by itself, and how many of the largest would do. `coins` are largest first. */
export function countCoins(coins: Amount[], spend: Spend, feeRate: number): { own: number; fewest: number | null } {
  const [values, cost] = [coins.map(BigInt), costOf(spend, feeRate)];
  return { own: ownChoice(values, spend, cost)?.length ?? 0, fewest: gather(values, cost)?.length ?? null };
}

/** What the margin in a bound on a miner fee comes to: one more coin, since an earlier step's change is only estimated. */
export const feeMargin = (feeRate: number): Amount => String(feeRate * VBYTES.walletInput);

/** `coins` are largest first. */
export function spendCoins(coins: Amount[], spend: Spend, feeRate: number): Spent {
  const [values, cost] = [coins.map(BigInt), costOf(spend, feeRate)];
  const perInput = cost(1) - cost(0);
  const worthwhile = values.filter((coin) => coin > perInput);
  const largest = gather(values, cost);
  const own = ownChoice(values, spend, cost);
  const isSplice = spend.picks === "spliceAmount" || spend.picks === "spliceFee";
  // A splice whose own choice cannot pay for its inputs is refused by the wallet, and so costs nothing.
  const viable = own && (!isSplice || sum(own) >= BigInt(spend.sats) + perInput * BigInt(own.length)) ? own : [];
  const picked = largest && largest.length >= viable.length ? largest : largest ? viable : worthwhile;
  const due = cost(Math.max(picked.length, 1));
  // What makes up a shortfall arrives as one more coin, which has to pay for its own input.
  const needs = largest
    ? larger(cost(largest.length), isSplice ? BigInt(spend.target) : 0n)
    : sum(values) + cost(worthwhile.length + 1) - sum(worthwhile);
  const left = [...values];
  for (const coin of picked) if (left.includes(coin)) left.splice(left.indexOf(coin), 1);
  const change = sum(picked) - due + DUST;
  return {
    minerFee: String(due - BigInt(spend.sats) + perInput),
    needs: String(needs),
    left: [...left, ...(change >= DUST ? [change] : [])].sort((a, b) => Number(b - a)).map(String),
  };
}
