/** What has landed. Replies follow the methods of the same names in Agave's rpc/src/rpc.rs. */
import { createHash } from "node:crypto";
import { type Address, isSignature } from "@solana/kit";
import { z } from "zod";
import type { Account } from "../accounts.ts";
import { PROGRAMS } from "../addresses.ts";
import { invalidParams, RpcError } from "../errors.ts";
import type { Landed } from "../ledger.ts";
import { pubkey } from "../schemas.ts";
import { base58, type Submitted } from "../transaction.ts";
import { blockFor, configOf, contextConfig, type Methods, newest, type Node, withContext } from "./node.ts";
import { uiAmount } from "./parsed-accounts.ts";

/** Agave's `MAX_RECENT_BLOCKHASHES`, which bounds its status cache. */
const STATUS_CACHE_BLOCKS = 300;
const MEMO_PROGRAMS: Address[] = [PROGRAMS.memoV1, PROGRAMS.memoV3, PROGRAMS.memoV4];

const signature = z.string().refine((text) => /^[1-9A-HJ-NP-Za-km-z]+$/.test(text) && isSignature(text), "Invalid");
const statusConfig = z.object({ searchTransactionHistory: z.boolean().default(false) });
const transactionConfig = contextConfig.pick({ commitment: true }).extend({
  encoding: z.enum(["json", "base58", "base64"]).nullish(),
  maxSupportedTransactionVersion: z.int().nonnegative().nullish(),
});
const addressConfig = contextConfig.extend({
  limit: z.int().nullish(),
  before: signature.nullish(),
  until: signature.nullish(),
});

const statusOf = ({ err }: Landed): object => (err === null ? { Ok: null } : { Err: err });

function confirmationOf(node: Node, { block }: Landed): string {
  if (block.height <= newest(node, "finalized").height) return "finalized";
  return block.height <= newest(node, "confirmed").height ? "confirmed" : "processed";
}

/** Under `archive_down` the node has pruned its own ledger, and reads a failure of the archive as "not found". */
function oldestLocalSlot(node: Node): number {
  const { slot } = newest(node, "processed");
  if (node.faults.find("history_missing")) return slot;
  return node.faults.find("archive_down") ? slot - STATUS_CACHE_BLOCKS : node.ledger.first.slot;
}

/** Under `index_stalled` history comes from a provider's own index, which is behind its node and does not say so. */
const indexedHeight = (node: Node): number => node.faults.find("index_stalled")?.height ?? Infinity;

/** Whether the ledger on disk can show a transaction at this commitment. */
function inLedger(node: Node, config: z.output<typeof contextConfig>): (landed: Landed) => boolean {
  if (config.commitment === "processed") throw invalidParams("Method does not support commitment below `confirmed`");
  const height = Math.min(blockFor(node, config).height, indexedHeight(node));
  const oldest = oldestLocalSlot(node);
  return ({ block }) => block.height <= height && block.slot >= oldest;
}

function tokenBalances({ tokens, ledger }: Node, accounts: (Account | undefined)[]): object[] {
  return accounts.flatMap((account, accountIndex) => {
    const token = tokens.token(account);
    if (!token) return [];
    const { mint, owner, amount } = token;
    const decimals = tokens.mint(ledger.accounts.at(Infinity)(mint))?.decimals ?? 0;
    // The ledger stores a missing `uiAmount` as zero, so a zero comes back as null.
    const uiTokenAmount = { ...uiAmount(amount, decimals), ...(amount === 0n && { uiAmount: null }) };
    return [{ accountIndex, mint, owner, programId: account?.owner, uiTokenAmount }];
  });
}

function encodeTransaction(transaction: Submitted, encoding: "json" | "base58" | "base64"): unknown {
  if (encoding === "base58") return [base58(transaction.bytes), encoding];
  if (encoding === "base64") return [transaction.bytes.toString("base64"), encoding];
  const message = {
    accountKeys: transaction.staticKeys,
    addressTableLookups: transaction.version === 0 ? transaction.lookups : undefined,
    header: transaction.header,
    instructions: transaction.instructions.map(({ accounts, data, programIdIndex }) => ({
      accounts,
      data: base58(data),
      programIdIndex,
      stackHeight: 1,
    })),
    recentBlockhash: transaction.blockhash,
  };
  return { message, signatures: transaction.signatures };
}

/** Follows transaction-status/src/extract_memos.rs. */
function memoOf({ instructions }: Submitted): string | null {
  const memos = instructions.filter(({ program }) => MEMO_PROGRAMS.includes(program));
  return memos.map(({ data }) => `[${data.length}] ${data.toString()}`).join("; ") || null;
}

export const fundingSignatureOf = (address: string): string => base58(createHash("sha512").update(address).digest());

/**
 * On a cluster only a transaction can fund an account, so every payer's history begins with one. The faucet here makes
 * none, and this entry in the first block stands for it.
 */
function fundingOf(node: Node, address: Address): object[] {
  const { accounts, first } = node.ledger;
  if (!accounts.amended.has(address) || first.slot < oldestLocalSlot(node)) return [];
  const signature = fundingSignatureOf(address);
  return [
    { blockTime: first.time, confirmationStatus: "finalized", err: null, memo: null, signature, slot: first.slot },
  ];
}

export const historyMethods: Methods = {
  getSignatureStatuses(node, [list, options]) {
    const signatures = z.array(signature).parse(list);
    if (signatures.length > 256) throw invalidParams("Too many inputs provided; max 256");
    const search = configOf(statusConfig, options).searchTransactionHistory;
    const head = newest(node, "processed");
    const hidden = node.faults.find(search ? "history_missing" : "status_hidden");
    const statuses = signatures.map((id) => {
      const landed = node.ledger.landed.get(id);
      if (!landed || hidden) return null;
      const age = head.height - landed.block.height;
      const isKept = landed.block.slot >= oldestLocalSlot(node) && landed.block.height <= indexedHeight(node);
      if (age < 0 || (age >= STATUS_CACHE_BLOCKS && !(search && isKept))) return null;
      const confirmationStatus = confirmationOf(node, landed);
      const confirmations = confirmationStatus === "finalized" ? null : age;
      return { confirmationStatus, confirmations, err: landed.err, slot: landed.block.slot, status: statusOf(landed) };
    });
    return withContext(head, statuses);
  },

  getTransaction(node, [id, options]) {
    const config = configOf(transactionConfig, options);
    const isVisible = inLedger(node, config);
    const landed = node.ledger.landed.get(signature.parse(id));
    if (!landed || !isVisible(landed)) return null;
    const { transaction, block, before, after } = landed;
    const versioned = typeof config.maxSupportedTransactionVersion === "number";
    if (transaction.version === 0 && !versioned) {
      throw new RpcError(
        -32015,
        "Transaction version (0) is not supported by the requesting client. Please try the request again with the " +
          'following configuration parameter: "maxSupportedTransactionVersion": 0',
      );
    }
    const meta = {
      computeUnitsConsumed: landed.units,
      err: landed.err,
      fee: landed.fee,
      innerInstructions: landed.inner,
      loadedAddresses: landed.loaded,
      logMessages: landed.logs,
      postBalances: after.map((account) => account?.lamports ?? 0),
      postTokenBalances: tokenBalances(node, after),
      preBalances: before.map((account) => account?.lamports ?? 0),
      preTokenBalances: tokenBalances(node, before),
      returnData: landed.returnData ?? undefined,
      rewards: [],
      status: statusOf(landed),
    };
    return {
      blockTime: block.time,
      meta,
      slot: block.slot,
      transaction: encodeTransaction(transaction, config.encoding ?? "json"),
      version: versioned ? transaction.version : undefined,
    };
  },

  getSignaturesForAddress(node, [of, options]) {
    const address = pubkey.parse(of);
    const config = configOf(addressConfig, options);
    const limit = config.limit ?? 1000;
    if (limit < 1 || limit > 1000) throw invalidParams("Invalid limit; max 1000");
    const all = [...node.ledger.landed.values()].filter(inLedger(node, config)).reverse();
    const before = all.findIndex(({ transaction }) => transaction.id === config.before);
    const until = all.findIndex(({ transaction }) => transaction.id === config.until);
    // An unknown `before` gives nothing, and an unknown `until` sets no bound.
    if (config.before && before < 0) return [];
    const entries = all
      .slice(before + 1, until < 0 ? undefined : until)
      .filter(({ keys }) => keys.includes(address))
      .slice(0, limit)
      .map((landed) => ({
        blockTime: landed.block.time,
        confirmationStatus: confirmationOf(node, landed),
        err: landed.err,
        memo: memoOf(landed.transaction),
        signature: landed.transaction.id,
        slot: landed.block.slot,
      }));
    return [...entries, ...(until < 0 ? fundingOf(node, address) : [])].slice(0, limit);
  },
};
