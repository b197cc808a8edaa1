import { SATS, type Balances } from "../../../machines/stp/model/asset.ts";
import { valueOf, type Evidence } from "../../../machines/stp/model/evidence.ts";
import { claimable } from "../../../machines/stp/rules/on-chain-commitment.ts";
import type { Holding } from "../../core/action.ts";
import type { UnreadPlace } from "../../core/pack.ts";
import { sumOf } from "../../core/policy/evaluate.ts";
import { chainOf } from "./chain-name.ts";
import { policyNameOf } from "./policy-names.ts";

export const PLACES = { l1: "bitcoin", channel: "channel", l2: "satoshinet" } as const;

/** A wallet may still list a channel that the Core Node has closed. Its funds are then counted where L1 has them. */
export function isClosedByCoreNode(evidence: Evidence): boolean {
  const commitment = valueOf(evidence.onChainCommitment);
  return !!commitment && commitment.kind !== "ours" && !claimable("punish", evidence);
}

/** Why the wallet's figures for its channel are out of date, where one read shows that. */
export function whyChannelIsStale(evidence: Evidence): string | undefined {
  const height = valueOf(evidence.wallet)?.channel?.height;
  if (height === undefined) return undefined;
  if (valueOf(evidence.onChainCommitment)) return "The channel is closed on L1, and the wallet still lists it.";
  const peer = valueOf(evidence.peer)?.channel?.height ?? height;
  return peer > height
    ? `The wallet is at commit height ${height} and the Core Node at ${peer}, so what has left the channel may still be counted in it.`
    : undefined;
}

/** What one read shows of the wallet's three places. */
export function holdingsIn(evidence: Evidence, address: string): (Holding | UnreadPlace)[] {
  const { wallet, l1, l2, limits } = evidence;
  const held = (place: string, balances: Balances): Holding => ({
    ...{ chain: chainOf(limits.network), place, address, complete: true },
    amounts: sumOf([
      { [policyNameOf(SATS)]: "0" },
      ...Object.entries(balances).map(([asset, amount]) => ({ [policyNameOf(asset)]: amount })),
    ]),
  });
  return [
    l1.ok
      ? { ...held(PLACES.l1, l1.value.balances), complete: !l1.value.unsummarised }
      : { place: PLACES.l1, problem: l1.error },
    wallet.ok
      ? isClosedByCoreNode(evidence)
        ? held(PLACES.channel, {})
        : { ...held(PLACES.channel, wallet.value.channel?.local ?? {}), stale: whyChannelIsStale(evidence) }
      : { place: PLACES.channel, problem: wallet.error },
    l2.ok ? held(PLACES.l2, l2.value.balances) : { place: PLACES.l2, problem: l2.error },
  ];
}
