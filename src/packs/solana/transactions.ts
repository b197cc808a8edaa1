import { createHash } from "node:crypto";
import { getAddressDecoder, getBase64EncodedWireTransaction, getSignatureFromTransaction } from "@solana/kit";
import { z } from "zod";
import type {
  Observation,
  Preflight,
  SignRequest,
  TrackRequest,
  TransactionInput,
} from "../../../machines/solana/model.ts";
import type { Rejection } from "../../../machines/transaction/model.ts";
import { RpcError } from "../signing/rpc.ts";
import type { Connection } from "./connection.ts";
import { effectsOf, entriesSince, minedTransaction, PARTIAL, searchWithin } from "./node/history.ts";
import { isUpToDate, readBaseline, type Source } from "./node/index-lag.ts";
import { compile } from "./node/messages.ts";
import { withSlot } from "./node/node.ts";
import { readPreflight } from "./node/simulate.ts";
import { transactions, type SavedAttempt } from "./records.ts";

// The transaction chart's effects.

const attemptsOf = async ({ host }: Connection, id: string): Promise<SavedAttempt[]> =>
  (await host.store.transact((tx) => tx.get(transactions, id)))?.attempts ?? [];

function latestOf(attempts: SavedAttempt[]): SavedAttempt {
  const latest = attempts.at(-1);
  if (latest) return latest;
  throw new Error("The store has lost this transaction's signed bytes.");
}

/** Every transaction that is mined takes its fee from these. */
const lamportsOf = (address: string): Source => ({ address, unit: "lamports" });

export async function preflight(
  { network, account, instructions, bounds, knownChanges }: TransactionInput,
  solana: Connection,
): Promise<Preflight> {
  return readPreflight(
    await solana.nodeOf(network),
    account,
    instructions,
    bounds.receives.map(({ owner }) => owner),
    knownChanges,
  );
}

export async function sign(request: SignRequest, solana: Connection): Promise<null> {
  const { id, network, account, description, instructions, computeUnits, price, attempts } = request;
  if ((await attemptsOf(solana, id)).length !== attempts) return null;
  const { held, ...validity } = await readBaseline(await solana.nodeOf(network), lamportsOf(account));
  const reference = getAddressDecoder().decode(createHash("sha256").update(id).digest());
  const transaction = compile({
    feePayer: account,
    instructions,
    blockhash: validity.blockhash,
    computeUnits,
    price,
    reference,
  });
  const { signed } = await solana.sign(network, account, transaction, `${description}, on ${network.chain}.`);
  const attempt = {
    ...validity,
    held: String(held),
    signature: getSignatureFromTransaction(signed),
    wire: getBase64EncodedWireTransaction(signed),
  };
  return solana.host.store.transact(async (tx) => {
    const earlier = (await tx.get(transactions, id))?.attempts ?? [];
    if (earlier.length === attempts)
      tx.put(transactions, id, { format: "solana.transaction/v1", attempts: [...earlier, attempt] });
    return null;
  });
}

/** A node passes a transaction on and keeps no pool, so the chart sends it again at every look. */
export async function broadcast(
  { id, network }: Pick<TransactionInput, "id" | "network">,
  solana: Connection,
): Promise<Rejection | null> {
  const [node, { wire }] = [await solana.nodeOf(network), latestOf(await attemptsOf(solana, id))];
  try {
    await node.rpc(z.unknown(), "sendTransaction", wire, {
      encoding: "base64",
      preflightCommitment: "confirmed",
      maxRetries: 0,
    });
    return null;
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return /already been processed/i.test(error.words) ? null : { invalid: false, message: error.words };
  }
}

const statusSchema = z
  .object({ confirmationStatus: z.enum(["processed", "confirmed", "finalized"]).nullish() })
  .nullable();

export async function track({ id, network, account, payees }: TrackRequest, solana: Connection): Promise<Observation> {
  const [node, attempts] = [await solana.nodeOf(network), await attemptsOf(solana, id)];
  const latest = latestOf(attempts);
  const { found, lifetime } = await searchWithin(node, latest, async (finalizedSlot, lastSlot) => {
    const schema = withSlot(z.tuple([statusSchema]));
    const { context, value } = await node.rpc(schema, "getSignatureStatuses", [latest.signature], {
      searchTransactionHistory: true,
    });
    // A provider may serve these three from different stores, so any one's word that it was mined counts.
    const mined = await minedTransaction(node, latest.signature);
    const found = { head: context.slot, seen: !!value[0], mined };
    if (lastSlot === null || mined || found.seen || context.slot < finalizedSlot) return { found, searched: PARTIAL };
    const { entries, reachesBack } = await entriesSince(node, account, latest.signedAt, finalizedSlot);
    const source = { ...lamportsOf(account), held: BigInt(latest.held) };
    return {
      found: { ...found, seen: entries.some(({ signature }) => signature === latest.signature) },
      searched: { reachesBack, isUpToDate: await isUpToDate(node, source, entries, { finalizedSlot, lastSlot }) },
    };
  });
  const { head, seen, mined } = found;
  return {
    ...{ head, lifetime, attempts: attempts.map(({ signature }) => ({ hash: signature, kind: "call" as const })) },
    pooled: seen && !mined ? [latest.signature] : [],
    inclusion: mined && {
      ...{ hash: latest.signature, kind: "call", block: mined.slot, confirmations: Math.max(1, head - mined.slot + 1) },
      ...{ final: mined.slot <= lifetime.finalized.slot, ...effectsOf(mined, account, payees) },
    },
  };
}
