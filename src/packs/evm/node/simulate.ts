import { encodeFunctionData } from "viem";
import { z } from "zod";
import { NATIVE, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { isSameAllowance } from "../../../../machines/transaction/bounds.ts";
import { type Allowance, type Bounds, type Call, type Simulation } from "../../../../machines/evm/types.ts";
import { listedTokens } from "../../../../machines/transaction/tokens.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { receivedIn } from "../../../../machines/evm/transaction/rules.ts";
import { refused, type EngineError } from "../../../common/errors.ts";
import { PERMIT2, permit2Abi, tokenAbi } from "./abis.ts";
import { allowancesIn, collectiblesIn, topicOf, transfersIn, wordIn } from "./logs.ts";
import { callOf, tagOf, type Node } from "./node.ts";
import { revertReason } from "./reverts.ts";
import { hex, logSchema, quantity, type Log } from "./rpc.ts";
import { RpcError } from "../../signing/rpc.ts";

const resultSchema = z.object({
  status: quantity,
  returnData: hex,
  gasUsed: quantity,
  logs: z.array(logSchema).nullish(),
  error: z.object({ message: z.string(), data: hex.optional().catch(undefined) }).nullish(),
});
type Result = z.infer<typeof resultSchema>;

/** Code that is placed at an unused address for the simulation. It returns the balance of the address in its calldata. */
const BALANCE_READER: Address = "0x00000000000000000000000000000000b0a1a2ce";
const BALANCE_CODE = "0x6000353160005260206000f3";
/** A stranger's token could otherwise use up the block's gas in `balanceOf`. */
const READ_GAS = "0x30d40";
const MEASURES_MAX = 60;

const cannotSimulate = (message: string): EngineError =>
  refused([refusal("simulation_required", "simulated", "unknown", message)]);

/** The result of each of some JSON-RPC calls, made in turn on one block. */
export async function runInTurn(node: Node, calls: object[], block: number): Promise<Result[]> {
  const request = {
    blockStateCalls: [{ calls, stateOverrides: { [BALANCE_READER]: { code: BALANCE_CODE } } }],
    traceTransfers: true,
  };
  const replySchema = z.tuple([z.object({ calls: z.array(resultSchema).length(calls.length) })]);
  try {
    return (await node.rpc(replySchema, "eth_simulateV1", request, tagOf(block)))[0].calls;
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    // A call that sends more than its sender has is an error of the whole request.
    if (/insufficient funds|OutOfFunds/i.test(error.words))
      return [
        { status: 0n, returnData: "0x", gasUsed: 0n, error: { message: "the sender has too little of the coin" } },
      ];
    throw cannotSimulate(`${error.message} Nothing is signed unsimulated: use an RPC that offers eth_simulateV1.`);
  }
}

const reading = (to: Address, data: Hex): object => ({ to, data, gas: READ_GAS });

export const balanceRead = (owner: Address, token: Address): object =>
  token === NATIVE
    ? reading(BALANCE_READER, topicOf(owner))
    : reading(token, encodeFunctionData({ abi: tokenAbi, functionName: "balanceOf", args: [owner] }));

export const allowanceCall = (owner: Address, { kind, token, spender }: Allowance): Call => ({
  to: kind === "permit2" ? PERMIT2 : token,
  data:
    kind === "permit2"
      ? encodeFunctionData({ abi: permit2Abi, functionName: "allowance", args: [owner, token, spender] })
      : encodeFunctionData({
          abi: tokenAbi,
          functionName: kind === "erc20" ? "allowance" : "isApprovedForAll",
          args: [owner, spender],
        }),
  value: 0n,
});

const distinct = <T>(items: T[], same: (a: T, b: T) => boolean): T[] =>
  items.filter((item, at) => items.findIndex((it) => same(it, item)) === at);

export type Watched = Pick<Bounds, "owner"> &
  Partial<Omit<Bounds, "owner">> & {
    /** Also measures everyone else whom the logs show being paid. */
    payees?: boolean;
    /** The owner's calls that come first, and are not measured. They are known to succeed. */
    after?: Call[];
  };

/**
 * What `calls` would do, sent in turn by `owner`. A first run's logs show which tokens to look at. A second reads their
 * balances before and after, since logs miss a wrap, include inner calls that reverted, and can be forged.
 */
export async function simulate(
  node: Node,
  calls: Call[],
  watched: Watched,
  block: number,
): Promise<{ simulation: Simulation; logs: Log[] }> {
  const { owner, spends = [], receives = [], allowances: granted = [], payees, after: earlier = [] } = watched;
  const sent = calls.map((call) => callOf(call, owner));
  const run = async (own: object[]): Promise<Result[]> =>
    (await runInTurn(node, [...earlier.map((call) => callOf(call, owner)), ...own], block)).slice(-own.length);
  const first = await run(sent);
  const [gasUsed, logs] = [first.map((it) => it.gasUsed), first.flatMap((it) => it.logs ?? [])];
  const failed = first.find(({ status }) => status !== 1n);
  const failure =
    failed && revertReason(failed.error?.data ?? failed.returnData, failed.error?.message ?? "no reason given");
  if (failure !== undefined)
    return { simulation: { block, gasUsed, failure, changes: [], allowances: [], collections: [] }, logs: [] };

  const transfers = transfersIn(logs);
  const own = transfers.filter(({ from, to }) => from === owner || to === owner).map(({ token }) => token);
  const tokens = [...[...listedTokens(node.chain), ...spends.map((it) => it.token)].map((it) => it.address), ...own];
  const balances = distinct(
    [
      ...tokens.map((token) => ({ owner, token })),
      ...receives.map((it) => ({ owner: it.owner, token: it.token.address })),
      ...(payees ? transfers.map(({ to, token }) => ({ owner: to, token })) : []),
    ].slice(0, 10 * MEASURES_MAX),
    (a, b) => a.owner === b.owner && a.token === b.token,
  );
  const allowances = distinct([...granted, ...allowancesIn(logs, owner)].slice(0, 10 * MEASURES_MAX), isSameAllowance);
  if (balances.length + allowances.length > MEASURES_MAX || logs.length > 8 * MEASURES_MAX)
    throw cannotSimulate("It touches too many balances and allowances to check. Split it into smaller calls.");

  const reads = [
    ...balances.map((it) => balanceRead(it.owner, it.token)),
    ...allowances.map((it) => allowanceCall(owner, it)).map(({ to, data }) => reading(to, data)),
  ];
  const second = await run([...reads, ...sent, ...reads]);
  if (second.slice(reads.length, -reads.length).filter(({ status }) => status === 1n).length !== sent.length)
    throw cannotSimulate("Two simulations of it on one block disagree. Try again, or use another RPC.");
  const values = second.map(({ status, returnData }) => (status === 1n ? wordIn(returnData) : null));
  const measured = (at: number): (bigint | null | undefined)[] => [values[at], values[reads.length + sent.length + at]];
  const changes = balances.map((it, at) => {
    const [before, after] = measured(at);
    const readable = typeof before === "bigint" && typeof after === "bigint";
    return { ...it, amount: readable ? after - before : receivedIn({ transfers }, it.owner, it.token) };
  });
  const simulation: Simulation = {
    ...{ block, gasUsed, failure: null, changes: changes.filter(({ amount }) => amount !== 0n) },
    allowances: allowances.map(({ kind, token, spender }, at) => {
      const [before, after] = measured(balances.length + at);
      // One that cannot be read is taken to be unlimited.
      return { kind, token, spender, before: before ?? 0n, after: after ?? 2n ** 256n - 1n };
    }),
    collections: [...new Set(collectiblesIn(logs, owner).map(({ token }) => token))],
  };
  return { simulation, logs };
}
