import { z } from "zod";
import { balanceOf, SATS } from "../../machines/model/asset.ts";
import type { MoveKind } from "../../machines/model/move.ts";
import { OPERATIONS } from "../../machines/operations/index.ts";
import { sidesOf } from "../../machines/rules/economics.ts";
import { MOVES } from "../../machines/rules/moves/index.ts";
import { moveOf } from "../../machines/rules/plan.ts";
import { defineMoving, type StpAction } from "./define.ts";
import { fields } from "./fields.ts";
import { askedIn } from "./terms.ts";

const { asset, amount, amount_sats, to, to_l1_address, channel_id, fee_rate, memo, reason, more } = fields;

/** An action that is one request to the wallet. */
function single(kind: MoveKind, title: string, [from, onto]: [string, string], shape: z.ZodRawShape): StpAction {
  return defineMoving(
    {
      id: `stp.${kind}`,
      title,
      description: OPERATIONS[kind].root.description ?? title,
      input: z.strictObject(shape),
      terms(input, context) {
        const asked = askedIn(input, context);
        return kind === "unlock" ? { ...asked, to: asked.to ?? context.owner } : asked;
      },
    },
    {
      machine: OPERATIONS[kind].id,
      typical: kind,
      draft(terms, setting) {
        const moved = kind === "close" ? balanceOf(sidesOf(setting.position).local, SATS) : terms.amount;
        return { moves: [moveOf(kind, moved, setting, terms.to)], amount: moved, refusals: [] };
      },
      describe: (terms, [move]) => ({
        summary: move ? MOVES[kind].describe(move) : title,
        from,
        to: terms.to ? `${terms.to.address} on ${onto}` : onto,
      }),
    },
  );
}

const transfer = { asset, amount, channel_id };
const mode = z.enum(["cooperative"]).optional().describe("How to close.");

export const operations: StpAction[] = [
  single("open", "Open a channel", ["L1", "the channel"], { amount_sats, fee_rate, memo }),
  single("splicing_in", "Splice into the channel", ["L1", "the channel"], { ...transfer, fee_rate, reason }),
  single("splicing_out", "Splice out to L1", ["the channel", "L1"], {
    ...transfer,
    to_l1_address,
    fee_rate,
    reason,
    more,
  }),
  single("unlock", "Unlock to SatoshiNet", ["the channel", "SatoshiNet"], { ...transfer, to }),
  single("lock", "Lock into the channel", ["SatoshiNet", "the channel"], transfer),
  single("lock_with_expand", "Lock, expanding the channel", ["SatoshiNet", "the channel"], { ...transfer, fee_rate }),
  single("close", "Close the channel", ["the channel", "L1"], { mode, channel_id, fee_rate }),
];
