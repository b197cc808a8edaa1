import { z } from "zod";
import { accountsSchema, assetAccounts } from "./assets/accounts.ts";
import { anchorsAreBacked } from "./backing.ts";
import { delayedCoins } from "./claims.ts";
import { punishRecords } from "./operations/punish.ts";
import { outflowSchema, outflowsOf } from "./outflows.ts";
import { addressOf, isOpReturn } from "./scripts.ts";
import { hexOf } from "./signing.ts";
import { requestRecordSchema, type Tx } from "./state.ts";
import { feeOf, total } from "./transaction.ts";
import type { UtxoChain } from "./utxo-chain.ts";
import { isUnfinished, type World } from "./world.ts";

const text = z.string();
const byAddress = z.record(text, text);

export const ledgerSchema = z.object({
  l1: byAddress,
  l2: byAddress,
  channel: z
    .object({
      status: z.int(),
      height: z.int(),
      peerHeight: z.int(),
      local: text,
      /** The wallet's sats in the Core Node's latest commitment. */
      peerLocal: text,
      remote: text,
      chanPoint: text,
      pointSpent: z.boolean(),
      /** The wallet has an unfinished reservation. */
      busy: z.boolean(),
      /** The wallet holds a penalty for the commitment that was revoked last, which could still be mined. */
      defended: z.boolean(),
    })
    .nullable(),
  fees: z.object({ l1Miners: text, l2: text, service: text }),
  /** How many transactions of each kind L1 has. */
  onL1: z.record(text, z.int()),
  /** The revoked commitments that the Core Node broadcast, and whether L1 has a penalty for each, whoever sent it. */
  breaches: z.array(z.object({ commitTxid: text, punished: z.boolean(), penaltyConfirmed: z.boolean() })),
  minted: text,
  assets: accountsSchema,
  balanced: z.boolean(),
  requests: z.array(requestRecordSchema),
  outflows: z.array(outflowSchema),
  l1Transactions: z.array(
    z.object({ txid: text, hex: text, kind: text, prevouts: z.array(z.object({ script: text, value: text })) }),
  ),
  names: byAddress,
});

/** Where every sat and asset is, whatever the faults. Balances count the mempool, and leave out the faucet. */
export type Ledger = z.infer<typeof ledgerSchema>;

const sum = (txs: readonly Tx[], valueOf: (tx: Tx) => bigint): bigint =>
  txs.reduce((value, tx) => value + valueOf(tx), 0n);
const mintedBy = (tx: Tx): bigint => (tx.mintScript === undefined ? 0n : total(tx.outputs));
const burntBy = (tx: Tx): bigint => total(tx.outputs.filter(({ script }) => isOpReturn(script)));

function balances(world: World, chain: UtxoChain): Record<string, string> {
  const byScript = new Map<string, bigint>();
  for (const { script, value } of chain.unspentCoins()) byScript.set(script, (byScript.get(script) ?? 0n) + value);
  const held = [...byScript].filter(([script, value]) => value > 0n && script !== world.keys.faucetScript);
  return Object.fromEntries(held.map(([script, value]) => [addressOf(script, world.state.chain), value.toString()]));
}

function conserves(chain: UtxoChain): boolean {
  return total(chain.unspentCoins()) === sum(chain.transactions(), (tx) => mintedBy(tx) - burntBy(tx) - feeOf(tx));
}

function signAll(world: World, txs: Tx[]): Ledger["l1Transactions"] {
  return txs
    .filter(({ layer, kind }) => layer === "l1" && kind !== "coinbase")
    .map((tx) => ({
      txid: tx.txid,
      hex: hexOf(tx, world.keys),
      kind: tx.kind,
      prevouts: tx.inputs.map(({ script, value }) => ({ script, value: value.toString() })),
    }));
}

export function channelOf(world: World): Ledger["channel"] {
  const { state } = world;
  const { channel } = state.wallet;
  return (
    channel && {
      status: channel.status,
      height: channel.height,
      peerHeight: (state.core.channel ?? channel).height,
      local: channel.local.toString(),
      peerLocal: (state.core.channel ?? channel).local.toString(),
      remote: channel.remote.toString(),
      chanPoint: channel.chanPoint.outpoint,
      pointSpent: world.l1.isSpent(channel.chanPoint.outpoint),
      busy: state.wallet.reservations.some(isUnfinished),
      defended: punishRecords(world).some(({ commitTxid }) => {
        const { delay, inputs } = world.tx(commitTxid);
        return (
          delay?.height === channel.height - 1 &&
          inputs.some(({ outpoint }) => outpoint === channel.chanPoint.outpoint && !world.l1.isSpent(outpoint))
        );
      }),
    }
  );
}

function breachesOf(world: World): Ledger["breaches"] {
  const revoked = world.state.published.filter(({ txid, revoked }) => revoked && world.isVisible(txid));
  const commitments = revoked.map(({ txid }) => world.tx(txid)).filter(({ kind }) => kind === "remote_commitment");
  return commitments.map((commitment) => {
    const spenders = delayedCoins(world, commitment).map(({ outpoint }) => world.l1.spender(outpoint));
    const penalty = spenders.find((spender) => spender?.kind === "punish");
    const penaltyConfirmed = penalty !== undefined && world.isConfirmed(penalty.txid);
    return { commitTxid: commitment.txid, punished: penalty !== undefined, penaltyConfirmed };
  });
}

export function ledgerOf(world: World): Ledger {
  const { state, keys } = world;
  const [l1, l2] = [world.l1.transactions(), world.l2.transactions()];
  const onL1: Record<string, number> = {};
  for (const { kind } of l1) onL1[kind] = (onL1[kind] ?? 0) + 1;
  const made = Object.values(state.txs);
  const { assets, conserved } = assetAccounts(world);
  const atFaucet = total(world.l1.unspentCoins().filter(({ script }) => script === keys.faucetScript));
  const ledger: Ledger = {
    l1: balances(world, world.l1),
    l2: balances(world, world.l2),
    channel: channelOf(world),
    fees: {
      l1Miners: sum(l1, feeOf).toString(),
      l2: sum(l2, feeOf).toString(),
      service: sum([...l1, ...l2], (tx) => tx.serviceFee ?? 0n).toString(),
    },
    onL1,
    breaches: breachesOf(world),
    minted: (sum(l1, mintedBy) - atFaucet).toString(),
    assets,
    balanced: conserved && conserves(world.l1) && conserves(world.l2) && anchorsAreBacked(world),
    requests: state.requests.map((request) => ({ ...request })),
    outflows: outflowsOf(world),
    get l1Transactions() {
      return signAll(world, made);
    },
    names: {
      [world.address]: "wallet",
      [world.channelId]: "channel",
      [addressOf(keys.coreScript, state.chain)]: "Core Node",
      [addressOf(keys.contract.script, state.chain)]: "contract",
    },
  };
  // Signing everything is slow, so copying or printing a ledger must not set it off.
  return Object.defineProperty(ledger, "l1Transactions", { enumerable: false });
}
