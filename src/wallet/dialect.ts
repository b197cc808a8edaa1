import type { Reply, Request } from "../../machines/model/attempt.ts";
import type { Place, Safety, Wallet } from "../../machines/model/evidence.ts";
import type { Network } from "../../machines/model/move.ts";
import type { Exhibits } from "../chain/audit.ts";

export interface Identity extends Place {
  network: Network;
}

export interface WalletRead {
  wallet: Wallet;
  /** The channel's script, when there is a channel. */
  redeemScript: string | null;
  walletKey: string | null;
}

export interface Snapshot extends Omit<Safety, "audit"> {
  /** The revoked commitments for which the wallet holds a usable penalty. */
  covered: string[];
}

/** One kind of wallet, turned into the engine's evidence. Reads reject when the wallet cannot be read. */
export interface Dialect {
  identify(): Promise<Identity>;
  /** With no `channelId`, the wallet's only channel. */
  read(channelId: string | null): Promise<WalletRead>;
  snapshot(channelId: string): Promise<Snapshot>;
  commitments(channelId: string): Promise<Exhibits["commitments"]>;
  /** Never rejects and never repeats: whatever goes wrong is an unknown result. */
  send(request: Request): Promise<Reply>;
}
