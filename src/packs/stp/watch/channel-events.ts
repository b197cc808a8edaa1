import type { ChannelWatch } from "../../../../machines/stp/rules/watch.ts";
import type { Alarm } from "../../../core/pack.ts";

/** Tells the engine's listeners what the watcher, or any other read, sees of the channel. */
export class ChannelEvents {
  /** The latest read that showed a revoked commitment on L1, unpunished. */
  lastBreach: ChannelWatch | null = null;
  private lastSeen: ChannelWatch | undefined;

  constructor(
    private readonly emit: (seen: ChannelWatch) => void,
    private readonly setAlarm: (alarm: Alarm | null) => void,
  ) {}

  announce(seen: ChannelWatch): void {
    this.lastSeen = seen;
    if (seen.state === "PUNISH_REQUIRED") this.lastBreach = seen;
    this.emit(seen);
    this.setAlarm(seen.alarm ? seen : null);
  }

  /** Each read of an operation sees the same breach again, and a watcher says more of it, so it is told once. */
  noteBreach(seen: ChannelWatch): void {
    this.lastBreach = seen;
    if (this.lastSeen?.state !== seen.state || this.lastSeen.commitment !== seen.commitment) this.announce(seen);
  }
}
