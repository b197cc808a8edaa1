import {
  decodeEventLog,
  encodeAbiParameters,
  keccak256,
  pad,
  parseAbi,
  parseAbiItem,
  parseAbiParameters,
  toEventSelector,
  toHex,
  zeroHash,
} from "viem";
import { outputTokenOf, spokePoolOf, type Deposit, type Fill, type Relay } from "../../../../machines/evm/across.ts";
import { CHAINS, type Address, type ChainName, type Hex } from "../../../../machines/evm/chains.ts";
import type { Token } from "../../../../machines/evm/types.ts";
import { addressIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";
import type { Log } from "../node/rpc.ts";

// The events and the state of Across's SpokePool.

const deposited = parseAbiItem(
  "event FundsDeposited(bytes32 inputToken, bytes32 outputToken, uint256 inputAmount, uint256 outputAmount, uint256 indexed destinationChainId, uint256 indexed depositId, uint32 quoteTimestamp, uint32 fillDeadline, uint32 exclusivityDeadline, bytes32 indexed depositor, bytes32 recipient, bytes32 exclusiveRelayer, bytes message)",
);
const filled = parseAbiItem(
  "event FilledRelay(bytes32 inputToken, bytes32 outputToken, uint256 inputAmount, uint256 outputAmount, uint256 repaymentChainId, uint256 indexed originChainId, uint256 indexed depositId, uint32 fillDeadline, uint32 exclusivityDeadline, bytes32 exclusiveRelayer, bytes32 indexed relayer, bytes32 depositor, bytes32 recipient, bytes32 messageHash, (bytes32 updatedRecipient, bytes32 updatedMessageHash, uint256 updatedOutputAmount, uint8 fillType) relayExecutionInfo)",
);
const relayHashParameters = parseAbiParameters(
  "(bytes32 depositor, bytes32 recipient, bytes32 exclusiveRelayer, bytes32 inputToken, bytes32 outputToken, uint256 inputAmount, uint256 outputAmount, uint256 originChainId, uint256 depositId, uint32 fillDeadline, uint32 exclusivityDeadline, bytes message), uint256 destinationChainId",
);
const spokePoolAbi = parseAbi(["function fillStatuses(bytes32 relayHash) view returns (uint256)"]);
/** The others are `Unfilled` and `RequestedSlowFill`, and neither can be filled after the deadline. */
const FILLED = 2n;

type Party = "depositor" | "recipient" | "inputToken" | "outputToken" | "exclusiveRelayer";

function relayOf(args: Omit<Relay, Party | "hasMessage"> & Record<Party, Hex>, hasMessage: boolean): Relay {
  const { depositId, inputAmount, outputAmount, fillDeadline, exclusivityDeadline } = args;
  return {
    ...{ depositId, inputAmount, outputAmount, fillDeadline, exclusivityDeadline, hasMessage },
    ...{ depositor: addressIn(args.depositor), recipient: addressIn(args.recipient) },
    ...{ inputToken: addressIn(args.inputToken), outputToken: addressIn(args.outputToken) },
    exclusiveRelayer: addressIn(args.exclusiveRelayer),
  };
}

export interface EventFilter {
  address: Address;
  topics: Hex[];
}

const filterOf = (
  chain: ChainName,
  event: typeof deposited | typeof filled,
  ...indexed: (number | bigint)[]
): EventFilter => ({
  address: spokePoolOf(chain),
  topics: [toEventSelector(event), ...indexed.map((value) => toHex(value, { size: 32 }))],
});

const fits = ({ address, topics }: EventFilter, log: Log): boolean =>
  log.address === address && topics.every((topic, at) => log.topics[at] === topic);

/** LI.FI's contract deposits after its swaps, so an earlier deposit in the transaction is not this bridge's. */
export function depositIn(logs: Log[], from: ChainName, wanted: Token): Deposit | null {
  const filter = filterOf(from, deposited, CHAINS[wanted.chain].id);
  const log = logs.findLast((it) => fits(filter, it));
  if (!log) return null;
  const { args } = decodeEventLog({ abi: [deposited], data: log.data, topics: log.topics as [Hex, ...Hex[]] });
  const relay = relayOf(args, args.message !== "0x");
  const terms = { ...args, outputToken: pad(outputTokenOf(relay, wanted)), originChainId: BigInt(CHAINS[from].id) };
  return { ...relay, relayHash: keccak256(encodeAbiParameters(relayHashParameters, [terms, args.destinationChainId])) };
}

export async function isFilledAt(node: Node, { relayHash }: Deposit, block: number): Promise<boolean | null> {
  const status = await node.read(spokePoolOf(node.chain), spokePoolAbi, "fillStatuses", [relayHash], block);
  return status === null ? null : status === FILLED;
}

export const fillFilterOf = (from: ChainName, to: ChainName, { depositId }: Relay): EventFilter =>
  filterOf(to, filled, CHAINS[from].id, depositId);

export function fillIn(filter: EventFilter, log: Log): Pick<Fill, "relay" | "paid"> | null {
  if (!fits(filter, log)) return null;
  const { args } = decodeEventLog({ abi: [filled], data: log.data, topics: log.topics as [Hex, ...Hex[]] });
  const { updatedRecipient, updatedOutputAmount } = args.relayExecutionInfo;
  return {
    relay: relayOf(args, args.messageHash !== zeroHash),
    paid: { recipient: addressIn(updatedRecipient), amount: updatedOutputAmount },
  };
}

export const hasFill = (logs: Log[], chain: ChainName): boolean =>
  logs.some((log) => fits(filterOf(chain, filled), log));
