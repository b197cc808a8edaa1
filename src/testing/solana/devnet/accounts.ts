import type { Address, ReadonlyUint8Array } from "@solana/kit";
import type { LiteSVM } from "litesvm";
import { PROGRAMS } from "./addresses.ts";

export interface Account {
  lamports: bigint;
  owner: Address;
  data: ReadonlyUint8Array;
  executable?: boolean;
}

/** The accounts as of one block. */
export type State = (address: Address) => Account | undefined;

export const bufferOf = (bytes: ReadonlyUint8Array): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

interface Version {
  height: number;
  account: Account | undefined;
}

/** Every version of every account, because litesvm has one state, and commitments, lag and forks need older ones. */
export class Accounts {
  /** Those that `amend` has changed. */
  readonly amended = new Set<Address>();
  readonly #svm: LiteSVM;
  readonly #versions = new Map<Address, Version[]>();

  constructor(svm: LiteSVM) {
    this.#svm = svm;
  }

  /** Programs and sysvars are left to litesvm. */
  has(address: Address): boolean {
    return this.#versions.has(address);
  }

  addresses(): Address[] {
    return [...this.#versions.keys()];
  }

  at(height: number): State {
    return (address) => {
      const versions = this.#versions.get(address);
      if (versions) return versions.findLast((version) => version.height <= height)?.account;
      const own = this.#svm.getAccount(address);
      return own.exists ? { ...own, owner: own.programAddress } : undefined;
    };
  }

  write(address: Address, height: number, account: Account): void {
    this.#history(address).push({ height, account: account.lamports === 0n ? undefined : account });
  }

  /** Changes an account in every block, as if it had always been so. */
  amend(address: Address, change: (account: Account | undefined) => Account): void {
    this.amended.add(address);
    for (const version of this.#history(address)) {
      const account = change(version.account);
      version.account = account.lamports === 0n ? undefined : account;
    }
  }

  /** Creates an account that is exempt from rent. */
  create(address: Address, owner: Address, data: ReadonlyUint8Array): void {
    this.amend(address, () => ({ owner, data, lamports: this.rent(data.length) }));
  }

  credit(address: Address, lamports: bigint): void {
    this.amend(address, (account = { owner: PROGRAMS.system, data: new Uint8Array(), lamports: 0n }) => ({
      ...account,
      lamports: account.lamports + lamports,
    }));
  }

  rent(bytes: number): bigint {
    return this.#svm.minimumBalanceForRentExemption(BigInt(bytes));
  }

  forgetAbove(height: number): void {
    for (const versions of this.#versions.values()) {
      versions.length = versions.findLastIndex((version) => version.height <= height) + 1;
    }
  }

  #history(address: Address): Version[] {
    const versions = this.#versions.get(address) ?? [{ height: 0, account: this.at(0)(address) }];
    this.#versions.set(address, versions);
    return versions;
  }
}
