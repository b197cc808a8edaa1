import { toFunctionSelector } from "viem";
import { NATIVE, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { grantsIn } from "../../../../machines/evm/grants.ts";
import type { Bounds, Call, Simulation } from "../../../../machines/evm/types.ts";
import { lessSlippage } from "../../../../machines/transaction/bounds.ts";
import { labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Parties } from "../../signing/subject.ts";
import { requirePayable } from "../actions/transfer.ts";
import { addressIn, collectiblesIn, transfersIn } from "../node/logs.ts";
import type { Log } from "../node/rpc.ts";
import { tokenAt } from "../node/tokens.ts";
import type { Session } from "./session.ts";

/** Why a person must approve a call that is not `plain`. */
export const NOT_PLAIN = "It is more than a payment or an approval, and may do what no balance shows.";

const [TRANSFER, APPROVE] = ["transfer(address,uint256)", "approve(address,uint256)"].map((it) =>
  toFunctionSelector(it),
);

/** The payee of a call that is only a payment, or the spender of one that is only an approval, where the simulation bears that out. */
function counterpartyOf(
  { to, data, value }: Call,
  sender: Address,
  { changes, allowances }: Simulation,
): Address | null {
  if (data === "0x") return to;
  const party = addressIn(data.slice(0, 74) as Hex);
  const pays =
    data.startsWith(TRANSFER as Hex) && changes.some((it) => it.owner === sender && it.token === to && it.amount < 0n);
  const approves = data.startsWith(APPROVE as Hex) && allowances.some((it) => it.token === to && it.spender === party);
  return data.length === 138 && value === 0n && (pays || approves) ? party : null;
}

export interface Effects {
  bounds: Bounds;
  parties: Parties;
  /** In words. */
  lines: string[];
  /** Whether the call is only a payment or an approval of a fungible token. */
  plain: boolean;
}

/** What the sender may gain from a call that trades can fall by this much before it is signed. */
const GAIN_SLIPPAGE_BPS = 50;

/** What a call that the engine did not encode does, from a simulation that ends with it and measured its payees. */
export async function effectsOf(
  { node }: Session,
  sender: Address,
  call: Call,
  simulation: Simulation,
  logs: Log[],
): Promise<Effects> {
  const { chain } = node;
  const named = async <T extends { token: Address }>(items: T[]) =>
    Promise.all(items.map(async (it) => ({ ...it, token: await tokenAt(node, it.token) })));
  const [changes, collectibles] = [await named(simulation.changes), await named(collectiblesIn(logs, sender))];
  const granted = grantsIn(simulation, transfersIn(logs), sender);
  const grants = await named(granted.map((it) => ({ ...it, amount: it.after })));
  const spends = changes
    .filter((it) => it.owner === sender && it.amount < 0n)
    .map(({ token, amount }) => ({ token, amount: -amount }));
  const gains = changes.filter((it) => it.owner === sender && it.amount > 0n);
  const party = counterpartyOf(call, sender, simulation);
  const payees = party ? [party] : changes.filter(({ amount }) => amount > 0n).map(({ owner }) => owner);
  const recipients = [...payees, ...grants.map(({ spender }) => spender), ...collectibles.map(({ to }) => to)].filter(
    (it) => it !== sender,
  );
  if (party && spends[0]) requirePayable("call", chain, party, spends[0].token);
  const paid = changes.filter(({ owner, token, amount }) => owner === party && amount > 0n && token.address !== NATIVE);
  return {
    bounds: {
      ...{ owner: sender, spends, collections: simulation.collections },
      receives: [...paid, ...gains.map((it) => ({ ...it, amount: lessSlippage(it.amount, GAIN_SLIPPAGE_BPS) }))],
      allowances: granted.map(({ kind, token, spender, after }) => ({ kind, token, spender, amount: after })),
    },
    parties: {
      outflows: [...spends, ...grants, ...collectibles.map(({ token }) => ({ token, amount: 1n }))],
      otherTokens: gains.map(({ token }) => token),
      contracts: [...(party ? [] : [call.to]), ...grants.map(({ spender }) => spender)],
      recipients: recipients.map((address) => ({ chain, address })),
    },
    lines: [
      ...spends.map(
        ({ token, amount }) => `send ${quantity(amount, token)}${party ? ` to ${checksummed(party)}` : ""}`,
      ),
      ...gains.map(({ token, amount }) => `receive ${quantity(amount, token)}`),
      ...grants.map(
        ({ kind, token, spender, amount }) =>
          `allow ${checksummed(spender)} to take ${kind === "operator" ? `all of ${labelOf(token)}` : quantity(amount, token)}`,
      ),
      ...collectibles.map(({ token, to }) => `give ${checksummed(to)} an NFT of ${labelOf(token)}`),
    ],
    plain: party !== null && collectibles.length === 0,
  };
}
