import { isEqual } from "../../equal.ts";
import type { ChannelState } from "../model/attempt.ts";
import type { Evidence, Wallet } from "../model/evidence.ts";
import { channelWatchOf } from "./watch.ts";

// The wallet is asked before the chains and the Core Node. A request that is carried out in between overtakes the read:
// they are then ahead of the wallet's answer, just as they would be of a wallet that had lost its state.

/** What a wallet that is behind the other sources looks like. */
const BEHIND: ChannelState[] = ["UNSAFE", "NO_CHANNEL", "READY_DEGRADED"];

/** Whether a read raises an alarm that only asking the wallet again can bear out. */
export function mayBeOvertaken(evidence: Evidence, address: string): boolean {
  const { state, alarm } = channelWatchOf(address, evidence);
  return alarm && BEHIND.includes(state);
}

/** Every request that changes the channel changes one of these. */
const progressOf = ({ channel, inactiveChannel }: Wallet): unknown[] => [
  channel?.point,
  channel?.height,
  channel?.status,
  inactiveChannel?.point,
  inactiveChannel?.status,
];

export const hasMovedOn = (first: Wallet, second: Wallet): boolean => !isEqual(progressOf(first), progressOf(second));
