import { encodeFunctionData, maxUint160, maxUint256 } from "viem";
import { NATIVE, type Address } from "../../../../machines/evm/chains.ts";
import type { Allowance, Call, Token } from "../../../../machines/evm/types.ts";
import { labelOf } from "../../../../machines/transaction/tokens.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { EngineError } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import type { approvalsListInput, revokeInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { PERMIT2, permit2Abi, tokenAbi } from "../node/abis.ts";
import { allowancesIn, logsBetween, topicOf, TOPICS, wordIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";
import { unlessReverted } from "../node/rpc.ts";
import { allowanceCall } from "../node/simulate.ts";
import { tokenIn } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal } from "../planning/calls.ts";
import { openSession } from "../planning/session.ts";

type Kind = Input<typeof revokeInput>["kind"];

const ALLOWANCE_KINDS = { erc20: "erc20", erc721: "operator", erc1155: "operator", permit2: "permit2" } as const;
/** A stranger's token can log any number of approvals, so only the latest spenders are read. */
const DISCOVERED_MAX = 100;

async function approvableIn(node: Node, typed: string): Promise<Token> {
  const token = await tokenIn(node, "token", typed);
  if (token.address !== NATIVE) return token;
  throw new EngineError(
    "invalid_input",
    `token: ${token.symbol} is the chain's coin, which has no approvals. Give a token.`,
  );
}

async function allowanceOf(node: Node, owner: Address, allowance: Allowance, block: number): Promise<bigint> {
  const word = wordIn(
    (await node.call(allowanceCall(owner, allowance), undefined, block).catch(unlessReverted)) ?? "0x",
  );
  if (word !== null) return word;
  throw new EngineError(
    "invalid_input",
    `${allowance.token} has no approvals of this kind on ${node.chain}. Check token and kind.`,
  );
}

export interface Approvals {
  chain: string;
  owner: Address;
  token: Address;
  kind: Kind;
  /** How far the search for spenders went. */
  searched: { complete: boolean; from_block: number; to_block: number };
  /** The same, in words. */
  coverage: string;
  /** Each spender that was named, and each other that has an approval. */
  approvals: {
    spender: Address;
    via: "token" | "permit2";
    allowance: string | null;
    is_max_uint256: boolean;
    approved_for_all: boolean | null;
  }[];
  as_of: string;
}

export async function listApprovals(input: Input<typeof approvalsListInput>, evm: Connection): Promise<Approvals> {
  const { chain, kind } = input;
  const { node } = await evm.reach(chain);
  const [owner, { address: token }, { number: head }] = [
    evm.addressOrOwn("owner", input.owner),
    await approvableIn(node, input.token),
    await node.block(),
  ];
  const own = { address: token, topics: [kind === "erc20" ? TOPICS.approval : TOPICS.approvalForAll, topicOf(owner)] };
  const permit2 = {
    address: PERMIT2,
    topics: [[TOPICS.permit2Approval, TOPICS.permit2Permit], topicOf(owner), topicOf(token)],
  };
  const filters = { erc20: [own, permit2], erc721: [own], erc1155: [own], permit2: [permit2] }[kind];
  const searches = await Promise.all(filters.map((filter) => logsBetween(node, filter, [0, head])));
  const byKey = (all: Allowance[]): Allowance[] => [...new Map(all.map((it) => [it.kind + it.spender, it])).values()];
  const named = input.spenders.map((spender): Allowance => ({ kind: ALLOWANCE_KINDS[kind], token, spender }));
  const logged = byKey(searches.flatMap(({ logs }) => allowancesIn(logs, owner).reverse()));
  const rows = byKey([...named, ...logged.slice(0, DISCOVERED_MAX)]).map(
    async (allowance, at): Promise<Approvals["approvals"]> => {
      const amount = await allowanceOf(node, owner, allowance, head);
      if (amount === 0n && at >= byKey(named).length) return [];
      const [isOperator, isPermit2] = [allowance.kind === "operator", allowance.kind === "permit2"];
      return [
        {
          spender: checksummed(allowance.spender),
          via: isPermit2 ? "permit2" : "token",
          allowance: isOperator ? null : String(amount),
          is_max_uint256: amount === (isPermit2 ? maxUint160 : maxUint256),
          approved_for_all: isOperator ? amount > 0n : null,
        },
      ];
    },
  );
  const from_block = Math.max(...searches.map(({ from }) => from));
  const complete = from_block === 0 && logged.length <= DISCOVERED_MAX;
  return {
    ...{ chain, owner: checksummed(owner), token: checksummed(token), kind },
    searched: { complete, from_block, to_block: head },
    coverage: `The named spenders, and those in the logs of blocks ${from_block} to ${head}.${complete ? "" : " There may be others."}`,
    approvals: (await Promise.all(rows)).flat(),
    as_of: evm.now(),
  };
}

function revocationOf({ kind, token, spender }: Allowance): Call {
  if (kind === "permit2")
    return {
      to: PERMIT2,
      data: encodeFunctionData({ abi: permit2Abi, functionName: "approve", args: [token, spender, 0n, 0] }),
      value: 0n,
    };
  const data =
    kind === "erc20"
      ? encodeFunctionData({ abi: tokenAbi, functionName: "approve", args: [spender, 0n] })
      : encodeFunctionData({ abi: tokenAbi, functionName: "setApprovalForAll", args: [spender, false] });
  return { to: token, data, value: 0n };
}

export async function proposeRevoke(input: Input<typeof revokeInput>, evm: Connection): Promise<CallsProposal> {
  const { chain, spender, kind } = input;
  const session = await openSession(evm, chain, "owner", input.owner);
  const token = await approvableIn(session.node, input.token);
  const allowance: Allowance = { kind: ALLOWANCE_KINDS[kind], token: token.address, spender };
  const granted = await allowanceOf(session.node, session.account, allowance, session.block.number);
  const summary = `Revoke the ${kind === "permit2" ? "Permit2 " : ""}approval of ${checksummed(spender)} for ${labelOf(token)}`;
  const proposal = await proposeCalls(session, {
    summary,
    steps: [{ description: summary, call: revocationOf(allowance) }],
    bounds: { allowances: [{ ...allowance, amount: 0n }] },
    parties: { otherTokens: [token] },
    review: [["Spender", checksummed(spender)]],
    refusals:
      granted > 0n
        ? []
        : [
            refusal(
              "NOTHING_TO_REVOKE",
              "an approval",
              "none",
              "That spender has no such approval, so this would only cost a fee.",
            ),
          ],
  });
  // An approval of an imitation is the one most worth revoking.
  return { ...proposal, plan: { ...proposal.plan, subject: { ...proposal.plan.subject, imitations: [] } } };
}
