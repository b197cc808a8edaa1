import { toFunctionSelector } from "viem";
import type { Hex } from "../../../../machines/evm/chains.ts";
import type { Bounds, Call, Token } from "../../../../machines/evm/types.ts";
import { isSameAllowance } from "../../../../machines/transaction/bounds.ts";
import { assetOf, labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { EngineError } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { TokenAmount } from "../../signing/subject.ts";
import { PERMIT2 } from "../node/abis.ts";
import { addressIn } from "../node/logs.ts";
import { requireContract, tokenAt } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal, type Steps } from "../planning/calls.ts";
import { effectsOf, NOT_PLAIN } from "../planning/effects.ts";
import type { Session } from "../planning/session.ts";

/** An allowance as a step before the last leaves it. */
interface Grant {
  allowance: Bounds["allowances"][number];
  token: Token;
}

const APPROVALS = [
  "approve(address,uint256)",
  "increaseAllowance(address,uint256)",
  "setApprovalForAll(address,bool)",
].map((it) => toFunctionSelector(it));
const PERMIT2_APPROVAL = toFunctionSelector("approve(address,address,uint160,uint48)");

/**
 * The allowance that the last of `calls` sets. The machine reports that nothing moved until a plan's last step is sent,
 * so an earlier one may do nothing else.
 */
async function grantOf(session: Session, calls: Call[]): Promise<Grant> {
  const { to, data, value } = calls.at(-1) as Call;
  const [first, second] = [74, 138].map((end) => addressIn(data.slice(0, end) as Hex));
  const { simulation } = await session.simulate(calls, { owner: session.account });
  const set = simulation.allowances.find(({ kind, token, spender }) =>
    kind === "permit2"
      ? to === PERMIT2 && data.startsWith(PERMIT2_APPROVAL) && token === first && spender === second
      : token === to && spender === first && APPROVALS.some((it) => data.startsWith(it)),
  );
  if (!set || value > 0n || simulation.changes.length > 0 || simulation.collections.length > 0)
    throw new EngineError(
      "error",
      `The plugin's transaction ${calls.length}, to ${checksummed(to)}, is more than an approval, and another follows it. ` +
        "In one operation only the last may move anything, so nothing was sent. Use an action for each part.",
    );
  const { kind, token, spender, after: amount } = set;
  return { allowance: { kind, token, spender, amount }, token: await tokenAt(session.node, token) };
}

function describeGrant({ allowance: { kind, spender, amount }, token }: Grant): string {
  if (amount === 0n) return `End the approval of ${checksummed(spender)} for ${labelOf(token)}`;
  return `Allow ${checksummed(spender)} to take ${kind === "operator" ? `all of ${labelOf(token)}` : quantity(amount, token)}`;
}

const totalOf = (all: TokenAmount[], { address }: TokenAmount["token"]): bigint =>
  all.reduce((sum, { token, amount }) => sum + (token.address === address ? amount : 0n), 0n);

/** A spender can use an approval before the last step does, or instead of it. So of each token the larger total counts. */
function mostThatLeaves(atEnd: TokenAmount[], granted: TokenAmount[]): TokenAmount[] {
  const tokens = new Map([...atEnd, ...granted].map(({ token }) => [token.address, token]));
  return [...tokens.values()].map((token) => {
    const [final, earlier] = [totalOf(atEnd, token), totalOf(granted, token)];
    return { token, amount: final > earlier ? final : earlier };
  });
}

/** Plans the transactions that a plugin asked for. Every term comes from their simulation, and none from the plugin's words. */
export async function proposeRecorded(session: Session, calls: Call[]): Promise<CallsProposal> {
  const { node, account } = session;
  const last = calls.at(-1) as Call;
  for (const { to, data } of calls) if (data !== "0x") await requireContract(node, to, "The plugin's transaction");
  const { simulation, logs } = await session.simulate(calls, { owner: account, payees: true });
  const works = simulation.failure === null;
  const earlier = works
    ? await Promise.all(calls.slice(1).map((_, at) => grantOf(session, calls.slice(0, at + 1))))
    : [];
  const grants = earlier.filter(({ allowance }) => allowance.amount > 0n);
  const spenders = grants.map(({ allowance }) => allowance.spender);
  const { bounds, parties, lines, plain } = await effectsOf(session, account, last, simulation, logs);
  const ended = await Promise.all(
    simulation.allowances
      .filter(({ after }) => plain && after === 0n)
      .map(async (it) => ({ allowance: { ...it, amount: 0n }, token: await tokenAt(node, it.token) })),
  );
  const calling = ({ to }: Call): string => `Call ${checksummed(to)}`;
  const summary =
    lines.join(", and ").replace(/^./, (first) => first.toUpperCase()) ||
    ended.map(describeGrant).at(-1) ||
    calling(last);
  const descriptions = [
    ...calls.slice(0, -1).map((call, at) => (earlier[at] ? describeGrant(earlier[at]) : calling(call))),
    summary,
  ];
  // A bound is looked up by its first entry, and the one for the plan's end is the tighter.
  const allowances = [...bounds.allowances, ...[...grants, ...earlier].map(({ allowance }) => allowance)];
  const recipients = [...(parties.recipients ?? []), ...spenders.map((address) => ({ chain: node.chain, address }))];
  return proposeCalls(session, {
    ...{ summary, simulation },
    steps: calls.map((call, at) => ({ call, description: descriptions[at] })) as Steps,
    bounds: {
      ...bounds,
      allowances: allowances.filter((it, at) => allowances.findIndex((other) => isSameAllowance(it, other)) === at),
    },
    parties: {
      ...{ ...parties, contracts: [...(parties.contracts ?? []), ...spenders] },
      // Whoever loses an approval is paid nothing.
      recipients: plain && parties.outflows.length === 0 && ended.length > 0 ? recipients.slice(1) : recipients,
      outflows: mostThatLeaves(
        parties.outflows,
        grants.map(({ token, allowance }) => ({ token, amount: allowance.amount })),
      ),
    },
    approval: plain || !works ? [] : [NOT_PLAIN],
    review: [["Calls", `${checksummed(last.to)}${plain ? "" : ` with ${last.data}`}`]],
    // Another operation's approval of the token would overwrite this one's before it was used.
    locks: simulation.allowances.map(({ token }) => `${assetOf({ chain: node.chain, address: token })} of ${account}`),
  });
}
