import { isDeepStrictEqual } from "node:util";
import { encodeFunctionData } from "viem";
import { z } from "zod";
import { NATIVE, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { isSameAllowance } from "../../../../machines/transaction/bounds.ts";
import { type Allowance, type Bounds, type Call, type Simulation } from "../../../../machines/evm/types.ts";
import { listedToken, listedTokens } from "../../../../machines/transaction/tokens.ts";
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

/** By the number of calls. zod compiles a schema when it is first used, which costs more than the parse. */
const replySchemas = new Map<number, z.ZodType<[{ calls: Result[] }]>>();

const UNFUNDED: Result = {
  status: 0n,
  returnData: "0x",
  gasUsed: 0n,
  error: { message: "the sender has too little of the coin" },
};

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
  const replySchema =
    replySchemas.get(calls.length) ?? z.tuple([z.object({ calls: z.array(resultSchema).length(calls.length) })]);
  replySchemas.set(calls.length, replySchema);
  try {
    return (await node.rpc(replySchema, "eth_simulateV1", request, tagOf(block)))[0].calls;
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    // A call that sends more than its sender has is an error of the whole request.
    if (/insufficient funds|OutOfFunds/i.test(error.words)) return calls.map(() => UNFUNDED);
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

interface Measures {
  balances: { owner: Address; token: Address }[];
  allowances: Allowance[];
  /** One for each balance, and then one for each allowance. */
  reads: object[];
}

/** What is read before and after the calls: what the plan names, and what their logs add to it. */
function measuresOf({ chain }: Node, watched: Watched, logs: Log[]): Measures {
  const { owner, spends = [], receives = [], allowances: granted = [], payees } = watched;
  const transfers = transfersIn(logs);
  const own = transfers.filter(({ from, to }) => from === owner || to === owner).map(({ token }) => token);
  const tokens = [...[...listedTokens(chain), ...spends.map((it) => it.token)].map((it) => it.address), ...own];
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
  return { balances, allowances, reads };
}

/**
 * What `calls` would do, sent in turn by `owner`. Balances are read before and after them, since logs miss a wrap, include
 * inner calls that reverted, and can be forged. Where the logs show more to read than the plan did, it takes a second run.
 */
export async function simulate(
  node: Node,
  calls: Call[],
  watched: Watched,
  block: number,
): Promise<{ simulation: Simulation; logs: Log[] }> {
  const { owner, after: earlier = [] } = watched;
  const sent = calls.map((call) => callOf(call, owner));
  const runBetween = async (reads: object[]): Promise<Result[]> => {
    const all = [...earlier.map((call) => callOf(call, owner)), ...reads, ...sent, ...reads];
    return (await runInTurn(node, all, block)).slice(earlier.length);
  };
  const planned = measuresOf(node, watched, []);
  // A stranger's token could change state when it is read, and so hide from the logs what the calls would really do.
  const trusted = [...planned.balances, ...planned.allowances].every(({ token }) => listedToken(node.chain, token));
  const firstReads = trusted ? planned.reads : [];
  const first = await runBetween(firstReads);
  const results = first.slice(firstReads.length, firstReads.length + sent.length);
  const [gasUsed, logs] = [results.map((it) => it.gasUsed), results.flatMap((it) => it.logs ?? [])];
  const failed = results.find(({ status }) => status !== 1n);
  const failure =
    failed && revertReason(failed.error?.data ?? failed.returnData, failed.error?.message ?? "no reason given");
  if (failure !== undefined)
    return { simulation: { block, gasUsed, failure, changes: [], allowances: [], collections: [] }, logs: [] };

  const [{ balances, allowances, reads }, transfers] = [measuresOf(node, watched, logs), transfersIn(logs)];
  const measuring = isDeepStrictEqual(reads, firstReads) ? first : await runBetween(reads);
  if (measuring.slice(reads.length, -reads.length).some(({ status }) => status !== 1n))
    throw cannotSimulate("Two simulations of it on one block disagree. Try again, or use another RPC.");
  const values = measuring.map(({ status, returnData }) => (status === 1n ? wordIn(returnData) : null));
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
