import { min, minus, plus, type Amount } from "../../../../../machines/amount.ts";
import { assetsIn, balanceOf, nameOf, SATS } from "../../../../../machines/stp/model/asset.ts";
import { amountOn } from "../../../../../machines/stp/rules/provenance.ts";
import { isClosedByCoreNode } from "../../holdings.ts";
import { defineStpRead } from "../define.ts";
import { readChannel, onChannel, required } from "./read-channel.ts";

export interface AssetLocation {
  asset: string;
  l1: Amount;
  /** Our side of the channel: what is pending on SatoshiNet, and what is spendable. */
  channel: Amount;
  channel_pending: Amount;
  channel_spendable: Amount;
  /** At the channel's address on L1, where no commitment covers it. */
  unmanaged: Amount;
  satoshinet: Amount;
}

export const locate = defineStpRead({
  id: "stp.locate",
  featured: true,
  keywords: ["balance"],
  title: "Find where each asset is",
  description:
    "Lists what the wallet holds on L1, in the channel, unmanaged at the channel's address and on SatoshiNet.",
  input: onChannel,
  async run(input, context) {
    const evidence = await readChannel(input, context, { addressScan: true });
    const { address, channel: listed } = required("The wallet", evidence.wallet);
    const channel = isClosedByCoreNode(evidence) ? null : listed;
    const [l1, l2] = [required("The L1 indexer", evidence.l1), required("The SatoshiNet indexer", evidence.l2)];
    const { unmanaged, unlisted = {} } = required("The channel's address", evidence.addressScan);
    const row = (asset: string): AssetLocation => {
      const local = balanceOf(channel?.local ?? {}, asset);
      const pending = min(local, balanceOf(channel?.pendingL2 ?? {}, asset));
      return {
        asset: nameOf(asset),
        l1: balanceOf(l1.balances, asset),
        channel: local,
        channel_pending: pending,
        channel_spendable: minus(local, pending),
        unmanaged: plus(balanceOf(unlisted, asset), ...unmanaged.map((utxo) => amountOn(utxo, asset))),
        satoshinet: balanceOf(l2.balances, asset),
      };
    };
    const assets = assetsIn(
      l1.balances,
      channel?.local ?? {},
      l2.balances,
      unlisted,
      ...unmanaged.map((it) => it.assets),
    );
    return {
      network: evidence.limits.network,
      address,
      channel_id: evidence.channelAddress?.address ?? null,
      assets: [SATS, ...assets.sort()].map(row),
    };
  },
});
