import { z } from "zod";
import type { Reply } from "../../../../machines/stp/model/attempt.ts";
import type { TxRef } from "../../../../machines/stp/model/evidence.ts";
import { listOf } from "../chain/assets.ts";
import { txidSchema } from "../chain/bytes.ts";
import { plainText } from "../../../common/errors.ts";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import { reservationIdSchema } from "./sdk-json.ts";

/**
 * The texts by which the wallet itself recognises an unknown result. A match makes the result unknown, whatever error
 * code comes with it.
 */
const UNKNOWN_WORDS =
  /eof|timeout|timed out|connection reset|connection refused|broken pipe|server closed idle connection|bad gateway|service unavailable|no such host/i;

/** Raised before anything can move, and likely to clear by themselves. */
const TRANSIENT = ["PEER_OFFLINE", "WALLET_LOCKED", "WALLET_NOT_READY", "CHANNEL_BUSY", "UTXO_LOCKED"];
/** An adapter raises these itself, before it calls the SDK, so no text from the Core Node can lead to them. */
const ADAPTER_REFUSALS = [
  "CHAIN_MISMATCH",
  "CHANNEL_ID_REQUIRED",
  "MAINNET_REQUIRES_PWA",
  "MISSING_CHANNEL_ID",
  "SAFETY_BLOCKED",
  "UNSUPPORTED_OPERATION",
];
/** Raised before anything can move. Any other error may come after money has. */
const REJECTIONS = [
  ...TRANSIENT,
  ...ADAPTER_REFUSALS,
  "CHANNEL_EXISTS",
  "CHANNEL_NOT_FOUND",
  "CHANNEL_NOT_READY",
  "INSUFFICIENT_CHANNEL_CAPACITY",
  "INSUFFICIENT_L1_FEE_BALANCE",
  "INSUFFICIENT_SPENDABLE_BALANCE",
  "INVALID_AMOUNT",
  "INVALID_PARAMS",
];
/** Real adapters give one code for every error of the SDK, so only its whole text tells a refusal. */
const SDK_CODES = ["WASM_ERROR", "TRANSCEND_RPC_ERROR"];
const SDK_TRANSIENT =
  /^(peer is offline|not ready|wallet is not created\/unlocked|channel is busy \w+|utxo [\w:]+ has been locked)$/;
const SDK_REFUSALS = [
  /^(channel (\w+ )?is not ready|can't find channel \w+|channel exists|no need to expand channel|no new utxo)$/,
  /^not allow (un)?lock, /,
  /^no enough (fee$|(plain )?sats|asset|utxo)/,
  /^(no plain sats|insufficient balance)$/,
  /^((channel capacity must|plain sats should) larger than|amt should be times of) \d+$/,
];
/** Assumed when a wallet asks its user and does not say for how long. */
export const ASKING_MS = 600_000;

const text = z.string().optional();

/** The contract's failure, in its nested or its legacy flat form. */
export const failureSchema = z
  .object({
    ok: z.literal(false),
    chain: text,
    error: z.object({ code: text, message: text }).optional(),
    error_code: text,
    message: text,
    approval: z
      .object({
        expires_at: z
          .number()
          .min(0)
          .max(2 ** 40)
          .optional(),
      })
      .optional(),
  })
  .transform(({ chain, error, error_code, message, approval }) => {
    const [code, words] = [error?.code ?? error_code ?? "", error?.message ?? message ?? ""];
    const description = plainText([code, words].filter(Boolean).join(": ")) || "an error with no text";
    return { chain, code, words, description, expiresAtS: approval?.expires_at };
  });

const acceptanceSchema = z.object({
  ok: z.literal(true),
  reservation_id: reservationIdSchema.nullish(),
  layer_tx_ids: z.object({ btc_l1: listOf(txidSchema), satoshinet: listOf(txidSchema) }).optional(),
  tx_ids: listOf(txidSchema),
});

function txsOf({ layer_tx_ids, tx_ids }: z.infer<typeof acceptanceSchema>): TxRef[] {
  // With no layers given, each id is looked for on both; only the chain that has it will say so.
  const ids = layer_tx_ids ?? { btc_l1: tx_ids, satoshinet: tx_ids };
  return (["btc_l1", "satoshinet"] as const).flatMap((layer) => ids[layer].map((txid) => ({ layer, txid })));
}

export const unknownResult = (error: string, sentAt: number, at: number, askingUntil: number | null = null): Reply => ({
  result: "unknown",
  error: plainText(error),
  sentAt,
  at,
  askingUntil,
});

/** Which of the three results a reply to a send is. */
export function resultOf(reply: unknown, sentAt: number, at: number, fromWallTime: (date: number) => number): Reply {
  const accepted = acceptanceSchema.safeParse(reply, FIRST_FAULT).data;
  if (accepted) return { result: "accepted", at, reservationId: accepted.reservation_id ?? null, txs: txsOf(accepted) };
  const failure = failureSchema.safeParse(reply).data;
  if (!failure) return unknownResult("the wallet's reply could not be understood", sentAt, at);
  const { code, words, description, expiresAtS } = failure;
  if (code === "AUTH_REQUIRED") {
    return unknownResult(
      description,
      sentAt,
      at,
      expiresAtS === undefined ? at + ASKING_MS : fromWallTime(expiresAtS * 1000),
    );
  }
  const sdk = SDK_CODES.includes(code);
  const transient = sdk ? SDK_TRANSIENT.test(words) : TRANSIENT.includes(code);
  const listed = transient || (sdk ? SDK_REFUSALS.some((it) => it.test(words)) : REJECTIONS.includes(code));
  return listed && !UNKNOWN_WORDS.test(words)
    ? {
        result: "rejected",
        at,
        error: description,
        transient,
        source: ADAPTER_REFUSALS.includes(code) ? "adapter" : "sdk",
      }
    : unknownResult(description, sentAt, at);
}
