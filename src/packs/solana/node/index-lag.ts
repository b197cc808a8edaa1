import type { Holding } from "../../../../machines/solana/accounts.ts";
import { readAccounts, stateOf } from "./accounts.ts";
import { accountsOf, minedTransaction, type Entry, type Validity } from "./history.ts";
import type { Node } from "./node.ts";

// A provider may list an account's history from an index of its own, which can be behind its node whatever
// `minContextSlot` asks for. A mined payment is then in no list. Its effect on the payer's balance still shows.

/** The balance that some signed bytes would lower. */
export interface Source {
  address: string;
  unit: "lamports" | "tokens";
}

const amountIn = ({ unit }: Source, holding: Holding | undefined): bigint | undefined =>
  unit === "lamports" ? holding?.lamports : holding?.token?.amount;

async function balanceOf(node: Node, source: Source, minSlot?: number): Promise<{ amount: bigint; slot: number }> {
  const { accounts, slot } = await readAccounts(node, [source.address], minSlot);
  return { amount: amountIn(source, stateOf(source.address, accounts[0] ?? null, source.address)) ?? 0n, slot };
}

/** A blockhash to sign with, and what a later search starts from: a slot before the signing, and the balance then. */
export async function readBaseline(node: Node, source: Source): Promise<Validity & { signedAt: number; held: bigint }> {
  const [{ slot, ...validity }, balance] = await Promise.all([node.blockhash(), balanceOf(node, source)]);
  return { ...validity, signedAt: Math.min(slot, balance.slot), held: balance.amount };
}

/** What the newest of `entries` left, or `held` if none could have changed it. `null` where one cannot be read. */
async function balanceAfter(node: Node, source: Source, entries: Entry[], held: bigint): Promise<bigint | null> {
  for (const { signature } of entries) {
    const mined = await minedTransaction(node, signature);
    if (!mined) return null;
    const left = amountIn(source, accountsOf(mined).find(([{ address }]) => address === source.address)?.[1]);
    if (left !== undefined) return left;
  }
  return held;
}

/**
 * Whether `entries`, the source's history since the signing, has everything up to `lastSlot`. It has if it lists a later
 * transaction, or if it accounts for the balance today. `held` is the balance at the signing.
 */
export async function isUpToDate(
  node: Node,
  source: Source & { held: bigint },
  entries: Entry[],
  { finalizedSlot, lastSlot }: { finalizedSlot: number; lastSlot: number },
): Promise<boolean> {
  if (entries.some(({ slot }) => slot > lastSlot)) return true;
  const { amount, slot } = await balanceOf(node, source, finalizedSlot);
  return slot >= finalizedSlot && amount === (await balanceAfter(node, source, entries, source.held));
}
