import { z } from "zod";
import { nameOf, quantity } from "../../../../machines/stp/model/asset.ts";
import { planEnter, type EnterGoal } from "../../../../machines/stp/rules/plans/enter.ts";
import { planExit, type ExitGoal } from "../../../../machines/stp/rules/plans/exit.ts";
import { planRecover } from "../../../../machines/stp/rules/plans/recover.ts";
import { defineStpOperation } from "./define.ts";
import { addressIn, amountIn, fields } from "./fields.ts";
import type { NormalizedInput } from "./propose.ts";
import { normalizeFields } from "./normalize.ts";

const { asset, amount, to_l1_address, channel_id, fee_rate, memo, reason } = fields;

export const enter = defineStpOperation(
  {
    id: "stp.enter",
    keywords: ["deposit", "fund"],
    featured: true,
    title: "Bring an asset in from Bitcoin L1",
    description:
      "Brings an amount from the wallet on L1 into the channel and, with unlock, on to SatoshiNet. " +
      "Opens or reopens a channel first if there is none, and takes in what already lies at its address.",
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
    normalize: async (input, context): Promise<NormalizedInput & EnterGoal> => ({
      ...(await normalizeFields(input, context)),
      unlock: input.unlock ?? false,
      openSats: input.open_sats === undefined ? null : amountIn("open_sats", input.open_sats, 0),
    }),
  },
  () => ({
    machine: "enter",
    typical: { kind: "splicing_in" },
    scansAddress: true,
    draft: (normalized, plannerInput) => planEnter(normalized, plannerInput),
    describe(normalized) {
      const to = normalized.unlock ? "SatoshiNet" : "the channel";
      return { summary: `Bring ${quantity(normalized.amount, normalized.asset.id)} from L1 to ${to}`, from: "L1", to };
    },
  }),
);

export const exit = defineStpOperation(
  {
    id: "stp.exit",
    keywords: ["withdraw"],
    featured: true,
    title: "Take an asset out to Bitcoin L1",
    description: "Delivers an amount to an address on L1, drawing on SatoshiNet first and the channel second.",
    input: z.strictObject({
      asset,
      amount: amount.meta({
        description: 'A decimal string in the asset\'s own unit, or "all".',
        pattern: "^(all|[0-9]+(\\.[0-9]+)?)$",
      }),
      to_l1_address,
      from: z.enum(["channel", "satoshinet"]).optional().describe("Draw on this place only."),
      channel_id,
      fee_rate,
      memo,
      reason,
    }),
    normalize: async (input, context): Promise<NormalizedInput & ExitGoal> => ({
      ...(await normalizeFields(
        { ...input, amount: /^\s*all\s*$/i.test(String(input.amount)) ? undefined : input.amount },
        context,
      )),
      to: addressIn("to_l1_address", input.to_l1_address, context),
      from: input.from ?? null,
    }),
  },
  () => ({
    machine: "exit",
    typical: { kind: "splicing_out" },
    draft: (normalized, plannerInput) => planExit(normalized, plannerInput),
    describe(normalized, steps) {
      const from = steps.length > 1 || normalized.from === "satoshinet" ? "SatoshiNet" : "the channel";
      const what =
        normalized.amount === "all"
          ? `all ${nameOf(normalized.asset.id)}`
          : quantity(normalized.amount, normalized.asset.id);
      return {
        summary: `Deliver ${what} to ${normalized.to.address} on L1`,
        from,
        to: `${normalized.to.address} on L1`,
      };
    },
  }),
);

export const recover = defineStpOperation(
  {
    id: "stp.recover",
    featured: true,
    title: "Recover the channel",
    description:
      "Picks among restore, clean_channel, rebuild, reopen and expand from what L1, SatoshiNet and the ledger show. Stops on ambiguous evidence, and never anchors an output twice.",
    input: z.strictObject({ channel_id, fee_rate }),
    normalize: normalizeFields,
  },
  () => ({
    machine: "recover",
    typical: { kind: "restore" },
    scansAddress: true,
    priority: "rescue",
    draft: (_input, plannerInput) => planRecover(plannerInput),
    describe: () => ({
      summary: "Recover the channel, and what lies at its address",
      from: "the channel's address",
      to: "the channel",
    }),
  }),
);
