import { createHash, randomInt } from "node:crypto";
import { LEGACY_MEMO_PROGRAM_ADDRESS_V3 } from "@solana-program/memo";
import { getBase58Decoder, getBase64EncodedWireTransaction } from "@solana/kit";
import { z } from "zod";
import { refusal } from "../../../../machines/refusal.ts";
import { SOL, type ClusterName } from "../../../../machines/solana/clusters.ts";
import type { Network } from "../../../../machines/solana/model.ts";
import { extensionRefusals } from "../../../../machines/solana/route.ts";
import { isPastLifetime, provesExpiry } from "../../../../machines/solana/rules.ts";
import type { Offer } from "../../../../machines/x402/model.ts";
import { EngineError } from "../../../common/errors.ts";
import { parseSolanaAddress } from "../../signing/addresses.ts";
import { tokenTransfer } from "../../solana/actions/transfer.ts";
import type { Connection } from "../../solana/connection.ts";
import { associatedAccount, associatedBalance, mintIn, tokenOf } from "../../solana/node/accounts.ts";
import {
  entriesSince,
  minedTransaction,
  PARTIAL,
  requireHistory,
  searchWithin,
  type Entry,
  type Search,
} from "../../solana/node/history.ts";
import { isUpToDate, readBaseline, type Source } from "../../solana/node/index-lag.ts";
import { compile } from "../../solana/node/messages.ts";
import type { Node } from "../../solana/node/node.ts";
import type { Payer } from "./payer.ts";

// The buyer signs a transfer, and the seller's facilitator adds the fee payer's signature, which becomes its id.

const extraSchema = z.object({
  feePayer: z.string().refine((it) => parseSolanaAddress(it).ok),
  memo: z
    .string()
    .refine((it) => Buffer.byteLength(it) <= 256)
    .optional(),
});
const proofSchema = z.object({
  ...{ signature: z.string(), source: z.string(), memo: z.string() },
  ...{ blockhash: z.string(), lastValidHeight: z.int(), signedAt: z.int(), held: z.bigint() },
});
type Proof = z.infer<typeof proofSchema>;

/** As its own fee payer the buyer would pay a fee that no preview showed. */
function termsOf({ requirement, asset }: Offer, account: string): z.infer<typeof extraSchema> | null {
  const { data } = extraSchema.safeParse(requirement.extra);
  return data && data.feePayer !== account && asset !== SOL ? data : null;
}

const NO_FEE_PAYER = "The offer names no fee payer other than the buyer, or is not in a token.";
/** Each costs a request. Only the search after expiry must be whole, and one that meets more proves nothing. */
const CANDIDATES_MAX = { early: 20, late: 1_000 };

const tokensOf = (address: string): Source => ({ address, unit: "tokens" });

/** The transaction that carries our signature, among those of our token account since the signing. */
async function findPayment(
  node: Node,
  { signature, source, memo, signedAt, held }: Proof,
  finalizedSlot: number,
  lastSlot: number | null,
): Promise<Search<string | null>> {
  const { entries, reachesBack } = await entriesSince(node, source, signedAt, finalizedSlot);
  const possible = entries.filter(({ err, slot }) => !err && slot <= (lastSlot ?? slot)).reverse();
  // The seller may choose the memo, and a node may change or omit it. So it orders the search, and rules nothing out.
  const hasMemo = (entry: Entry): boolean => !!entry.memo?.includes(memo);
  const others = possible.filter((it) => !hasMemo(it) && (lastSlot !== null || !it.memo));
  const candidates = [...possible.filter(hasMemo).reverse(), ...others];
  const most = lastSlot === null ? CANDIDATES_MAX.early : CANDIDATES_MAX.late;
  let whole = candidates.length <= most;
  for (const { signature: hash } of candidates.slice(0, most)) {
    const mined = await minedTransaction(node, hash);
    if (mined?.transaction.signatures.includes(signature)) return { found: hash, searched: PARTIAL };
    whole &&= mined !== null;
  }
  if (lastSlot === null || !whole) return { found: null, searched: PARTIAL };
  const upToDate = await isUpToDate(node, { ...tokensOf(source), held }, entries, { finalizedSlot, lastSlot });
  return { found: null, searched: { reachesBack, isUpToDate: upToDate } };
}

export const solanaPayer = (solana: Connection): Payer => ({
  async inspect(offer) {
    const [{ node, network }, account] = [await solana.reach(offer.chain as ClusterName), solana.account("signer")];
    const mint = await mintIn(node, "The offer's asset", offer.asset);
    const refusals = [
      ...solana.signerRefusals(network),
      ...extensionRefusals(mint.address, mint.extensions),
      ...(termsOf(offer, account) ? [] : [refusal("OFFER_INVALID", "a fee payer", "none", NO_FEE_PAYER)]),
    ];
    await requireHistory(node, account);
    return { network, account, token: tokenOf(mint), held: await associatedBalance(node, account, mint), refusals };
  },

  async balance({ network, account, token }) {
    const node = await solana.nodeOf(network as Network);
    await requireHistory(node, account);
    return associatedBalance(node, account, await mintIn(node, "The offer's asset", token.address));
  },

  async authorize({ operationId, plan }, offer) {
    const [{ account, payTo, amount, description }, network] = [plan, plan.network as Network];
    const [node, terms] = [await solana.nodeOf(network), termsOf(offer, account)];
    if (!terms) throw new EngineError("error", NO_FEE_PAYER);
    const mint = await mintIn(node, "The offer's asset", offer.asset);
    const source = await associatedAccount(account, mint);
    const baseline = await readBaseline(node, tokensOf(source));
    const memo = terms.memo || createHash("sha256").update(operationId).digest("hex").slice(0, 32);
    const note = {
      programAddress: LEGACY_MEMO_PROGRAM_ADDRESS_V3,
      accounts: [],
      data: Buffer.from(memo).toString("hex"),
    };
    // Where the seller chooses the memo, only the compute limit can tell two purchases under one blockhash apart.
    const computeUnits = BigInt(terms.memo ? 150_000 + randomInt(50_000) : 40_000);
    const instructions = [await tokenTransfer(account, payTo, mint, amount), note];
    const transaction = compile({
      feePayer: terms.feePayer,
      instructions,
      blockhash: baseline.blockhash,
      computeUnits,
      price: 1n,
    });
    const { signed, signature } = await solana.sign(
      network,
      account,
      transaction,
      `${description}, on ${network.chain}.`,
    );
    const proof: Proof = { ...baseline, memo, source, signature: getBase58Decoder().decode(signature) };
    return { payload: { transaction: getBase64EncodedWireTransaction(signed) }, proof, identity: proof.signature };
  },

  async track({ network }, saved) {
    const [node, proof] = [await solana.nodeOf(network as Network), proofSchema.parse(saved)];
    const { found, lifetime } = await searchWithin(node, proof, (...slots) => findPayment(node, proof, ...slots));
    if (found) return { payment: { hash: found, confirmations: 1 }, ended: null };
    return { payment: null, ended: provesExpiry(lifetime) ? "expired" : isPastLifetime(lifetime) ? "unknown" : null };
  },
});
