import { z } from "zod";
import { lt, positive } from "../../../../machines/amount.ts";
import { stepOf } from "../../../../machines/stp/rules/plans/forecast.ts";
import { EngineError } from "../../../common/errors.ts";
import { defineStpOperation } from "./define.ts";
import { amountIn, fields, runeNameIn, wholeIn } from "./fields.ts";
import { describedBy, only, routeOf } from "./operations.ts";
import { normalizeFields } from "./normalize.ts";

// The actions that spend the wallet's own outputs, with no channel.

const { asset, amount, layer, fee_rate, memo } = fields;

const SEND = "Send from the wallet";
const sendAssets = defineStpOperation(
  {
    ...describedBy("send_assets", SEND),
    keywords: ["transfer", "pay"],
    input: z.strictObject({
      layer,
      asset,
      amount,
      to: fields.to.unwrap().describe("The address to pay."),
      fee_rate,
      memo,
    }),
    normalize: async (input, context) => ({ ...(await normalizeFields(input, context)), layer: input.layer }),
  },
  ({ layer: on }) => {
    const place = on === "btc_l1" ? "L1" : "SatoshiNet";
    return {
      ...routeOf("send_assets", SEND, [place, place]),
      typical: { kind: "send_assets", layer: on },
      draft: (normalized, plannerInput) =>
        only(stepOf("send_assets", normalized.amount, plannerInput, { to: normalized.to, layer: on })),
    };
  },
);

const U128 = 2n ** 128n;
const DEPLOY = "Deploy a Rune";
const deployRunes = defineStpOperation(
  {
    ...describedBy("deploy_runes", DEPLOY),
    input: z.strictObject({
      asset: asset.describe("The new Rune, as runes:f:NAME."),
      max_supply: amount.describe("The supply, as a decimal string."),
      divisibility: amount.optional().describe("Decimal places, 0 to 38. By default, 0."),
      symbol: z
        .string()
        .regex(/^\P{C}$/u, "must be one character")
        .optional()
        .describe("One character."),
      self_mint: z
        .boolean()
        .optional()
        .describe("Mint the whole supply at once. By default, yes, unless limit is given."),
      limit: amount.optional().describe("What each public mint gives."),
      to: fields.to.describe("The L1 address that gets a self-minted supply. By default, the wallet's own."),
      fee_rate,
    }),
    async normalize(
      { asset: name, max_supply, divisibility: places = 0, symbol = null, limit, self_mint, ...rest },
      context,
    ) {
      const divisibility = wholeIn("divisibility", places, 0, 38);
      const supply = amountIn("max_supply", max_supply, divisibility);
      const etching = {
        symbol,
        divisibility,
        selfMint: self_mint ?? limit === undefined,
        limit: limit === undefined ? null : amountIn("limit", limit, divisibility),
      };
      if (!lt(supply, String(U128 / 10n ** BigInt(divisibility))))
        throw new EngineError("invalid_input", "max_supply is more than a Rune can have. Lower it, or divisibility.");
      if (!etching.selfMint && (!positive(etching.limit ?? "0") || lt(supply, etching.limit ?? "0"))) {
        throw new EngineError("invalid_input", "A Rune that the public mints needs a limit, of at most max_supply.");
      }
      const asked = await normalizeFields({ ...rest, layer: "btc_l1" }, context);
      return {
        ...asked,
        asset: { id: runeNameIn(name), decimals: divisibility, binding: 0 },
        amount: supply,
        to: asked.to ?? context.owner,
        etching,
      };
    },
  },
  ({ etching }) => ({
    ...routeOf("deploy_runes", DEPLOY, ["a new etching", "L1"]),
    draft: (normalized, plannerInput) =>
      only(stepOf("deploy_runes", normalized.amount, plannerInput, { to: normalized.to, etching })),
  }),
);

export const walletActions = [deployRunes, sendAssets];
