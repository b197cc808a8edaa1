import { isHash } from "viem";
import type { Deposit, Fill } from "../../../../machines/evm/across.ts";
import type { BridgeInput, BridgeRequest, BridgeSighting, Named } from "../../../../machines/evm/bridge.ts";
import { CHAINS, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { unlessRefused } from "../../signing/rpc.ts";
import type { Connection } from "../connection.ts";
import { logsOnwards, transfersIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";
import { depthsAt, receiptOf } from "../node/receipts.ts";
import type { Log } from "../node/rpc.ts";
import { depositIn, fillFilterOf, fillIn, hasFill, isFilledAt } from "../venues/across.ts";
import { bridgeStatus } from "../venues/lifi.ts";

async function depositOf(evm: Connection, { source, delivery }: BridgeInput): Promise<Deposit> {
  const receipt = await receiptOf(await evm.nodeOf(source.network), source.hash);
  const logs = receipt?.logs.slice(...(source.logRange ?? []));
  const deposit = logs && depositIn(logs, source.network.chain, delivery.token);
  if (deposit) return deposit;
  throw new Error(`The RPC for ${source.network.chain} shows no deposit with Across in ${source.hash}.`);
}

async function readNamed(
  evm: Connection,
  side: Named["side"],
  network: BridgeInput["source"]["network"],
  owner: Address,
  hash: Hex,
): Promise<{ named: Named; logs: Log[] } | null> {
  const node = await evm.nodeOf(network);
  const depthOf = await depthsAt(node, network);
  const receipt = await receiptOf(node, hash).catch(unlessRefused);
  if (receipt?.status !== 1n) return null;
  const { logs, blockNumber: block } = receipt;
  const timestamp = Number((await node.block(block)).timestamp);
  const transfers = transfersIn(logs).filter(({ to }) => to === owner);
  return {
    named: { side, hash, block, ...depthOf(block), timestamp, transfers, hasFill: hasFill(logs, node.chain) },
    logs,
  };
}

/** The final block is read before the logs, so that no reorg can put a fill below it afterwards. */
async function searchFills(
  node: Node,
  { source, delivery, searchedTo }: BridgeRequest,
  deposit: Deposit,
): Promise<Pick<BridgeSighting, "fills" | "reached" | "finalized" | "filled">> {
  const final = await node.finalized(delivery.network);
  const { number: head } = await node.block();
  const filter = fillFilterOf(source.network.chain, node.chain, deposit);
  const { logs, to } = await logsOnwards(node, filter, [searchedTo + 1, head]);
  const fills = logs.flatMap(({ transactionHash: hash, blockNumber: block, ...log }): Fill[] => {
    const fill = fillIn(filter, log);
    return fill ? [{ ...fill, hash, block, confirmations: head - block + 1, final: block <= final.number }] : [];
  });
  const finalized = { block: final.number, timestamp: Number(final.timestamp) };
  const isLate = finalized.timestamp > deposit.fillDeadline;
  // Read at a numbered block, since the `latest` of a node that is behind may come before the fill.
  const filled = isLate ? await isFilledAt(node, deposit, Math.max(head, final.number)).catch(unlessRefused) : null;
  return { fills, reached: to, finalized, filled };
}

/** A refund's event names no deposit, so LI.FI, whose contract every bridge goes through, is asked where to look. */
export async function trackBridge(request: BridgeRequest, evm: Connection): Promise<BridgeSighting> {
  const { source, delivery, claimed } = request;
  const [from, to] = [source.network.chain, delivery.network.chain];
  const deposit = request.deposit ?? (await depositOf(evm, request));
  const [search, reply] = await Promise.all([
    evm.nodeOf(delivery.network).then((node) => searchFills(node, request, deposit)),
    bridgeStatus(evm.settings, source.hash, CHAINS[from].id, CHAINS[to].id).catch(() => null),
  ]);
  const hashes = new Set([claimed, reply?.receiving?.txHash].filter((hash): hash is Hex => isHash(hash ?? "")));
  const reads = [...hashes].flatMap((hash) => [
    readNamed(evm, "destination", delivery.network, delivery.recipient, hash),
    readNamed(evm, "source", source.network, source.account, hash),
  ]);
  const found = (await Promise.all(reads)).filter((it) => it !== null);
  // A node that will not search its logs may still give the receipt.
  const filter = fillFilterOf(from, to, deposit);
  const namedFills = found.flatMap(({ named: { side, hash, block, confirmations, final }, logs }) =>
    (side === "destination" ? logs : [])
      .flatMap((log) => fillIn(filter, log) ?? [])
      .map((fill): Fill => ({ ...fill, hash, block, confirmations, final })),
  );
  return {
    ...{ ...search, deposit, fills: [...search.fills, ...namedFills], named: found.map(({ named }) => named) },
    status: reply && {
      ended: ["DONE", "FAILED", "INVALID"].includes(reply.status),
      text: [reply.status, reply.substatus ?? []].flat().join(" "),
    },
  };
}
