import { grouped, lt } from "../../../machines/amount.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { readHoldings } from "../history/balances.ts";
import { balanceIn } from "../history/books.ts";
import type { EngineCore } from "../core.ts";
import type { PaymentsPlan } from "./model.ts";
import { packFor } from "./requests.ts";

/** Each payment is checked against the whole balance, so only this shows that the balance does not cover them all. */
export async function fundsRefusals(needs: PaymentsPlan["needs"], core: EngineCore): Promise<Refusal[]> {
  const packs = [...new Set(needs.map((it) => packFor(core, it)))];
  const { holdings, unread } = await readHoldings(
    core,
    packs,
    needs.flatMap(({ amounts }) => Object.keys(amounts)),
  );
  return needs.flatMap(({ chain, amounts }) => {
    const holding = holdings.find(({ place }) => place === chain);
    const problem = unread.find(({ place }) => place === chain || place === packFor(core, { chain }).id)?.problem;
    if (problem)
      return refusal(
        "BALANCE_UNREAD",
        "a balance",
        "unknown",
        `The balances on ${chain} could not be read (${problem}). Try again.`,
      );
    return Object.entries(amounts).flatMap(([asset, needed]) => {
      const held = balanceIn(holding, asset) ?? needed;
      const message = `The payments on ${chain} need ${grouped(needed)} ${asset} with their highest fees, and there is ${grouped(held)}. Fund it first.`;
      return lt(held, needed) ? refusal("INSUFFICIENT_FUNDS", held, needed, message) : [];
    });
  });
}
