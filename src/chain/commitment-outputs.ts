import type { Transaction } from "bitcoinjs-lib";
import { assetsIn, balanceOf, quantity, SATS } from "../../machines/model/asset.ts";
import type { Channel } from "../../machines/model/evidence.ts";
import { COMMITMENT_FEE_RATE_MAX, COMMITMENT_RESERVE, DUST } from "../../machines/rules/economics.ts";
import { toHex } from "./bytes.ts";

export type Side = "local" | "remote";
export type Shares = Pick<Channel, "script" | "local" | "remote">;

/** The wallet's own size estimate, at the highest rate that a commitment may pay. */
const feeMax = ({ ins, outs }: Transaction): bigint =>
  BigInt(COMMITMENT_FEE_RATE_MAX * Math.ceil((42 + 386 * ins.length + 172 * Math.max(outs.length, 2)) / 4));

const sats = (value: bigint): string => quantity(value.toString());

/** What is wrong with a commitment's outputs, given the balances and the sats that it spends. */
export function faultInOutputs(tx: Transaction, side: Side, channel: Shares, spent: bigint): string | null {
  const [ours, theirs] = [BigInt(balanceOf(channel.local, SATS)), BigInt(balanceOf(channel.remote, SATS))];
  // The inputs may exceed the balances: a splicing-out tops up change that is under the dust limit.
  if (spent < ours + theirs) return `spends ${sats(spent)}, less than the ${sats(ours + theirs)} in the balances`;
  if (tx.outs.reduce((sum, { value }) => sum + value, 0n) > spent) return "pays out more than it spends";

  // The Core Node's own commitment moves half of the commitment fee to its side, to pay for a penalty.
  const shift = side === "remote" ? BigInt(COMMITMENT_RESERVE) / 2n : 0n;
  // The fee can leave our sats under the dust limit, and then the last output need not be ours.
  if (ours - shift - feeMax(tx) < BigInt(DUST)) {
    const overpaid = tx.outs.slice(0, -1).find(({ value }) => value > spent - ours + shift);
    return overpaid ? `pays the Core Node ${sats(overpaid.value)}, and its balance is ${sats(theirs)}` : null;
  }
  // The assets' outputs come first, and a side under the dust limit has none for its sats.
  const mixed = assetsIn(channel.local, channel.remote).length > 0;
  const [client, next, ...extra] = tx.outs.toReversed();
  const server = mixed && theirs + shift < BigInt(DUST) ? undefined : next;
  if (!client || (extra.length > 0 && !mixed)) return `has ${tx.outs.length} outputs, where one a side is expected`;
  if (!server && theirs >= BigInt(DUST)) return `has no output for the Core Node's ${sats(theirs)}`;
  const paid = server?.value ?? 0n;
  if (server && (paid < theirs || paid > spent - ours + shift)) {
    return `pays the Core Node ${sats(paid)}, and its balance is ${sats(theirs)}`;
  }
  if (client.value < ours - shift - feeMax(tx))
    return `pays us ${sats(client.value)}, and our balance is ${sats(ours)}`;

  const script = toHex(client.script);
  if (side === "remote") return script === channel.script ? null : "does not return our share to the channel address";
  // Our delayed script cannot be rebuilt, because wallets do not expose the revocation key.
  const delayed =
    /^0020.{64}$/.test(script) && script !== channel.script && script !== (server && toHex(server.script));
  return delayed ? null : "does not pay our share to a delayed script of its own";
}
