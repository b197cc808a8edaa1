import { inscribe, inscriptionCost, transferInscription } from "./assets/inscribe.ts";
import { layAssets, type Layout } from "./assets/layout.ts";
import { carrierCoins, stubCoins } from "./assets/positions.ts";
import type { Keys, Side } from "./keys.ts";
import { COMMITMENT_FEE, COMMITMENT_RATE_CAP, DEFAULT_FEE_RATE, minerFee } from "./protocol.ts";
import { clientDelayedScript, p2wsh, serverDelayedScript } from "./scripts.ts";
import type { Channel, Coin, Output, Tx } from "./state.ts";
import { coinOf, idsOf, makeTx, total, unlessDust } from "./transaction.ts";
import type { World } from "./world.ts";

/** A channel state that has yet to be signed. */
export type Terms = Omit<Channel, "localCommitment" | "remoteCommitment">;

/** The coins behind the two plain balances. */
export const channelCoins = (terms: Terms): Coin[] => [...terms.fundingUtxos, terms.chanPoint];

export function managedCoins(terms: Terms): Coin[] {
  return [...channelCoins(terms), ...terms.positions.flatMap(carrierCoins), ...stubCoins(terms)];
}

function delayedScript(keys: Keys, side: Side, { height, csvDelay }: Terms): string {
  const revocation = keys.revocation(side, height).pubkey;
  const serverKeys = keys.contract.signers.map(({ pubkey }) => pubkey);
  return side === "local"
    ? clientDelayedScript(revocation, csvDelay, keys.wallet.pubkey)
    : serverDelayedScript(revocation, csvDelay, serverKeys);
}

/** The sats of stubs and carriers that no asset output needs. */
export const spareSats = ({ lead, tail, outputs }: Layout): bigint => total([...lead, ...tail]) - total(outputs);

/** Spends the whole channel: the assets' outputs, then the server's, then the client's, which pays the fee. */
export function settlement(
  kind: Tx["kind"],
  terms: Terms,
  layout: Layout,
  rate: number,
  [server, client]: [Output, Output],
): Tx {
  const inputs = [...layout.lead, ...channelCoins(terms), ...layout.tail];
  const others = [...layout.outputs, ...unlessDust(server.script, server.value)];
  const fee = minerFee(rate, { multisigInputs: inputs.length, outputs: others.length + 1 });
  const outputs = [...others, ...unlessDust(client.script, client.value - fee)];
  return makeTx({ layer: "l1", kind, version: 2, inputs, outputs, before: idsOf(layout.before) });
}

/** The commitment, then the inscriptions that go out before and after it. */
export function buildCommitment(world: World, side: Side, terms: Terms, feeRate: number): [Tx, ...Tx[]] {
  const { keys } = world;
  const delay = {
    side,
    height: terms.height,
    csvDelay: terms.csvDelay,
    witnessScript: delayedScript(keys, side, terms),
  };
  const delayed = p2wsh(delay.witnessScript);
  const own = side === "local";
  const direct = own ? keys.contract.script : keys.channel.script;
  const layout = layAssets(world, terms, [
    { side, script: delayed },
    { side: own ? "remote" : "local", script: direct },
  ]);

  // BRC-20 at the delayed address moves only by a new inscription there, for which the owner sets sats aside.
  const reserve = {
    script: keys.inscriberScript,
    value: inscriptionCost([{ script: keys.inscriberScript }], DEFAULT_FEE_RATE),
  };
  const reserved = layout.credited
    .filter(({ script }) => script === delayed)
    .map(({ item }) => ({ item, vout: layout.outputs.push(reserve) - 1 }));

  // The spare sats are the owner's, though it was the wallet that paid for every stub.
  const shift = own ? 0n : COMMITMENT_FEE / 2n;
  const toOwner = { script: delayed, value: terms[side] + shift + spareSats(layout) };
  const toPeer = { script: direct, value: (own ? terms.remote : terms.local) - shift };
  const rate = Math.min(feeRate, COMMITMENT_RATE_CAP);
  const tx = settlement(`${side}_commitment`, terms, layout, rate, own ? [toPeer, toOwner] : [toOwner, toPeer]);
  const after = reserved.flatMap(({ item, vout }) => {
    const order = { funds: [coinOf(tx, vout)], to: delayed, feeRate: DEFAULT_FEE_RATE };
    return inscribe(keys, { ...order, inscription: transferInscription(item) }).txs;
  });
  const peerBrc20 = layout.credited.filter(({ script }) => script === direct).map(({ item }) => item);
  const assets = layout.outputs.length > 0 ? { carriers: layout.carriers, peerBrc20 } : {};
  return [{ ...tx, delay, after: idsOf(after), ...assets }, ...layout.before, ...after];
}
