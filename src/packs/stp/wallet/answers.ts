import { z } from "zod";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import type { InstructionResult } from "../../../../machines/stp/model/attempt.ts";
import { listOf } from "../chain/assets.ts";
import { hexSchema, txidSchema } from "../chain/bytes.ts";
import { decodeL1 } from "../chain/decode.ts";
import { failureSchema } from "./results.ts";

/** Asking again cannot change these. */
const FINAL = [
  "MISSING_PUNISH_COVERAGE",
  "UNSUPPORTED_OPERATION",
  "INVALID_PARAMS",
  "CHANNEL_NOT_FOUND",
  "CHAIN_MISMATCH",
];

const txids = listOf(txidSchema);
const hexes = listOf(hexSchema);
const packageSchema = z.object({ punish_txids: txids, tx_ids: txids, txids, punish_tx_hex: hexes, tx_hex: hexes });

/** Adapters put the package at the top or under `result`. */
function packageIn(reply: unknown): z.infer<typeof packageSchema> {
  const { result } = z.object({ ok: z.literal(true), result: z.looseObject({}).nullish() }).parse(reply);
  return packageSchema.parse({ ...(reply as object), ...result }, FIRST_FAULT);
}

/** The signed transactions in a reply to `stp.punish_build`. A wallet that refuses hands none over. */
export const penaltyIn = (reply: unknown): string[] =>
  failureSchema.safeParse(reply).success ? [] : packageIn(reply).punish_tx_hex;

/** A wallet's reply to an instruction. */
export function answerOf(reply: unknown): InstructionResult {
  const failure = failureSchema.safeParse(reply).data;
  if (failure)
    return {
      ok: false,
      error: failure.description,
      final: FINAL.includes(failure.code) || /can't find punish tx|only available on testnet/.test(failure.words),
    };
  const it = packageIn(reply);
  return {
    ok: true,
    txids: [...new Set([...it.punish_txids, ...it.tx_ids, ...it.txids])],
    txs: [...it.punish_tx_hex, ...it.tx_hex].map(decodeL1),
  };
}
