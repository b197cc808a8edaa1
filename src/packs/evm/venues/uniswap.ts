import { concat, encodeFunctionData, numberToHex, parseAbi } from "viem";
import { NATIVE, type Address, type Hex, type Mainnet } from "../../../../machines/evm/chains.ts";
import type { Order, Quote } from "../../../../machines/evm/route.ts";
import type { Call, Token } from "../../../../machines/evm/types.ts";
import { labelOf, listedToken, wrappedOf } from "../../../../machines/transaction/tokens.ts";
import { EngineError } from "../../../common/errors.ts";
import type { Node } from "../node/node.ts";

interface Deployment {
  /** SwapRouter02. */
  router: Address;
  /** QuoterV2. */
  quoter: Address;
  /** v2's Router02, for quotes. Only on these chains does SwapRouter02 know v2's factory. */
  v2?: Address;
}

const COMMON: Deployment = {
  router: "0x68b3465833fb72a70ecdf485e0e4c7bd8665fc45",
  quoter: "0x61ffe014ba17989e743c5f6cb21bf9697530b21e",
};

export const DEPLOYMENTS: Record<Mainnet, Deployment> = {
  ethereum: { ...COMMON, v2: "0x7a250d5630b4cf539739df2c5dacb4c659f2488d" },
  base: {
    router: "0x2626664c2603336e57b271c5c0b26f421741e481",
    quoter: "0x3d4e44eb1374240ce5f1b871ab261cd16335b76a",
    v2: "0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24",
  },
  arbitrum: COMMON,
  optimism: COMMON,
  polygon: COMMON,
};

const abi = parseAbi([
  "function quoteExactInput(bytes path, uint256 amountIn) returns (uint256, uint160[], uint32[], uint256)",
  "function getAmountsOut(uint256 amountIn, address[] path) view returns (uint256[])",
  "function exactInput((bytes path, address recipient, uint256 amountIn, uint256 amountOutMinimum))",
  "function swapExactTokensForTokens(uint256 amountIn, uint256 amountOutMin, address[] path, address to)",
  "function unwrapWETH9(uint256 amountMinimum, address recipient)",
  "function refundETH()",
  "function multicall(uint256 deadline, bytes[] data)",
]);

/** In millionths. */
const V3_FEES = [100, 500, 3000, 10_000];
const V2_FEE = 3000;

/** `fees` has one entry for each pool. */
interface Path {
  version: 2 | 3;
  tokens: Address[];
  fees: number[];
}

export interface UniswapRoute {
  quote: Quote;
  callFor: (minimum: bigint, deadline: bigint) => Call;
}

/** Each single pool, and each pair of pools through WETH, in which most tokens have their deepest one. */
function pathsOf({ sell, buy }: Order, { v2 }: Deployment): Path[] {
  const pooled = ({ address, chain }: Token): Address => (address === NATIVE ? (wrappedOf(chain) as Address) : address);
  const [from, to, weth] = [pooled(sell), pooled(buy), listedToken(sell.chain, "WETH")?.address as Address];
  if (from === to)
    throw new EngineError("invalid_input", "Uniswap cannot swap the coin for its own wrapped form. Use another venue.");
  const routes = [[from, to], ...([from, to].includes(weth) ? [] : [[from, weth, to]])];
  return routes.flatMap((tokens): Path[] => [
    ...V3_FEES.flatMap((first) => (tokens.length === 2 ? [[first]] : V3_FEES.map((second) => [first, second]))).map(
      (fees): Path => ({ version: 3, tokens, fees }),
    ),
    ...(v2 ? [{ version: 2 as const, tokens, fees: tokens.slice(1).map(() => V2_FEE) }] : []),
  ]);
}

const packed = ({ tokens, fees }: Path): Hex =>
  concat(tokens.flatMap((token, at) => [token, ...fees.slice(at, at + 1).map((fee) => numberToHex(fee, { size: 3 }))]));

async function outputOf(node: Node, { quoter, v2 }: Deployment, path: Path, amount: bigint): Promise<bigint> {
  if (path.version === 3) return (await node.read(quoter, abi, "quoteExactInput", [packed(path), amount]))?.[0] ?? 0n;
  return (await node.read(v2 as Address, abi, "getAmountsOut", [amount, path.tokens]))?.at(-1) ?? 0n;
}

function callOf(
  { sell, buy, amount, recipient }: Order,
  router: Address,
  path: Path,
  minimum: bigint,
  deadline: bigint,
): Call {
  // For the coin, the router takes the wrapped token itself and then unwraps it.
  const to = buy.address === NATIVE ? router : recipient;
  const exact = { path: packed(path), recipient: to, amountIn: amount, amountOutMinimum: minimum };
  const calls = [
    path.version === 3
      ? encodeFunctionData({ abi, functionName: "exactInput", args: [exact] })
      : encodeFunctionData({ abi, functionName: "swapExactTokensForTokens", args: [amount, minimum, path.tokens, to] }),
    ...(buy.address === NATIVE
      ? [encodeFunctionData({ abi, functionName: "unwrapWETH9", args: [minimum, recipient] })]
      : []),
    ...(sell.address === NATIVE ? [encodeFunctionData({ abi, functionName: "refundETH" })] : []),
  ];
  const data = encodeFunctionData({ abi, functionName: "multicall", args: [deadline, calls] });
  return { to: router, data, value: sell.address === NATIVE ? amount : 0n };
}

const ROUTES_MAX = 3;
/** The price of this fraction of the amount stands for the pool's price before the swap. */
const PROBE_DIVISOR = 1000n;

/** The routes that give most, first. */
export async function findRoutes(node: Node, order: Order): Promise<UniswapRoute[]> {
  const deployment = DEPLOYMENTS[node.chain as Mainnet];
  const priced = await Promise.all(
    pathsOf(order, deployment).map(async (path) => ({
      path,
      buyAmount: await outputOf(node, deployment, path, order.amount),
    })),
  );
  const ranked = priced.filter((it) => it.buyAmount > 0n).sort((a, b) => (a.buyAmount > b.buyAmount ? -1 : 1));
  const routes = ranked.slice(0, ROUTES_MAX).map(async ({ path, buyAmount }): Promise<UniswapRoute> => {
    const probe = order.amount / PROBE_DIVISOR;
    const unmoved = probe > 0n ? ((await outputOf(node, deployment, path, probe)) * order.amount) / probe : 0n;
    const quote: Quote = {
      via: `Uniswap v${path.version}${path.tokens.length > 2 ? ", through WETH" : ""}`,
      buyAmount,
      fees: path.fees.map((fee) => ({ name: "Pool fee", size: `${fee / 100} bps` })),
      impactBps: unmoved > buyAmount ? Number(((unmoved - buyAmount) * 10_000n) / unmoved) : 0,
      ...{ satoFee: null, sellUsd: null, durationS: null, transaction: null },
    };
    return { quote, callFor: (minimum, deadline) => callOf(order, deployment.router, path, minimum, deadline) };
  });
  return Promise.all(routes);
}

export async function uniswapRoutes(node: Node, order: Order): Promise<[UniswapRoute, ...UniswapRoute[]]> {
  const [best, ...others] = await findRoutes(node, order);
  if (best) return [best, ...others];
  throw new EngineError(
    "error",
    `No Uniswap pool on ${node.chain} gives any ${labelOf(order.buy)} for that. Try a larger amount, or another venue.`,
  );
}
