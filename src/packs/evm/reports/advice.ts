import { hasExpired, payoutOf, type BridgeContext } from "../../../../machines/evm/bridge.ts";
import { cannotFillGap, gapFillPrice, priceToOutbid } from "../../../../machines/evm/transaction/blockers.ts";
import type { TransactionContext } from "../../../../machines/evm/transaction/model.ts";
import { isCall } from "../../../../machines/transaction/model.ts";
import { LONG_WAIT } from "../../../../machines/transaction/networks.ts";
import { coinOf, quantity } from "../../../../machines/transaction/tokens.ts";

/** What an unfinished transaction waits for, or what a person must do. */
export function adviceFor(state: string, context: TransactionContext, id: string): string | undefined {
  const { observation, problem, rejection, polls, cancel, feeLimit, network } = context;
  const [resolve, abandon] = [`stp resolve ${id}`, `stp resolve ${id} --abandon`];
  const { inclusion, stall, nonce } = observation ?? {};
  const toCancel =
    cancel === null ? ` To cancel it, run: ${resolve} --not-applied` : ` To stop following it, run: ${abandon}`;
  const selfSend = `stp run evm.transfer --chain ${network.chain} --to ${context.account} --amount 1`;
  if (cannotFillGap(context))
    return `Nothing uses the account's nonce ${stall?.blocker?.nonce}, and the approved fee does not pay for filling it. To use it, run: ${selfSend}. Then run stp resume. To stop following it, run: ${abandon}`;
  if (state === "held")
    return cancel === null
      ? `The policy keeps it from being broadcast. Change the policy, then run stp resume.${toCancel}`
      : `It could not be cancelled (${problem ?? "the approved fee is too low for that"}). To try again, run stp resume.${toCancel}`;
  if (state === "untraced")
    return `Find the transaction or the EIP-7702 authorization with the nonce ${nonce} of ${context.account}, then run: ${resolve} --applied <its transaction's hash>. Or run: ${abandon}`;
  if (state === "unproven")
    return `Check the balances. If the tokens arrived, run: ${resolve} --applied ${inclusion?.hash}. Otherwise run: ${abandon}`;
  if (problem) return `${problem}${observation ? toCancel : ""}`;
  if (inclusion)
    return `${isCall(inclusion) ? "It is mined" : "Its nonce is used by another transaction"}, in a block that is not yet final.`;
  if (stall?.blocker?.kind === "operation")
    return `It waits for ${stall.blocker.operationId}, which has an earlier nonce.`;
  if (priceToOutbid(context) && !gapFillPrice(context))
    return `An abandoned transaction holds the account's nonce ${stall?.blocker?.nonce}, and the approved fee cannot outbid it. To approve a fee that can, run: ${selfSend}`;
  if (stall?.blocker) return `It waits for the account's nonce ${stall.blocker.nonce} to be used.${toCancel}`;
  if (rejection) return `The node does not take it (${rejection.message}).${toCancel}`;
  const limit = quantity(feeLimit, coinOf(network.chain));
  return polls > LONG_WAIT
    ? `It is not being mined, and its fee is not raised past the approved ${limit}.${toCancel}`
    : undefined;
}

/** What a bridge that has left its source chain waits for, or what a person must do. */
export function bridgeAdviceFor(state: string, context: BridgeContext, id: string): string {
  const { source, delivery, sighting, problem, polls } = context;
  const ways = `If it has arrived or been refunded, run: stp resolve ${id} --applied <that hash>. To give it up, run: stp resolve ${id} --abandon`;
  const [chain, isLate] = [
    delivery.network.chain,
    !!sighting && sighting.finalized.timestamp > sighting.deposit.fillDeadline,
  ];
  if (problem) return `${problem} ${ways}`;
  if (isLate && sighting?.filled !== false && !payoutOf(context)) {
    const why = sighting?.filled
      ? `Across's contract on ${chain} says that it was delivered, and the RPC's logs do not show that.`
      : `The RPC for ${chain} gives no answer from Across's contract, so nothing proves that it was not delivered.`;
    return `${why} Use another RPC, and run stp resume. ${ways}`;
  }
  if (state === "unproven") return `Ask the venue. ${ways}`;
  const said = `The venue says: ${sighting?.status?.text ?? "nothing yet"}.`;
  if (hasExpired(context)) return `Nobody delivered it in time, so it waits for its refund. ${said} ${ways}`;
  if (sighting && sighting.reached < sighting.finalized.block)
    return `The RPC for ${chain} has given its logs only up to block ${sighting.reached}. ${ways}`;
  return `It has left ${source.network.chain}. ${said}${polls > LONG_WAIT ? ` ${ways}` : ""}`;
}
