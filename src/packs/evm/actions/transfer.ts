import { encodeFunctionData } from "viem";
import { NATIVE, type Address, type ChainName } from "../../../../machines/evm/chains.ts";
import { changeOf } from "../../../../machines/transaction/bounds.ts";
import { listedToken, quantity } from "../../../../machines/transaction/tokens.ts";
import { type Token } from "../../../../machines/evm/types.ts";
import { EngineError } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import type { transferInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { tokenAbi } from "../node/abis.ts";
import { tokenIn } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal } from "../planning/calls.ts";
import { blockingPrice, hasNonceGap, openSession } from "../planning/session.ts";

/** Nobody has the key of the zero address or of a token's contract, and both are common slips. */
export function requirePayable(field: string, chain: ChainName, to: Address, token: Token): void {
  if (to === token.address || listedToken(chain, to))
    throw new EngineError(
      "invalid_input",
      `${field}: ${to} stands for a token, and what is sent there is lost. Give the recipient's address.`,
    );
}

export async function proposeTransfer(input: Input<typeof transferInput>, evm: Connection): Promise<CallsProposal> {
  const { chain, to, amount } = input;
  const session = await openSession(evm, chain, "from", input.from);
  const token = await tokenIn(session.node, "token", input.token ?? NATIVE);
  requirePayable("to", chain, to, token);
  const [isCoin, toSelf] = [token.address === NATIVE, to === session.account];
  // Paying oneself has one use: to get a fee approved that clears the account's next nonce.
  if (toSelf && !(isCoin && ((await blockingPrice(session)) ?? (await hasNonceGap(session)))))
    throw new EngineError("invalid_input", "to: that is the sender's own address. Give the recipient's.");
  const call = isCoin
    ? { to, data: "0x" as const, value: amount }
    : {
        to: token.address,
        data: encodeFunctionData({ abi: tokenAbi, functionName: "transfer", args: [to, amount] }),
        value: 0n,
      };
  const spends = [{ token, amount }];
  const { simulation } = await session.simulate([call], {
    owner: session.account,
    spends,
    receives: [{ owner: to, token, amount }],
  });
  // A token may keep a tax. A contract may pass the coin on at once, so the coin's arrival is not measured.
  const arriving = changeOf(simulation, to, token.address);
  const taxed = !isCoin && arriving > 0n && arriving < amount;
  const summary = `Send ${quantity(amount, token)} to ${checksummed(to)}`;
  return proposeCalls(session, {
    summary,
    steps: [{ description: summary, call }],
    simulation,
    bounds: { spends, receives: isCoin ? [] : [{ owner: to, token, amount: taxed ? arriving : amount }] },
    parties: { recipients: toSelf ? [] : [{ chain, address: to }] },
    review: [
      ["Amount", quantity(amount, token)],
      ["Destination", checksummed(to)],
    ],
    risks: taxed ? [`The token keeps part of each transfer, so only ${quantity(arriving, token)} arrives.`] : [],
  });
}
