import { buildDeAnchor } from "../anchors.ts";
import { DRAIN } from "../backing.ts";
import { markerScript } from "../scripts.ts";
import { total } from "../transaction.ts";
import type { World } from "../world.ts";

const NO_TXID = "0".repeat(64);

/** Burns whatever lies at the channel address on L2, whoever's it was, and whether or not the open then succeeds. */
export function drainChannelL2(world: World): string | undefined {
  const { keys, l2, state } = world;
  const inputs = l2.indexedCoins(keys.channel.script).filter((coin) => coin.value > 0n && !l2.isSpent(coin.outpoint));
  if (inputs.length === 0) return undefined;
  const drain = buildDeAnchor({
    operation: DRAIN,
    holder: keys.channel,
    l1TxId: state.published.findLast(({ revoked }) => revoked)?.txid ?? NO_TXID,
    inputs,
    value: total(inputs),
    change: [],
    marker: { script: markerScript("channelId", world.channelId), value: 0n },
  });
  world.remember(drain);
  world.broadcast(drain.txid);
  return drain.txid;
}
