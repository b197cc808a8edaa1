import type { Keys, Side } from "./keys.ts";
import { COMMITMENT_FEE, COMMITMENT_RATE_CAP, minerFee } from "./protocol.ts";
import { clientDelayedScript, p2wsh, serverDelayedScript } from "./scripts.ts";
import type { Channel, Coin, Output, Tx } from "./state.ts";
import { makeTx, unlessDust } from "./transaction.ts";

/** A channel state that has yet to be signed. */
export type Terms = Omit<Channel, "localCommitment" | "remoteCommitment">;

export const channelCoins = (terms: Terms): Coin[] => [...terms.fundingUtxos, terms.chanPoint];

function delayedScript(keys: Keys, side: Side, { height, csvDelay }: Terms): string {
  const revocation = keys.revocation(side, height).pubkey;
  const serverKeys = keys.contract.signers.map(({ pubkey }) => pubkey);
  return side === "local"
    ? clientDelayedScript(revocation, csvDelay, keys.wallet.pubkey)
    : serverDelayedScript(revocation, csvDelay, serverKeys);
}

/** Spends the whole channel: the server's output, then the client's, which pays the fee. */
export function settlement(kind: Tx["kind"], terms: Terms, rate: number, server: Output, client: Output): Tx {
  const inputs = channelCoins(terms);
  const toServer = unlessDust(server.script, server.value);
  const fee = minerFee(rate, { multisigInputs: inputs.length, outputs: toServer.length + 1 });
  const outputs = [...toServer, ...unlessDust(client.script, client.value - fee)];
  return makeTx({ layer: "l1", kind, version: 2, inputs, outputs });
}

export function buildCommitment(keys: Keys, side: Side, terms: Terms, feeRate: number): Tx {
  const rate = Math.min(feeRate, COMMITMENT_RATE_CAP);
  const delay = {
    side,
    height: terms.height,
    csvDelay: terms.csvDelay,
    witnessScript: delayedScript(keys, side, terms),
  };
  const delayed = p2wsh(delay.witnessScript);
  if (side === "local") {
    const server = { script: keys.contract.script, value: terms.remote };
    return { ...settlement("local_commitment", terms, rate, server, { script: delayed, value: terms.local }), delay };
  }
  const shift = COMMITMENT_FEE / 2n;
  const client = { script: keys.channel.script, value: terms.local - shift };
  return {
    ...settlement("remote_commitment", terms, rate, { script: delayed, value: terms.remote + shift }, client),
    delay,
  };
}
