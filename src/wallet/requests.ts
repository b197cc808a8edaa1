import type { Request } from "../../machines/model/attempt.ts";
import type { Move, MoveKind } from "../../machines/model/move.ts";

type Fields = Record<string, unknown>;

const transfer = ({ asset, amount }: Move): Fields => ({ asset, amount });
/** Real adapters pay 1 sat/vB unless told otherwise, so the rate is always sent. */
const priced = (move: Move): Fields => ({ ...transfer(move), fee_rate: move.feeRate });

const FIELDS: Record<MoveKind, (move: Move) => Fields> = {
  open: ({ amount, feeRate }) => ({ amount_sats: amount, fee_rate: feeRate }),
  splicing_in: priced,
  splicing_out: (move) => ({ ...priced(move), to_l1_address: move.to?.address }),
  unlock: (move) => ({ ...transfer(move), to: move.to?.address }),
  lock: transfer,
  lock_with_expand: priced,
  close: ({ feeRate }) => ({ mode: "cooperative", fee_rate: feeRate }),
};

/** A request in the adapter contract's words. The id and the expiry are for wallets that honour them. */
export const contractRequest = ({ id, move, channelId, expiresAt }: Request): Fields => ({
  op: `stp.${move.kind}`,
  ...(move.kind === "open" ? {} : { channel_id: channelId }),
  ...FIELDS[move.kind](move),
  ...move.notes,
  request_id: id,
  expires_at: Math.floor(expiresAt / 1000),
});
