import { z } from "zod";
import type { Hex } from "../../../../machines/evm/chains.ts";
import type { TransactionRef } from "../../../../machines/evm/transaction/model.ts";
import type { Rejection } from "../../../../machines/transaction/model.ts";
import type { Connection } from "../connection.ts";
import type { Node } from "../node/node.ts";
import { RpcError } from "../../signing/rpc.ts";
import { scopeOf, transactions, type TransactionRecord } from "../records.ts";
import { holdersOf } from "./holders.ts";

/** These are said of bytes that the node has, or whose nonce is used. Only the chain shows by what. */
const HARMLESS = /already known|already imported|known transaction|nonce too low/i;
/** go-ethereum's words, which other nodes repeat. */
const INVALID =
  /insufficient funds|intrinsic gas too low|exceeds block gas limit|gas limit too high|floor data gas|oversized data|exceeds the configured cap/i;
/** As go-ethereum, Nethermind and Erigon say it. */
const OUTBID = /replacement.*underpriced|ReplacementNotAllowed|could not replace existing/i;

/** The node's reply is not read: the hash is known from the bytes. */
async function sendRaw(node: Node, raw: Hex): Promise<Rejection | null> {
  try {
    await node.rpc(z.unknown(), "eth_sendRawTransaction", raw);
    return null;
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return HARMLESS.test(error.words) ? null : { invalid: INVALID.test(error.words), message: error.words };
  }
}

export async function recordOf(evm: Connection, id: string): Promise<TransactionRecord> {
  const record = await evm.host.store.transact((tx) => tx.get(transactions, id));
  if (record) return record;
  throw new Error("The store has lost this transaction's signed bytes.");
}

const latestOf = ({ attempts }: TransactionRecord): Hex => attempts.at(-1)?.raw ?? "0x";

export const broadcast = async ({ id, network }: TransactionRef, evm: Connection): Promise<Rejection | null> =>
  sendRaw(await evm.nodeOf(network), latestOf(await recordOf(evm, id)));

/** Notes the node's answer in the store, where each of the account's operations can read it. */
export async function sendFill(evm: Connection, node: Node, id: string, raw: Hex): Promise<void> {
  const underpriced = OUTBID.test((await sendRaw(node, raw))?.message ?? "");
  await evm.host.store.transact(async (tx) => {
    const record = await tx.get(transactions, id);
    if (!record?.fills.some((fill) => fill.raw === raw && fill.underpriced !== underpriced)) return;
    const fills = record.fills.map((fill) => (fill.raw === raw ? { ...fill, underpriced } : fill));
    tx.put(transactions, id, { ...record, fills });
  });
}

export async function rebroadcastEarlier(
  { network, account, nonce }: TransactionRef & { nonce: number },
  evm: Connection,
  { operationId }: { operationId: string },
): Promise<null> {
  const node = await evm.nodeOf(network);
  const { transaction, fills } = await evm.host.store.transact((tx) => holdersOf(tx, scopeOf(network, account), nonce));
  const fill = fills.find((it) => it.operationId === operationId);
  if (transaction?.operationId === operationId) await sendRaw(node, latestOf(transaction));
  else if (fill) await sendFill(evm, node, fill.id, fill.raw);
  return null;
}
