import { CS_CLOSED, CS_FUNDING_BROADCASTED, refusal, type Refusal } from "../model/codes.ts";
import { txidOf, valueOf, type Evidence } from "../model/evidence.ts";

const OPERATOR = "the Core Node's operator";

/**
 * Whether an opening's funding transaction was replaced. It can then never confirm, so the wallet's record of that
 * channel is safe to delete.
 */
export function fundingReplaced({ wallet, unfinished }: Evidence): boolean {
  const inactiveChannel = valueOf(wallet)?.inactiveChannel;
  return (
    inactiveChannel?.status === CS_FUNDING_BROADCASTED &&
    unfinished?.tx?.state === "replaced" &&
    unfinished.tx.txid === txidOf(inactiveChannel.point)
  );
}

function afterReplacement(txid: string, evidence: Evidence): string {
  const { channel, inactiveChannel, reservations = [] } = valueOf(evidence.wallet) ?? {};
  const lost = `Another transaction has spent an input of ${txid}, which can never confirm.`;
  const recorded = !!channel || !!inactiveChannel;
  if (fundingReplaced(evidence))
    return `${lost} No money reached the channel, but the wallet still waits for it. stp.recover deletes its record.`;
  if (valueOf(evidence.onChainCommitment) && recorded)
    return `${lost} The channel has ended, but the wallet still waits for it. stp.recover deletes its record.`;
  if (channel ?? (inactiveChannel?.status ?? CS_CLOSED) > CS_CLOSED) {
    return (
      `${lost} The wallet and the Core Node have agreed on a channel that depends on it, so only ${OPERATOR} can ` +
      "free the channel's funds. Give them this txid, and keep the wallet's state. Payments from the wallet still work."
    );
  }
  return reservations.some(({ state }) => state === "pending")
    ? `${lost} The wallet keeps its reservation, and only the wallet's maker can delete that. Payments from the wallet still work.`
    : `${lost} The Core Node still waits for it, and opens no other channel until ${OPERATOR} deletes that one.`;
}

/**
 * A splice and a commitment both spend the channel point. So once a commitment has confirmed, a missing splice counts
 * as replaced, even if its inputs were never read.
 */
function lostToCommitment({ wallet, unfinished, onChainCommitment, limits }: Evidence): boolean {
  const { channel, reservations = [] } = valueOf(wallet) ?? {};
  const splices = [
    ...(channel ? [txidOf(channel.point)] : []),
    ...reservations.flatMap(({ type, txs }) => (type === "splicing" ? txs.map(({ txid }) => txid) : [])),
  ];
  return (
    unfinished?.tx?.state === "missing" &&
    splices.includes(unfinished.tx.txid) &&
    (valueOf(onChainCommitment)?.confirmations ?? 0) >= limits.confirmations
  );
}

/** What the wallet has begun and will not finish by itself, and who can free it. */
export function stuckWork(evidence: Evidence): Refusal | null {
  const { at, limits, unfinished } = evidence;
  if (!unfinished || unfinished.deleted) return null;
  const { tx, since } = unfinished;
  const stuck = (message: string): Refusal =>
    refusal("TRANSACTION_STUCK", "finished", tx?.state ?? "unfinished", message);
  const onChainCommitment = valueOf(evidence.onChainCommitment);
  // After a force close the wallet's reservation stays open for the CSV delay, which may be weeks. That is not stuck; a
  // late sweep is reported separately.
  if (
    onChainCommitment?.kind === "ours" &&
    onChainCommitment.confirmations > 0 &&
    onChainCommitment.outputs.at(-1)?.spent === false
  )
    return null;
  if (tx && (tx.state === "replaced" || lostToCommitment(evidence))) return stuck(afterReplacement(tx.txid, evidence));
  if (at - since <= limits.staleMs) return null;
  const long = `for over ${Math.round(limits.staleMs / 60_000)} min`;
  if (tx?.state === "unconfirmed") {
    return stuck(
      `${tx.txid} is in the mempool, and the channel has waited for it ${long}. Only a miner can free it: wait for ` +
        "fees to fall, or spend its change from the wallet at a high fee rate, which pays for both.",
    );
  }
  if (tx) {
    return stuck(
      `${tx.txid} is in no block or mempool, and the channel has waited for it ${long}. Only the wallet or the ` +
        `Core Node can broadcast it again: keep the wallet running and unlocked, and if that does not help, ask ${OPERATOR}.`,
    );
  }
  return stuck(
    `The wallet has had work unfinished ${long}, and no L1 transaction holds it up. It needs the wallet and the ` +
      `Core Node to be running. If both are, only ${OPERATOR} can free it.`,
  );
}
