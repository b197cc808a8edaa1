import { z } from "zod";
import { minus, positive, type Amount } from "../../machines/model/amount.ts";
import { balanceOf, nameOf, SATS } from "../../machines/model/asset.ts";
import {
  valueOf,
  type Channel,
  type Evidence,
  type Layer,
  type Reading,
  type TxRef,
} from "../../machines/model/evidence.ts";
import { refusalsOf } from "../../machines/rules/check.ts";
import { assessChannel } from "../../machines/rules/safety.ts";
import { checkIndexers, checkWallet } from "../../machines/rules/services.ts";
import { txidSchema } from "../chain/bytes.ts";
import { EngineError } from "../errors.ts";
import { reading } from "../evidence/sources.ts";
import { look, type Context } from "./context.ts";
import { defineRead, type StpAction } from "./define.ts";
import { channelIn, fields } from "./fields.ts";
import { named } from "./propose.ts";

const onChannel = z.strictObject({ channel_id: fields.channel_id });

async function lookAt(input: { channel_id?: string }, context: Context): Promise<Evidence> {
  const channelId = channelIn(input.channel_id, context);
  const evidence = await look(context, { channelId });
  const own = valueOf(evidence.wallet)?.channelPlace?.address;
  if (!channelId || !own || own === channelId) return evidence;
  throw new EngineError("invalid_input", `${channelId} is not this wallet's channel, which is at ${own}.`);
}

/** A read never fills a gap with zeros. */
export function required<T>(source: string, read: Reading<T> | null): T {
  if (read?.ok) return read.value;
  throw new EngineError(
    "error",
    `${source} could not be read (${read?.error ?? "no answer"}). Check it, then try again.`,
  );
}

function channelOf(evidence: Evidence): Channel {
  const { channel } = required("The wallet", evidence.wallet);
  if (channel) return channel;
  throw new EngineError("error", "The wallet has no ready channel. Open one with stp.enter or stp.open.");
}

export interface Location {
  asset: string;
  l1: Amount;
  channel: Amount;
  channel_pending: Amount;
  satoshinet: Amount;
}

const locate = defineRead({
  id: "stp.locate",
  title: "Find where each asset is",
  description: "Lists what the wallet holds on L1, in the channel and on SatoshiNet.",
  input: onChannel,
  async run(input, context) {
    const evidence = await lookAt(input, context);
    const { address, channel } = required("The wallet", evidence.wallet);
    const [l1, l2] = [required("The L1 indexer", evidence.l1), required("The SatoshiNet indexer", evidence.l2)];
    const row = (asset: string): Location => {
      const [local, pending] = [balanceOf(channel?.local ?? {}, asset), balanceOf(channel?.pendingL2 ?? {}, asset)];
      return {
        asset: nameOf(asset),
        l1: balanceOf(l1.balances, asset),
        channel: local,
        channel_pending: positive(minus(pending, local)) ? local : pending,
        satoshinet: balanceOf(l2.balances, asset),
      };
    };
    const assets = new Set([SATS, ...Object.keys({ ...l1.balances, ...channel?.local, ...l2.balances })]);
    return {
      network: evidence.limits.network,
      address,
      channel_id: channel?.address ?? null,
      assets: [...assets].map(row),
    };
  },
});

const status = defineRead({
  id: "stp.status",
  title: "Read the channel's status",
  description: "Gives the channel's state as the engine judges it, its balances and the wallet's reservations.",
  input: onChannel,
  async run(input, context) {
    const evidence = await lookAt(input, context);
    const { channel, reservations, peerOnline } = required("The wallet", evidence.wallet);
    const { state, checks } = assessChannel(evidence, [
      ...checkWallet(evidence, context.owner.address),
      ...checkIndexers(evidence),
    ]);
    return {
      network: evidence.limits.network,
      status: state,
      peer_online: peerOnline,
      channel: channel && {
        channel_id: channel.address,
        chan_point: channel.point,
        commit_height: channel.height,
        csv_delay: channel.csvDelay,
        local_balance: named(channel.local),
        remote_balance: named(channel.remote),
      },
      reservations,
      problems: refusalsOf(checks),
      late_arrivals: evidence.memory.lateArrivals,
    };
  },
});

const safetySnapshot = defineRead({
  id: "stp.safety_snapshot",
  title: "Check the channel's safety",
  description: "Runs every safety check, and says of each whether it is verified, attested, waived, missing or failed.",
  input: onChannel,
  async run(input, context) {
    const evidence = await lookAt(input, context);
    const channel = channelOf(evidence);
    const { state, checks } = assessChannel(evidence, checkIndexers(evidence));
    const safety = valueOf(evidence.safety);
    return {
      channel_id: channel.address,
      status: state,
      wallet_status: safety?.verdict ?? null,
      chan_point: channel.point,
      commit_height: channel.height,
      csv_delay: channel.csvDelay,
      local_balance: named(channel.local),
      remote_balance: named(channel.remote),
      l2_spendable_balance: named(channel.spendableL2),
      l2_pending_balance: named(channel.pendingL2),
      punish_coverage:
        evidence.memory.uncovered.length > 0
          ? "PUNISH_COVERAGE_MISSING"
          : (safety?.coverage ?? "PUNISH_COVERAGE_UNKNOWN"),
      checks,
    };
  },
});

const commitmentExport = defineRead({
  id: "stp.commitment_export",
  title: "Export the commitments",
  description: "Gives both current commitment transactions, with the engine's audit of them.",
  input: onChannel,
  async run(input, context) {
    const evidence = await lookAt(input, context);
    const { address, point, height } = channelOf(evidence);
    const { audit } = required("The safety snapshot", evidence.safety);
    const commitments = required("The commitments", await reading(() => context.wallet.commitments(address)));
    return { channel_id: address, chan_point: point, commit_height: height, ...commitments, audit };
  },
});

const LAYERS = ["btc_l1", "satoshinet"] as const satisfies Layer[];

export interface Whereabouts extends TxRef {
  visible: boolean;
  confirmations: number;
}

/** Asks each transaction's own chain. */
export function trace(context: Context, txs: TxRef[]): Promise<Whereabouts[]> {
  return Promise.all(
    txs.map(async ({ layer, txid }) => {
      const depth = required(`The ${layer} indexer`, await reading(() => context.indexers[layer].depth(txid)));
      return { layer, txid, visible: depth !== null, confirmations: depth?.confirmations ?? 0 };
    }),
  );
}

const transaction = defineRead({
  id: "stp.transaction",
  title: "Look up transactions",
  description: "Asks the chains about transactions, or about those of one of the wallet's reservations.",
  input: z.strictObject({
    reservation_id: z.string().max(80).optional().describe("A reservation that the wallet still lists."),
    tx_ids: z.array(txidSchema).max(50).optional().describe("Transaction ids."),
    layer: z.enum(LAYERS).optional().describe("Where to look. By default, both."),
  }),
  async run({ reservation_id, tx_ids = [], layer }, context) {
    if (!reservation_id && tx_ids.length === 0)
      throw new EngineError("invalid_input", "Give reservation_id or tx_ids.");
    const listed = reservation_id ? required("The wallet", (await look(context)).wallet).reservations : [];
    const reservation = listed.find(({ id }) => id === reservation_id) ?? null;
    const refs = tx_ids.flatMap((txid) => (layer ? [layer] : LAYERS).map((it) => ({ layer: it, txid })));
    const traced = await trace(context, [...(reservation?.txs ?? []), ...refs]);
    const found = traced.filter(({ visible }) => visible);
    const missing = traced.map(({ txid }) => txid).filter((txid) => !found.some((it) => it.txid === txid));
    return { reservation, transactions: found, not_visible: [...new Set(missing)] };
  },
});

const walletStatus = defineRead({
  id: "wallet.status",
  title: "Read the wallet's status",
  description: "Gives the wallet's address and network, and whether it is unlocked and ready.",
  input: z.strictObject({}),
  async run(_input, context) {
    const { wallet } = required("The wallet", await reading(() => context.wallet.read(null)));
    const { network, address, unlocked, ready } = wallet;
    return { network, l1_address: address, satsnet_address: address, unlocked, stp_ready: ready };
  },
});

export const reads: StpAction[] = [locate, status, safetySnapshot, transaction, commitmentExport, walletStatus];
