import { decodeFunctionData, parseAbi } from "viem";
import { CHAINS, lower, NATIVE, ZERO_ADDRESS, type Address } from "../../../../machines/evm/chains.ts";
import type { Order, Terms } from "../../../../machines/evm/route.ts";
import type { Call } from "../../../../machines/evm/types.ts";
import { wrappedOf } from "../../../../machines/transaction/tokens.ts";
import { addressIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";

// The contracts that a hosted venue's transaction may go to. Each has one address on all five mainnets.

export const LIFI_DIAMOND: Address = "0x1231deb6f5749ef6ce6943a275a1d3e7486f4eae";
export const ZEROEX_ALLOWANCE_HOLDER: Address = "0x0000000000001ff3684f28c67538d4d072c22734";
const ZEROEX_REGISTRY: Address = "0x00000000000004533fe15556b1e086bb1a72ceae";
/** The registry's id for the Settler that takers submit to. */
const TAKER_SUBMITTED = 2n;

const SWAP = "bytes32 id, string integrator, string referrer, address receiver, uint256 minimum, SwapData";
const SWAP_DATA =
  "struct SwapData { address callTo; address approveTo; address sendingAssetId; address receivingAssetId; uint256 fromAmount; bytes callData; bool requiresDeposit; }";
const lifiSwapAbi = parseAbi([
  SWAP_DATA,
  `function swapTokensSingleV3ERC20ToERC20(${SWAP} swap)`,
  `function swapTokensSingleV3ERC20ToNative(${SWAP} swap)`,
  `function swapTokensSingleV3NativeToERC20(${SWAP} swap)`,
  `function swapTokensMultipleV3ERC20ToERC20(${SWAP}[] swaps)`,
  `function swapTokensMultipleV3ERC20ToNative(${SWAP}[] swaps)`,
  `function swapTokensMultipleV3NativeToERC20(${SWAP}[] swaps)`,
  `function swapTokensGeneric(${SWAP}[] swaps)`,
]);

const acrossAbi = parseAbi([
  SWAP_DATA,
  "struct BridgeData { bytes32 transactionId; string bridge; string integrator; address referrer; address sendingAssetId; address receiver; uint256 minAmount; uint256 destinationChainId; bool hasSourceSwaps; bool hasDestinationCall; }",
  "struct AcrossData { bytes32 receiverAddress; bytes32 refundAddress; bytes32 sendingAssetId; bytes32 receivingAssetId; uint256 outputAmount; uint128 outputAmountMultiplier; bytes32 exclusiveRelayer; uint32 quoteTimestamp; uint32 fillDeadline; uint32 exclusivityParameter; bytes message; }",
  "function startBridgeTokensViaAcrossV4(BridgeData bridge, AcrossData across)",
  "function swapAndStartBridgeTokensViaAcrossV4(BridgeData bridge, SwapData[] swaps, AcrossData across)",
]);
const MULTIPLIER_ONE = 10n ** 18n;

const holderAbi = parseAbi([
  "function exec(address operator, address token, uint256 amount, address target, bytes data)",
]);
const settlerAbi = parseAbi([
  "function execute((address recipient, address buyToken, uint256 minAmountOut) slippage, bytes[] actions, bytes32 tag)",
]);
const registryAbi = parseAbi([
  "function ownerOf(uint256) view returns (address)",
  "function prev(uint128) view returns (address)",
]);

function decoded<T>(decode: () => T): T | null {
  try {
    return decode();
  } catch {
    return null;
  }
}

function lifiSwapTerms({ data }: Call): Omit<Terms, "router" | "destinationChainId"> | null {
  const call = decoded(() => decodeFunctionData({ abi: lifiSwapAbi, data }));
  const last = call && [call.args[5]].flat().at(-1);
  if (!last) return null;
  // These functions measure and pay out the coin, whatever the last swap names.
  const inCoin = call.functionName.endsWith("ToNative") || last.receivingAssetId === ZERO_ADDRESS;
  return {
    recipient: lower(call.args[3]),
    output: { token: inCoin ? NATIVE : lower(last.receivingAssetId), minimum: call.args[4] },
  };
}

/** The AllowanceHolder calls any target, and only a genuine Settler enforces the minimum. 0x keeps the current and the last one valid. */
async function zeroExTerms(node: Node, { data }: Call): Promise<Omit<Terms, "router" | "destinationChainId"> | null> {
  const [operator, , , target, inner] = decoded(() => decodeFunctionData({ abi: holderAbi, data }))?.args ?? [];
  const [slippage] = (inner && decoded(() => decodeFunctionData({ abi: settlerAbi, data: inner }))?.args) ?? [];
  if (!slippage || !target || operator !== target) return null;
  const settlers = await Promise.all([
    node.read(ZEROEX_REGISTRY, registryAbi, "ownerOf", [TAKER_SUBMITTED]),
    node.read(ZEROEX_REGISTRY, registryAbi, "prev", [TAKER_SUBMITTED]),
  ]);
  if (!settlers.includes(target)) return null;
  return {
    recipient: lower(slippage.recipient),
    output: { token: lower(slippage.buyToken), minimum: slippage.minAmountOut },
  };
}

/** `null` for a call whose minimum output cannot be read, or would not be enforced by the venue's own contract. */
export async function swapTerms(node: Node, call: Call): Promise<Terms | null> {
  const terms =
    call.to === LIFI_DIAMOND
      ? lifiSwapTerms(call)
      : call.to === ZEROEX_ALLOWANCE_HOLDER
        ? await zeroExTerms(node, call)
        : null;
  return terms && { ...terms, router: call.to, destinationChainId: CHAINS[node.chain].id };
}

/** Each bridge has its own terms in LI.FI's contract, and only those of Across are read. `null` for any other call. */
export function bridgeTerms({ to, data }: Call, { buy }: Order): Terms | null {
  const call = to === LIFI_DIAMOND ? decoded(() => decodeFunctionData({ abi: acrossAbi, data })) : null;
  if (!call) return null;
  const [bridge, across] = call.args.length === 2 ? call.args : [call.args[0], call.args[2]];
  if (bridge.hasDestinationCall || across.message !== "0x") return null;
  // After swaps the contract deposits at least `minAmount`, and asks for that times the multiplier.
  const minimum =
    call.args.length === 2 ? across.outputAmount : (bridge.minAmount * across.outputAmountMultiplier) / MULTIPLIER_ONE;
  const lastSwap = call.args.length === 2 ? undefined : call.args[1].at(-1);
  const token = addressIn(across.receivingAssetId);
  // Across names the coin by its wrapped form, which it unwraps for the recipient.
  const isCoin = buy.address === NATIVE && [ZERO_ADDRESS, wrappedOf(buy.chain)].includes(token);
  return {
    ...{
      router: to,
      recipient: addressIn(across.receiverAddress),
      destinationChainId: Number(bridge.destinationChainId),
    },
    output: { token: isCoin ? NATIVE : token, minimum },
    deposit: {
      token: lower(bridge.sendingAssetId),
      measured: lower(lastSwap?.receivingAssetId ?? bridge.sendingAssetId),
      taken: addressIn(across.sendingAssetId),
      amount: bridge.minAmount,
      refundTo: addressIn(across.refundAddress),
    },
  };
}
