import { z } from "zod";
import { nameOf, quantity } from "../../machines/model/asset.ts";
import { planEnter, planExit, type EnterGoal, type ExitGoal } from "../../machines/rules/plan.ts";
import { defineMoving } from "./define.ts";
import { addressIn, amountIn, fields } from "./fields.ts";
import type { Asked } from "./propose.ts";
import { askedIn } from "./terms.ts";

const { asset, amount, to_l1_address, channel_id, fee_rate, memo, reason } = fields;

export const enter = defineMoving(
  {
    id: "stp.enter",
    title: "Bring an asset in from Bitcoin L1",
    description:
      "Brings an amount from the wallet on L1 into the channel and, with unlock, on to SatoshiNet. " +
      "Opens a channel first if there is none.",
    input: z.strictObject({
      asset,
      amount,
      unlock: z.boolean().optional().describe("Go on to the wallet's address on SatoshiNet."),
      open_sats: fields.amount_sats.optional().describe("The sats to open a channel with, if one is needed."),
      channel_id,
      fee_rate,
      memo,
      reason,
    }),
    terms: (input, context): Asked & EnterGoal => ({
      ...askedIn(input, context),
      unlock: input.unlock ?? false,
      openSats: input.open_sats === undefined ? null : amountIn("open_sats", input.open_sats, 0),
    }),
  },
  {
    machine: "enter",
    typical: "splicing_in",
    draft: (terms, setting) => planEnter(terms, setting),
    describe(terms) {
      const to = terms.unlock ? "SatoshiNet" : "the channel";
      return { summary: `Bring ${quantity(terms.amount, terms.asset)} from L1 to ${to}`, from: "L1", to };
    },
  },
);

export const exit = defineMoving(
  {
    id: "stp.exit",
    title: "Take an asset out to Bitcoin L1",
    description: "Delivers an amount to an address on L1, drawing on SatoshiNet first and the channel second.",
    input: z.strictObject({
      asset,
      amount: amount.describe('A decimal string in the asset\'s own unit, or "all".'),
      to_l1_address,
      from: z.enum(["channel", "satoshinet"]).optional().describe("Draw on this place only."),
      channel_id,
      fee_rate,
      memo,
      reason,
    }),
    terms: (input, context): Asked & ExitGoal => ({
      ...askedIn({ ...input, amount: /^\s*all\s*$/i.test(String(input.amount)) ? undefined : input.amount }, context),
      to: addressIn("to_l1_address", input.to_l1_address, context),
      from: input.from ?? null,
    }),
  },
  {
    machine: "exit",
    typical: "splicing_out",
    draft: (terms, setting) => planExit(terms, setting),
    describe(terms, moves) {
      const from = moves.length > 1 || terms.from === "satoshinet" ? "SatoshiNet" : "the channel";
      const what = terms.amount === "all" ? `all ${nameOf(terms.asset)}` : quantity(terms.amount, terms.asset);
      return { summary: `Deliver ${what} to ${terms.to.address} on L1`, from, to: `${terms.to.address} on L1` };
    },
  },
);
