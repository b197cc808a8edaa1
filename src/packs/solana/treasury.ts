import { SOL, type ClusterName } from "../../../machines/solana/clusters.ts";
import { coinOf, listedToken } from "../../../machines/transaction/tokens.ts";
import type { Holding } from "../../core/action.ts";
import type { Payer, Payment, UnreadPlace } from "../../core/pack.ts";
import { parseToken } from "../signing/addresses.ts";
import { holdingOf, holdingsOn } from "../signing/holdings.ts";
import { readPayment } from "../signing/payments.ts";
import type { Connection } from "./connection.ts";
import { associatedBalance, mintAt, mintIn, type Mint } from "./node/accounts.ts";
import type { Node } from "./node/node.ts";

export async function requestPayment(typed: Payment, solana: Connection): ReturnType<Payer["request"]> {
  const chain = typed.chain as ClusterName;
  const { payment, token, units } = await readPayment(
    chain,
    typed,
    async (name) => listedToken(chain, name) ?? mintIn((await solana.reach(chain)).node, "asset", name),
  );
  return { payment, action: "solana.transfer", input: { chain, to: payment.to, mint: token, amount: units } };
}

/** The account's SOL and these tokens. Of a token only its associated account counts, since the engine spends no other. */
export async function holdingAt(node: Node, account: string, mints: Mint[]): Promise<Holding> {
  const tokens = mints.filter(({ address }) => address !== SOL);
  const held = await Promise.all([
    node.balance(account).then(({ lamports }) => ({ token: coinOf(node.chain), amount: lamports })),
    ...tokens.map(async (token) => ({ token, amount: await associatedBalance(node, account, token) })),
  ]);
  return holdingOf(node.chain, account, held);
}

export function readHoldings(solana: Connection, assets: string[]): Promise<(Holding | UnreadPlace)[]> {
  return holdingsOn(solana.signer ? solana.settings.rpc : {}, assets, async (chain, names) => {
    const { node } = await solana.reach(chain);
    const addresses = names.map((name) => parseToken(chain, name)).flatMap((it) => (it.ok ? it.value : []));
    const mints = await Promise.all(addresses.map((address) => mintAt(node, address)));
    return holdingAt(
      node,
      solana.account("address"),
      mints.filter((it) => !!it),
    );
  });
}
