import { lower, NATIVE, type Address, type ChainName } from "../../../machines/evm/chains.ts";
import type { Token } from "../../../machines/evm/types.ts";
import type { Holding, Place } from "../../core/action.ts";
import type { Payer, Payment, UnreadPlace } from "../../core/pack.ts";
import { parseToken } from "../signing/addresses.ts";
import { holdingOf, holdingsOn } from "../signing/holdings.ts";
import { readPayment } from "../signing/payments.ts";
import type { Connection } from "./connection.ts";
import type { Node } from "./node/node.ts";
import { balanceOf, tokenAt, tokenIn } from "./node/tokens.ts";
import { listedToken } from "../../../machines/transaction/tokens.ts";

export async function requestPayment(typed: Payment, evm: Connection): ReturnType<Payer["request"]> {
  const chain = typed.chain as ChainName;
  const { payment, token, units } = await readPayment(
    chain,
    typed,
    async (name) => listedToken(chain, name) ?? tokenIn((await evm.reach(chain)).node, "asset", name),
  );
  return { payment, action: "evm.transfer", input: { chain, to: payment.to, token, amount: units } };
}

export const balanceAt = (node: Node, account: Address, { address }: Token, block: number): Promise<bigint> =>
  address === NATIVE ? node.balance(account, block) : balanceOf(node, address, account, block);

/** With no signer, the owner's addresses are those of the outside wallets that the engine has planned for. */
export async function readHoldings(
  evm: Connection,
  assets: string[],
  known: Place[],
): Promise<(Holding | UnreadPlace)[]> {
  const { rpc } = evm.settings;
  const outside = known.filter(({ place }) => place in rpc).map(({ address }) => lower(address));
  const each = (evm.signer ? [evm.account("address")] : [...new Set(outside)]).map((account) =>
    holdingsOn(rpc, assets, async (chain, names) => {
      const { node } = await evm.reach(chain);
      const { number } = await node.block();
      const addresses = names.map((name) => parseToken(chain, name)).flatMap((it) => (it.ok ? it.value : []));
      const held = addresses.map(async (address) => {
        const token = await tokenAt(node, address);
        return { token, amount: await balanceAt(node, account, token, number) };
      });
      return holdingOf(chain, account, await Promise.all(held));
    }),
  );
  return (await Promise.all(each)).flat();
}
