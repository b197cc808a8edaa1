import { COMMITMENT_FEE, DUST, WalletError } from "../protocol.ts";
import type { Channel } from "../state.ts";

/** What may leave the wallet's balance: all but the reserve for a commitment's fee. */
export const available = (channel: Channel): bigint => channel.local - COMMITMENT_FEE;

export function requireAvailable(channel: Channel, amount: bigint, errorPrefix = ""): void {
  if (amount <= available(channel)) return;
  throw new WalletError(
    "INSUFFICIENT_SPENDABLE_BALANCE",
    `${errorPrefix}only ${available(channel)} assets can be used`,
  );
}

export function requireAboveDust(amount: bigint): void {
  if (amount < DUST) throw new WalletError("INVALID_AMOUNT", `plain sats should larger than ${DUST}`);
}
