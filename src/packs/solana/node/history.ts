import { z } from "zod";
import { balanceChanges, type Change, type Holding } from "../../../../machines/solana/accounts.ts";
import type { Inclusion, Lifetime } from "../../../../machines/solana/model.ts";
import { EngineError } from "../../../common/errors.ts";
import { RpcError } from "../../signing/rpc.ts";
import { failureText } from "./failures.ts";
import { base58, CONFIRMED, u64, withSlot, type Node } from "./node.ts";

/** What was saved with some signed bytes about their blockhash. */
export interface Validity {
  blockhash: string;
  lastValidHeight: number;
}

export interface Search<T> {
  found: T;
  searched: Lifetime["searched"];
}

/** A search that proves nothing by finding nothing. */
export const PARTIAL: Lifetime["searched"] = { reachesBack: false, isUpToDate: false };

/**
 * Runs a search for some signed bytes, and says how far their blockhash is from expiring. The finalized block is read
 * first, so that a search which has reached it comes after any block that could hold them. Once that is so, `search`
 * is given a slot after which they cannot have been mined.
 */
export async function searchWithin<T>(
  node: Node,
  { blockhash, lastValidHeight }: Validity,
  search: (finalizedSlot: number, lastSlot: number | null) => Promise<Search<T>>,
): Promise<{ found: T; lifetime: Lifetime }> {
  const epoch = await node.rpc(z.object({ absoluteSlot: z.int(), blockHeight: z.int() }), "getEpochInfo", {
    commitment: "finalized",
  });
  const finalized = { height: epoch.blockHeight, slot: epoch.absoluteSlot };
  const isLate = finalized.height > lastValidHeight;
  const validity = { commitment: "finalized", minContextSlot: finalized.slot };
  const blockhashValid =
    !isLate || (await node.rpc(withSlot(z.boolean()), "isBlockhashValid", blockhash, validity)).value;
  // The last chance is the block after the last valid one, and each block since then has taken at least one slot.
  const { found, searched } = await search(
    finalized.slot,
    isLate ? finalized.slot - (finalized.height - lastValidHeight - 1) : null,
  );
  return { found, lifetime: { lastValidHeight, finalized, blockhashValid, searched } };
}

const entriesSchema = z.array(
  z.object({ signature: base58, slot: z.int(), err: z.unknown(), memo: z.string().nullish() }),
);
export type Entry = z.infer<typeof entriesSchema>[number];

const PAGE = 1_000;
/** Anyone can fill an account's history with dust, so a search of it must end somewhere. */
const PAGES_MAX = 10;

/**
 * The transactions that have named an address since a slot, newest first. A node without history lists none, and so
 * does Agave when its long-term store fails. Asking how far back it reaches proves nothing, since one URL may be many
 * nodes. So the list `reachesBack` only if the reply itself has a transaction from before that slot.
 */
export async function entriesSince(
  node: Node,
  address: string,
  since: number,
  minContextSlot: number,
): Promise<{ entries: Entry[]; reachesBack: boolean }> {
  const entries: Entry[] = [];
  for (let pages = 0; pages < PAGES_MAX; pages += 1) {
    const options = { ...CONFIRMED, limit: PAGE, before: entries.at(-1)?.signature, minContextSlot };
    const page = await node.rpc(entriesSchema, "getSignaturesForAddress", address, options);
    entries.push(...page.filter(({ slot }) => slot >= since));
    const reachesBack = page.some(({ slot }) => slot < since);
    if (reachesBack || page.length < PAGE) return { entries, reachesBack };
  }
  return { entries, reachesBack: false };
}

/** On a node that keeps no history, what was signed could never be found again. */
export async function requireHistory(node: Node, address: string): Promise<void> {
  const options = { ...CONFIRMED, limit: 1 };
  await node.rpc(entriesSchema, "getSignaturesForAddress", address, options).catch((error: unknown) => {
    if (!(error instanceof RpcError)) throw error;
    throw new EngineError("error", `${error.message} Nothing is signed without history to search. Use another RPC.`);
  });
}

const tokenBalances = z
  .array(
    z.object({
      accountIndex: z.int(),
      mint: base58,
      owner: base58.optional(),
      uiTokenAmount: z.object({ amount: u64 }),
    }),
  )
  .nullish();

const transactionSchema = z
  .object({
    slot: z.int(),
    transaction: z.object({ signatures: z.array(base58), message: z.object({ accountKeys: z.array(base58) }) }),
    meta: z.object({
      err: z.unknown(),
      fee: u64,
      preBalances: z.array(u64),
      postBalances: z.array(u64),
      preTokenBalances: tokenBalances,
      postTokenBalances: tokenBalances,
      loadedAddresses: z.object({ writable: z.array(base58), readonly: z.array(base58) }).nullish(),
      logMessages: z.array(z.string()).nullish(),
    }),
  })
  .nullable();
export type MinedTransaction = NonNullable<z.infer<typeof transactionSchema>>;

export const minedTransaction = (node: Node, signature: string): Promise<MinedTransaction | null> =>
  node.rpc(transactionSchema, "getTransaction", signature, {
    ...CONFIRMED,
    encoding: "json",
    maxSupportedTransactionVersion: 0,
  });

/** Each account that a transaction could write, before it and after. */
export function accountsOf({ transaction, meta }: MinedTransaction): Change[] {
  const addresses = [...transaction.message.accountKeys, ...(meta.loadedAddresses?.writable ?? [])];
  const holding = (address: string, at: number, lamports: bigint[], tokens: z.infer<typeof tokenBalances>): Holding => {
    const token = tokens?.find(({ accountIndex }) => accountIndex === at);
    return {
      address,
      lamports: lamports[at] ?? 0n,
      token: token?.owner ? { mint: token.mint, owner: token.owner, amount: token.uiTokenAmount.amount } : null,
    };
  };
  return addresses.map((address, at): Change => [
    holding(address, at, meta.preBalances, meta.preTokenBalances),
    holding(address, at, meta.postBalances, meta.postTokenBalances),
  ]);
}

export function effectsOf(
  mined: MinedTransaction,
  sender: string,
  payees: string[],
): Pick<Inclusion, "changes" | "fee" | "failure"> {
  const { meta } = mined;
  const { changes, rent } = balanceChanges(sender, payees, accountsOf(mined), meta.fee);
  return { changes, fee: meta.fee + rent, failure: meta.err ? failureText(meta.err, meta.logMessages) : null };
}
