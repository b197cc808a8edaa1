import type { Payer } from "../../core/pack.ts";
import { nameOf } from "../../../machines/stp/model/asset.ts";
import { normalizeFields } from "./actions/normalize.ts";
import type { StpContext } from "./context.ts";

/** A payment comes from the wallet's own outputs on its layer, and never from the channel. */
export const payer: Payer<StpContext> = {
  chains: ["bitcoin", "satoshinet"],
  async request({ chain, ...typed }, context) {
    const layer = chain === "bitcoin" ? "btc_l1" : "satoshinet";
    const { asset, amount, to } = await normalizeFields({ ...typed, layer }, context);
    const fields = { to: to?.address ?? typed.to, asset: nameOf(asset.id), amount };
    return { payment: { chain, ...fields }, action: "wallet.send_assets", input: { layer, ...fields } };
  },
};
