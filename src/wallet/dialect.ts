import type { Answer, Instruction, Reply, Request } from "../../machines/model/attempt.ts";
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
  /** What the wallet can still punish of a channel that is no longer ready. */
  covered: string[];
}

export interface Snapshot extends Omit<Safety, "audit"> {
  /** The revoked commitments for which the wallet holds a usable penalty. */
  covered: string[];
}

export type Exported = Exhibits["commitments"] & Pick<Exhibits, "parents">;

export interface ForceClosePlan {
  commit_txid: string;
  deanchor_txid: string | null;
  prev_txids: string[];
  next_txids: string[];
}

export interface KeyCall {
  op: "create" | "import" | "unlock" | "export_mnemonic" | "change_password";
  password: string;
  new_password?: string;
  mnemonic?: string;
}

/** One kind of wallet, turned into the engine's evidence. Reads reject when the wallet cannot be read. */
export interface Dialect {
  identify(): Promise<Identity>;
  /** With no `channelId`, the wallet's only channel. `known` is where it last had one. */
  read(channelId: string | null, known: string | null): Promise<WalletRead>;
  snapshot(channelId: string): Promise<Snapshot>;
  commitments(channelId: string): Promise<Exported>;
  forceClosePlan(channelId: string): Promise<ForceClosePlan>;
  /** Never rejects and never repeats: whatever goes wrong is an unknown result. */
  send(request: Request): Promise<Reply>;
  /** Never rejects. */
  instruct(instruction: Instruction): Promise<Answer>;
  /** For a person at a terminal. Resolves to the mnemonic where the call gives one. */
  manage(call: KeyCall): Promise<string | null>;
}
