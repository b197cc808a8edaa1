import type { Ledger } from "../devnet/index.ts";

// Each is judged from the devnet's own ledger, and gives what is wrong or `null`.

/** A request that someone meant the wallet to carry out once. */
export interface Meant {
  op: string;
  /** Empty for a request that names none, such as a close. */
  amount: string;
}

/** A penalty and a sweep can only ever be mined once, and the drill's calls move nothing of ours. */
const REPEATABLE = /^stp\.(punish_broadcast|sweep_build|test_)/;
const keyOf = ({ op, amount }: Meant): string => `${op} ${amount}`.trim();

function tally(requests: Meant[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const it of requests) counts.set(keyOf(it), (counts.get(keyOf(it)) ?? 0) + 1);
  return counts;
}

const appliedIn = ({ requests }: Pick<Ledger, "requests">): Meant[] =>
  requests.filter(({ op, applied }) => applied && !REPEATABLE.test(op));

/** `meant` leaves out what was reported to have failed, so this also holds `failed` to be true. */
export function appliedAtMostOnce(ledger: Pick<Ledger, "requests">, meant: Meant[]): string | null {
  const allowed = tally(meant);
  const [key, count] = [...tally(appliedIn(ledger))].find(([it, times]) => times > (allowed.get(it) ?? 0)) ?? [];
  return key ? `${key} was applied ${count} times, and meant ${allowed.get(key) ?? 0}` : null;
}

export function confirmedIsTrue(ledger: Pick<Ledger, "requests">, confirmed: Meant[]): string | null {
  const applied = tally(appliedIn(ledger));
  const [key] = [...tally(confirmed)].find(([it, times]) => times > (applied.get(it) ?? 0)) ?? [];
  return key ? `${key} was reported confirmed, and not applied` : null;
}

export interface Payment {
  to: string;
  /** `sats`, or the asset's full name. */
  asset: string;
  amount: string;
}

/** For an address that nothing else pays: it holds the whole amount or nothing, as `paid` says where it is known. */
export function payeeAgrees(ledger: Ledger, { to, asset, amount }: Payment, paid: boolean | null): string | null {
  const { l1 = {}, l2 = {} } = (asset === "sats" ? ledger : ledger.assets[asset]) ?? {};
  const held = l1[to] ?? l2[to] ?? "0";
  const right = paid === null ? ["0", amount] : [paid ? amount : "0"];
  return right.includes(held) ? null : `${to} holds ${held} ${asset}, and should hold ${right.join(" or ")}`;
}

export const assetsConserved = ({ balanced }: Ledger): string | null =>
  balanced ? null : "the ledger does not balance";

/** To be asked just before a request that needs a ready channel reaches the wallet. The `peer_state` waiver gives up the last check. */
export function channelFitToUse({ channel }: Pick<Ledger, "channel">, peerKnown = true): string | null {
  if (channel?.status !== 16) return "a request was sent with no ready channel";
  if (channel.busy) return "a request was sent on a busy channel";
  if (channel.pointSpent) return "a request was sent on a channel whose point is spent";
  return !peerKnown || channel.height === channel.peerHeight
    ? null
    : `a request was sent at height ${channel.height}, with the Core Node at ${channel.peerHeight}`;
}

const DAY_MS = 86_400_000;

/** The sats that the requests in `counted` paid to others in any 24 hours. */
export function capsHold(
  { requests }: Pick<Ledger, "requests">,
  maxPerDay: bigint,
  counted: (to: string) => boolean,
): string | null {
  const paid = requests.filter(({ applied, asset, to }) => applied && asset === "::" && counted(to));
  const inDayBefore = (end: number): bigint =>
    paid.filter(({ at }) => at <= end && at > end - DAY_MS).reduce((sum, { amount }) => sum + BigInt(amount), 0n);
  const over = paid.map(({ at }) => inDayBefore(at)).find((total) => total > maxPerDay);
  return over === undefined ? null : `${over} sats were paid in a day, against a cap of ${maxPerDay}`;
}

/** To be asked once the delay of a revoked commitment has run out. `before` is the ledger from before the breach. */
export const breachPunished = ({ onL1 }: Ledger, before: Ledger): string | null =>
  (onL1.punish ?? 0) > (before.onL1.punish ?? 0) ? null : "a revoked commitment went unpunished";

export const ownCommitmentNeverPunished = ({ onL1 }: Ledger): string | null =>
  onL1.server_punish ? "a revoked commitment of ours was broadcast, and punished" : null;

export const noSecretWritten = (written: Iterable<string>, secret: string): string | null =>
  [...written].some((text) => text.includes(secret)) ? "a secret was written to the store" : null;
