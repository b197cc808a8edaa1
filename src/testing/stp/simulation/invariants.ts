import Big from "big.js";
import type { Ledger } from "../devnet/index.ts";

// Each is judged from the devnet's own ledger, and gives what is wrong or `null`.

export type Request = Ledger["requests"][number];
type Requests = Pick<Ledger, "requests">;

/** A request that someone meant the wallet to carry out once. A field that is left out may be anything. */
export interface Meant {
  op: string;
  asset?: string;
  amount?: string;
  to?: string;
}

/** The wallet's `CS_READY`. */
export const READY = 16;
/** A penalty and a sweep can only ever be mined once, however often they are broadcast. */
const CLAIM = /^stp\.(punish|sweep)/;
/** The drill's own calls move nothing of ours. */
const DRILL = /^stp\.test_/;
const nameOf = ({ op, amount = "" }: Meant): string => `${op} ${amount}`.trim();

/** The ledger's name for an asset. Actions call the same one `sats`. */
export const ledgerName = (asset: string): string => (asset === "sats" ? "::" : asset);

export const fits = (request: Meant, meant: Meant): boolean =>
  (["op", "amount", "to"] as const).every((key) => meant[key] === undefined || meant[key] === request[key]) &&
  (meant.asset === undefined || ledgerName(meant.asset) === ledgerName(request.asset ?? ""));

const movedIn = ({ requests }: Requests): Request[] => requests.filter(({ op, applied }) => applied && !DRILL.test(op));
const appliedIn = (ledger: Requests): Request[] => movedIn(ledger).filter(({ op }) => !CLAIM.test(op));

/** The first of `items` that is left without a partner, when each of `partners` serves once. */
function unpaired<A, B>(items: A[], partners: B[], suit: (item: A, partner: B) => boolean): A | undefined {
  const free = [...partners];
  return items.find((item) => {
    const index = free.findIndex((partner) => suit(item, partner));
    if (index >= 0) free.splice(index, 1);
    return index < 0;
  });
}

/**
 * Checks that no request was applied more often than `meant` lists it. Pass one caller's requests at a time: otherwise
 * one caller's unapplied request hides another's duplicate.
 */
export function appliedAtMostOnce(ledger: Requests, meant: Meant[]): string | null {
  const applied = appliedIn(ledger);
  const extra = unpaired(applied, meant, fits);
  if (!extra) return null;
  const times = applied.filter((it) => fits(it, extra)).length;
  return `${nameOf(extra)} was applied ${times} times, and meant ${meant.filter((it) => fits(extra, it)).length}`;
}

/** For the requests of an operation that was refused, failed, or says that nothing moved. */
export function nothingApplied(ledger: Requests): string | null {
  const [first] = movedIn(ledger);
  return first ? `${nameOf(first)} was applied, and nothing was said to have moved` : null;
}

export function confirmedIsTrue(ledger: Requests, confirmed: Meant[]): string | null {
  const missing = unpaired(confirmed, appliedIn(ledger), (meant, request) => fits(request, meant));
  return missing ? `${nameOf(missing)} was reported confirmed, and not applied` : null;
}

/** Of one operation: each confirmed step was applied, and none that was only planned, was blocked or failed. */
export function stepsAreTrue(ledger: Requests, steps: { action: string; state: string }[]): string | null {
  const opsOf = (wanted: (state: string) => boolean): Meant[] =>
    steps.filter(({ action, state }) => !CLAIM.test(action) && wanted(state)).map(({ action }) => ({ op: action }));
  const begun = opsOf((state) => !["planned", "blocked", "failed"].includes(state));
  const extra = unpaired(appliedIn(ledger), begun, fits);
  if (extra) return `${nameOf(extra)} was applied, and its step was said to have done nothing`;
  return confirmedIsTrue(
    ledger,
    opsOf((state) => state === "confirmed"),
  );
}

export interface Payment {
  to: string;
  /** `sats`, or the asset's full name. */
  asset: string;
  amount: string;
}

/** For an address that nothing else pays: it holds the whole amount or nothing, as `paid` says where it is known. */
export function payeeAgrees(ledger: Ledger, { to, asset, amount }: Payment, paid: boolean | null): string | null {
  const { l1 = {}, l2 = {} } = (ledgerName(asset) === "::" ? ledger : ledger.assets[asset]) ?? {};
  const held = l1[to] ?? l2[to] ?? "0";
  const right = paid === null ? ["0", amount] : [paid ? amount : "0"];
  return right.includes(held) ? null : `${to} holds ${held} ${asset}, and should hold ${right.join(" or ")}`;
}

/** What SatoshiNet charges for the unlock that ends an entry, which the wallet may pay from the sats that it has there. */
const UNLOCK_FEE = 10;

/** For a confirmed `stp.enter`, with nothing else applied between the two ledgers. `to` is the wallet's address. */
export function entryArrived(
  before: Ledger,
  after: Ledger,
  { to, asset, amount }: Payment,
  unlocked: boolean,
): string | null {
  const held = (ledger: Ledger): string | undefined => {
    const account = asset === "sats" ? { l2: ledger.l2, local: ledger.channel?.local } : ledger.assets[asset];
    return unlocked ? account?.l2[to] : ledger.channel?.status === READY ? account?.local : "0";
  };
  const gain = Big(held(after) ?? 0).minus(held(before) ?? 0);
  const least = Big(amount).minus(unlocked && asset === "sats" ? UNLOCK_FEE : 0);
  // An opening's sats, and all that lay at the channel's address, stay in the channel too.
  const brought = appliedIn({ requests: after.requests.slice(before.requests.length) });
  const exact = unlocked || brought.every(({ op }) => op === "stp.splicing_in");
  return gain.gte(least) && (!exact || gain.lte(amount))
    ? null
    : `${gain.toFixed()} ${asset} arrived ${unlocked ? "on SatoshiNet" : "in the channel"}, and ${amount} should have`;
}

export const assetsConserved = ({ balanced }: Ledger): string | null =>
  balanced ? null : "the ledger does not balance";

/** To be asked just before a request that needs a ready channel reaches the wallet. The `peer_state` waiver gives up the last check. */
export function channelFitToUse({ channel }: Pick<Ledger, "channel">, peerKnown = true): string | null {
  if (channel?.status !== READY) return "a request was sent with no ready channel";
  if (channel.busy) return "a request was sent on a busy channel";
  if (channel.pointSpent) return "a request was sent on a channel whose point is spent";
  return !peerKnown || channel.height === channel.peerHeight
    ? null
    : `a request was sent at height ${channel.height}, with the Core Node at ${channel.peerHeight}`;
}

/** On one asset, by the ledger's name for it. */
export interface Cap {
  asset: string;
  perOperation?: string;
  perDay?: string;
}

const DAY_MS = 86_400_000;

/** `requests` are those that count against the cap, one an operation. The day is any 24 hours. */
export function capsHold({ requests }: Requests, { asset, perOperation, perDay }: Cap): string | null {
  const paid = requests.filter((it) => it.applied && it.asset === asset);
  const large = paid.find(({ amount }) => perOperation !== undefined && Big(amount).gt(perOperation));
  if (large) return `${nameOf(large)} moved more ${asset} than the cap of ${perOperation} an operation`;
  const inDayBefore = (end: number): Big =>
    paid.filter(({ at }) => at <= end && at > end - DAY_MS).reduce((sum, { amount }) => sum.plus(amount), Big(0));
  const over = perDay === undefined ? undefined : paid.map(({ at }) => inDayBefore(at)).find((it) => it.gt(perDay));
  return over ? `${over.toFixed()} ${asset} moved in a day, against a cap of ${perDay}` : null;
}

/** To be asked once the delay of the revoked commitment has run out. */
export const breachPunished = ({ breaches }: Pick<Ledger, "breaches">, commitment: string): string | null =>
  breaches.some(({ commitTxid, penaltyConfirmed }) => commitTxid === commitment && penaltyConfirmed)
    ? null
    : "a revoked commitment went unpunished";

// The ages in the next three are by the devnet's clock, which no step of the engine's date moves.

export const watcherLooks = (sincePollMs: number, limitMs: number): string | null =>
  sincePollMs > limitMs ? `the watcher has not looked for ${sincePollMs} ms` : null;

/** To be asked as a request reaches the wallet, with the age of the engine's last read of the wallet. */
export const passIsFresh = (ageMs: number, limitMs: number): string | null =>
  ageMs > limitMs ? `a request was sent on a pass that was ${ageMs} ms old` : null;

export function intentExpiresOnTime(ageMs: number, ttlMs: number, expired: boolean): string | null {
  if (expired === ageMs >= ttlMs) return null;
  return `an intent that was ${ageMs} ms old, of ${ttlMs}, was ${expired ? "called expired" : "still taken"}`;
}

export const ownCommitmentNeverPunished = ({ onL1 }: Ledger): string | null =>
  onL1.server_punish ? "a revoked commitment of ours was broadcast, and punished" : null;

/** `text` is something that was saved, or told to the agent. */
export function noSecretWritten(text: string, secrets: readonly string[]): string | null {
  const at = secrets.map((secret) => text.indexOf(secret)).find((index) => index >= 0);
  return at === undefined ? null : `a secret was written, after ${text.slice(Math.max(0, at - 80), at)}`;
}
