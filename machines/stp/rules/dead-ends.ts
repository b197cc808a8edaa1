import { assetsIn, SATS } from "../model/asset.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { valueOf, type Evidence } from "../model/evidence.ts";
import { claimable, csvDelayOf } from "./on-chain-commitment.ts";
import { carrying, expandable, unadoptableMessage, unmanagedUtxosOf, worthAdopting } from "./provenance.ts";
import { isBehind } from "./recovery-checks.ts";
import { stuckCoins } from "./locked-coins.ts";

// States that the wallet cannot leave without a person. Only the watcher reports them; they are no reason for a gate to
// refuse a step.

const L1_BLOCK_MS = 600_000;

function fallenBehind(evidence: Evidence): Refusal | null {
  const wallet = valueOf(evidence.wallet);
  if (!wallet?.channel || !isBehind(wallet, evidence)) return null;
  const message =
    "The channel has moved on without the wallet, whose commitment may be revoked. Do not force close. Use stp.recover. " +
    "If neither the backup nor the Core Node gives the channel back, only the Core Node's operator can free its funds.";
  return refusal("WALLET_ROLLED_BACK", "the latest state", "an earlier one", message);
}

/**
 * How many requests in a row may leave the commit height unchanged before the alarm. The latest may still be under way,
 * so three means that at least two have ended.
 */
const UNANSWERED_REQUESTS_MAX = 3;

/** Without the Core Node's state, only repeated failure shows that it is a height ahead of the wallet. */
function neverAdvances({ wallet, peer, memory: { possiblyRevokedCount = 0 } }: Evidence): Refusal | null {
  if (!valueOf(wallet)?.channel || peer?.ok || possiblyRevokedCount < UNANSWERED_REQUESTS_MAX) return null;
  const message =
    `${possiblyRevokedCount} requests in a row have not advanced the channel. The Core Node may be ahead of the wallet, whose ` +
    "commitment may then be revoked. Do not force close. If no request gets through, ask the Core Node's operator.";
  return refusal("MISSING_PEER_CHANNEL_STATE", "the wallet's height", "unknown", message);
}

function overdueSweep(evidence: Evidence): Refusal | null {
  const ours = claimable("sweep", evidence);
  const late = (ours?.confirmations ?? 0) - (csvDelayOf(evidence) ?? Infinity);
  if (!ours || late * L1_BLOCK_MS <= evidence.limits.staleMs) return null;
  const message =
    `Our share of ${ours.txid} could have been swept long ago, and no sweep is in a block or mempool. Only the wallet ` +
    "can sign one: keep it running and unlocked, and if that does not help, ask the wallet's maker.";
  return refusal("TRANSACTION_STUCK", "swept", "missing", message);
}

function deletedOpening({ unfinished }: Evidence): Refusal | null {
  if (!unfinished?.deleted || !unfinished.tx) return null;
  const message =
    `The opening that ${unfinished.tx.txid} was to fund can never finish, and the Core Node may still wait for it. ` +
    "If a new channel is refused, only the Core Node's operator can delete that one.";
  return refusal("TRANSACTION_STUCK", "finished", "replaced", message);
}

export const UNLISTED_CHANNEL =
  "The wallet listed no channel, yet an opening was refused because one exists. The wallet may have lost its record " +
  "of a channel that the Core Node still has. Restore it from a backup, in the wallet itself. Without one, only the " +
  "Core Node's operator can free its funds and allow a new channel.";

/** A wallet may lose its channel before the engine has seen it, and then need not even name the channel's address. */
const unlistedChannel = ({ memory }: Evidence): Refusal | null =>
  memory.unlistedChannel ? refusal("CHANNEL_EXISTS", "no channel", "an unlisted one", UNLISTED_CHANNEL) : null;

/** A commitment's outputs that the wallet can only take in together with others that it must not, or should not. */
function unadoptable(evidence: Evidence): Refusal | null {
  const [unmanagedUtxos, ours] = [unmanagedUtxosOf(evidence) ?? [], valueOf(evidence.addressScan)?.returned ?? []];
  const hidden = unmanagedUtxos.filter(expandable).filter(({ outpoint, assets }) => {
    const [asset = SATS] = assetsIn(assets);
    return ours.includes(outpoint) && !worthAdopting(carrying(unmanagedUtxos, asset), asset, evidence);
  });
  if (!valueOf(evidence.wallet)?.channel || hidden.length === 0) return null;
  return refusal("AMBIGUOUS_EVIDENCE", "in the channel", "outside it", unadoptableMessage(hidden));
}

export const deadEnds = (evidence: Evidence): Refusal[] =>
  [
    fallenBehind(evidence) ?? neverAdvances(evidence),
    overdueSweep(evidence),
    deletedOpening(evidence),
    unlistedChannel(evidence),
    unadoptable(evidence),
    stuckCoins(evidence),
  ].filter((it) => it !== null);

/** The other rules send a person to `stp.recover` without regard to the wallet, and some wallets have none of its calls. */
export function beyondRecovery(problems: Refusal[], { wallet }: Evidence): Refusal[] {
  if (!valueOf(wallet)?.lacks?.includes("restore") || !problems.some(({ message }) => message.includes("stp.recover")))
    return [];
  const message =
    "This wallet has no call to restore, delete or add to its record of a channel, so the engine cannot do that. " +
    "Do it in the wallet itself. If that offers no way, only the wallet's maker can free the funds.";
  return [refusal("UNSUPPORTED_OPERATION", "a recovery", "no call for it", message)];
}
