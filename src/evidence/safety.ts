import { txidOf, type Channel, type Safety } from "../../machines/model/evidence.ts";
import { auditCommitments, type Exhibits } from "../chain/audit.ts";
import type { Penalties, WalletRead } from "../wallet/dialect.ts";
import type { Sources } from "./sources.ts";

/** An output that L1 cannot be asked about is absent, which the audit reports as missing evidence. */
async function readPrevouts({ indexers }: Sources, outpoints: string[]): Promise<Exhibits["prevouts"]> {
  const prevouts: Exhibits["prevouts"] = {};
  for (const outpoint of outpoints) {
    const contents = await indexers.btc_l1.contents(txidOf(outpoint)).catch(() => null);
    prevouts[outpoint] = contents?.outputs[Number(outpoint.slice(65))];
  }
  return prevouts;
}

/** The wallet's safety snapshot, with the engine's own audit of the commitments that it names. */
export async function readSafety(
  sources: Sources,
  channel: Channel,
  { redeemScript, walletKey }: WalletRead,
): Promise<{ safety: Safety; penalties: Penalties }> {
  // The snapshot comes last: if it agrees with the first read, the export between them is of the same state.
  const exported = await sources.wallet.commitments(channel.address);
  const { penalties, ...snapshot } = await sources.wallet.snapshot(channel.address);
  const audit = auditCommitments({
    channel,
    redeemScript: redeemScript ?? "",
    walletKey,
    commitments: {
      local: { txid: snapshot.localCommitment, hex: exported.local.hex },
      remote: { txid: snapshot.remoteCommitment, hex: exported.remote.hex },
    },
    parents: exported.parents,
    prevouts: await readPrevouts(sources, channel.outpointsL1),
  });
  return { safety: { audit, ...snapshot }, penalties };
}
