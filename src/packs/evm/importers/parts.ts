import { toFunctionSelector } from "viem";
import { NATIVE, type Hex } from "../../../../machines/evm/chains.ts";
import { receivedIn } from "../../../../machines/evm/transaction/rules.ts";
import type { Bounds, Call, Token } from "../../../../machines/evm/types.ts";
import { changeOf, isSameAllowance } from "../../../../machines/transaction/bounds.ts";
import { labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Parties, TokenAmount } from "../../signing/subject.ts";
import { PERMIT2 } from "../node/abis.ts";
import { addressIn, transfersIn } from "../node/logs.ts";
import { tokenAt } from "../node/tokens.ts";
import type { Steps } from "../planning/calls.ts";
import { effectsOf } from "../planning/effects.ts";
import type { Session } from "../planning/session.ts";

/** One transaction, after the approvals that it uses. */
export interface Part {
  steps: Steps;
  bounds: Bounds;
  parties: Required<Pick<Parties, "outflows" | "otherTokens" | "contracts" | "recipients">>;
  /** Whether it only pays or approves. */
  plain: boolean;
}

/** A call that only sets an allowance. */
interface Approval {
  call: Call;
  allowance: Bounds["allowances"][number];
  token: Token;
}

const APPROVALS = [
  "approve(address,uint256)",
  "increaseAllowance(address,uint256)",
  "setApprovalForAll(address,bool)",
].map((it) => toFunctionSelector(it));
const PERMIT2_APPROVAL = toFunctionSelector("approve(address,address,uint160,uint48)");

/** `null` unless both its calldata and its simulation show a mere approval. */
async function approvalIn(session: Session, call: Call, after: Call[]): Promise<Approval | null> {
  const { to, data, value } = call;
  const viaPermit2 = to === PERMIT2 && data.startsWith(PERMIT2_APPROVAL);
  if (value > 0n || !(viaPermit2 || APPROVALS.some((it) => data.startsWith(it)))) return null;
  const [first, second] = [74, 138].map((end) => addressIn(data.slice(0, end) as Hex));
  const { allowances, changes, collections } = (await session.simulate([call], { owner: session.account, after }))
    .simulation;
  const [set, ...others] = allowances;
  if (!set || others.length + changes.length + collections.length > 0) return null;
  const { kind, token, spender, after: amount } = set;
  if (token !== (viaPermit2 ? first : to) || spender !== (viaPermit2 ? second : first)) return null;
  return { call, allowance: { kind, token, spender, amount }, token: await tokenAt(session.node, token) };
}

function describe({ allowance: { kind, spender, amount }, token }: Approval): string {
  if (amount === 0n) return `End the approval of ${checksummed(spender)} for ${labelOf(token)}`;
  return `Allow ${checksummed(spender)} to take ${kind === "operator" ? `all of ${labelOf(token)}` : quantity(amount, token)}`;
}

export const describeCall = ({ to }: Call): string => `Call ${checksummed(to)}`;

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

/** `own` is what the last call approves, where it does nothing else. */
async function partOf(
  session: Session,
  approvals: Approval[],
  last: Call,
  own: Approval | null,
  after: Call[],
): Promise<Part> {
  const { node, account } = session;
  const calls = [...approvals.map(({ call }) => call), last];
  const { simulation, logs } = await session.simulate(calls, { owner: account, payees: true, after });
  const { bounds, parties, lines, plain } = await effectsOf(session, account, last, simulation, logs);
  const grants = approvals.filter(({ allowance }) => allowance.amount > 0n);
  const spenders = grants.map(({ allowance }) => allowance.spender);
  // Whoever loses an approval is paid nothing.
  const payees = own?.allowance.amount === 0n ? [] : (parties.recipients ?? []);
  const effects = lines.join(", and ").replace(/^./, (first) => first.toUpperCase());
  const transfers = transfersIn(logs);
  return {
    plain,
    steps: [
      ...approvals.map((it) => ({ call: it.call, description: describe(it) })),
      { call: last, description: own ? describe(own) : effects || describeCall(last) },
    ],
    bounds: {
      ...bounds,
      // The mined transaction's logs must show each of these, and wrapping the coin logs no transfer.
      receives: bounds.receives.filter(
        ({ owner, token, amount }) =>
          token.address === NATIVE || receivedIn({ transfers }, owner, token.address) >= amount,
      ),
      // The first entry for an allowance is its bound, and that for the part's end is the tighter.
      allowances: [...bounds.allowances, ...[...grants, ...approvals].map(({ allowance }) => allowance)],
    },
    parties: {
      outflows: mostThatLeaves(
        parties.outflows,
        grants.map(({ token, allowance }) => ({ token, amount: allowance.amount })),
      ),
      otherTokens: parties.otherTokens ?? [],
      contracts: [...(parties.contracts ?? []), ...spenders],
      recipients: [...payees, ...spenders.map((address) => ({ chain: node.chain, address }))],
    },
  };
}

/** Tokens and Permit2 do not lower an allowance of their largest amount as it is used. */
const UNLIMITED = 2n ** 160n - 1n;

/** Which allowances `last` draws on, once `approvals` have been made. */
async function drawnOn(
  session: Session,
  approvals: Approval[],
  last: Call,
  after: Call[],
): Promise<(allowance: Approval["allowance"]) => boolean> {
  const [owner, calls] = [session.account, [...approvals.map(({ call }) => call), last]];
  const { simulation } = await session.simulate(calls, { owner, after });
  return (allowance) => {
    const { kind, token, amount } = allowance;
    const isTaken = changeOf(simulation, owner, token) < 0n || simulation.collections.includes(token);
    const left = simulation.allowances.find((it) => isSameAllowance(it, allowance))?.after ?? 0n;
    return isTaken && last.to !== token && (left < amount || amount >= UNLIMITED || kind === "operator");
  };
}

/**
 * How many of the first `approvals` are not there for `last`. Each of those is a goal in itself: it has granted something
 * if the operation stops after it, and a mined `last` does not show that it was made.
 */
async function countUnrelated(
  session: Session,
  approvals: Approval[],
  last: Call,
  own: Approval | null,
  after: Call[],
): Promise<number> {
  if (approvals.length === 0) return 0;
  const isDrawnOn = own ? () => false : await drawnOn(session, approvals, last, after);
  const all = [...approvals, ...(own ? [own] : [])].map(({ allowance }) => allowance);
  const serves = ({ allowance }: Approval, at: number): boolean => {
    const isSetAgain = all.slice(at + 1).some((it) => isSameAllowance(it, allowance));
    // Some tokens take a new allowance only after a reset.
    return allowance.amount === 0n ? isSetAgain : !isSetAgain && isDrawnOn(allowance);
  };
  return approvals.findLastIndex((it, at) => !serves(it, at)) + 1;
}

/** Splits calls that are known to succeed in turn. Each part is measured on the state that those before it leave. */
export async function partsOf(session: Session, calls: Call[]): Promise<Part[]> {
  const parts: Part[] = [];
  const approvals: Approval[] = [];
  for (const [at, call] of calls.entries()) {
    const approval = await approvalIn(session, call, calls.slice(0, at));
    if (approval && at < calls.length - 1) {
      approvals.push(approval);
      continue;
    }
    let start = at - approvals.length;
    const unrelated = await countUnrelated(session, approvals, call, approval, calls.slice(0, start));
    for (const it of approvals.splice(0, unrelated))
      parts.push(await partOf(session, [], it.call, it, calls.slice(0, start++)));
    parts.push(await partOf(session, approvals.splice(0), call, approval, calls.slice(0, start)));
  }
  return parts;
}
