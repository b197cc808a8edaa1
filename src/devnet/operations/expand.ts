import { anchorOf } from "../backing.ts";
import { spendableCoins } from "../coins.ts";
import { channelCoins } from "../commitments.ts";
import type { Plan } from "../handshake.ts";
import { DEFAULT_FEE_RATE, RS, WalletError } from "../protocol.ts";
import type { Channel, Coin, Tx } from "../state.ts";
import { coinOf, without } from "../transaction.ts";
import type { World } from "../world.ts";
import { ascend } from "./splicing-in.ts";

/** Confirmed coins at the channel address that no commitment spends. */
export function unmanagedCoins(world: World, channel: Channel): Coin[] {
  return without(spendableCoins(world, "l1", world.keys.channel.script), channelCoins(channel));
}

/** Only an anchor of this very outpoint is found, so a splice's continuation looks as if it had none. */
function existingAnchor(world: World, channel: Channel, funding: Coin): Tx | undefined {
  const anchor = anchorOf(world, funding.outpoint);
  if (!anchor) return undefined;
  const { outpoint } = coinOf(anchor, 0);
  if (world.l2.isSpent(outpoint) || channel.utxosL2.some((coin) => coin.outpoint === outpoint)) {
    throw new WalletError("INVALID_PARAMS", `recovered anchor output ${outpoint} is spent or in the channel`);
  }
  return anchor;
}

/** Adopts a coin that is already at the channel address: a splicing-in with no L1 transaction. */
export function planExpand(world: World, channel: Channel, funding: Coin): Plan {
  const { anchor: fresh, terms } = ascend(world, channel, "expand", funding);
  const anchor = existingAnchor(world, channel, funding) ?? fresh;
  return {
    feeRate: DEFAULT_FEE_RATE,
    txs: [anchor],
    reservation: { kind: "expand", id: world.nextId(), status: RS.SPLICINGIN_CONFIRMED, l2: anchor.txid },
    terms: { ...terms, utxosL2: [...terms.utxosL2, coinOf(anchor, 0)] },
  };
}

export function planExpandOne(world: World, channel: Channel): Plan {
  const [funding, ...others] = unmanagedCoins(world, channel);
  if (!funding) throw new WalletError("INVALID_PARAMS", "no new utxo");
  if (others.length > 0) throw new WalletError("INVALID_PARAMS", `${others.length + 1} new utxos are ambiguous`);
  return planExpand(world, channel, funding);
}

/** A plan for each coin, each made once the last is carried out. Like the real wallet, it passes over failures. */
export function* planExpandAll(world: World, current: () => Channel, asset?: string): Generator<Plan> {
  let failure: WalletError | undefined = new WalletError("INVALID_PARAMS", "no new utxo");
  for (const funding of unmanagedCoins(world, current())) {
    try {
      yield planExpand(world, current(), funding);
      failure = undefined;
    } catch (error) {
      if (!(error instanceof WalletError)) throw error;
      failure &&= error;
    }
  }
  if (failure && asset !== undefined) throw failure;
}
