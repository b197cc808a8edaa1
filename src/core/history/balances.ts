import { z } from "zod";
import { messageOf, plainText, redactingErrors } from "../../common/errors.ts";
import type { Holding, Place } from "../action.ts";
import type { EngineCore } from "../core.ts";
import type { Pack, UnreadPlace } from "../pack.ts";
import { books, holdingSchema } from "./books.ts";
import { noteHoldings } from "./differences.ts";
import { endOfHistory } from "./pages.ts";

export interface Balances {
  /** In each asset's own unit. An asset of which there is none is left out. */
  balances: (Place & { asset: string; amount: string })[];
  /** The places that could not be read. Their balances are missing above, and are not zero. */
  unread: UnreadPlace[];
}

const readingSchema = z.array(z.union([holdingSchema, z.object({ place: z.string(), problem: z.string() })]));

/** Reads some packs' balances, and brings the books up to them. `assets` are read besides the usual ones and those in the books. */
export async function readHoldings(
  core: EngineCore,
  packs: readonly Pack[] = core.registry.packs,
  assets: string[] = [],
): Promise<{ holdings: Holding[]; unread: UnreadPlace[] }> {
  const [readFrom, known] = await core.store.transact((tx) => Promise.all([endOfHistory(tx), tx.list(books)]));
  const { maxPerDay, maxPerOperation, approvalAbove } = core.policy();
  const named = [maxPerDay, maxPerOperation, approvalAbove, ...known.map(({ amounts }) => amounts)].flatMap(
    Object.keys,
  );
  const wanted = [...new Set([...assets, ...named])];
  const readings = packs.map((pack) =>
    redactingErrors(async () =>
      readingSchema.parse(pack.holdings ? await pack.holdings(await core.contextOf(pack), wanted, known) : []),
    ).catch((error: unknown) => [{ place: pack.id, problem: plainText(messageOf(error)) }]),
  );
  const all = (await Promise.all(readings)).flat();
  const holdings = all.filter((it) => "amounts" in it);
  await core.store.transact((tx) => noteHoldings(core, tx, holdings, readFrom));
  return { holdings, unread: all.filter((it) => "problem" in it) };
}

export async function readBalances(core: EngineCore): Promise<Balances> {
  const { holdings, unread } = await readHoldings(core);
  const balances = holdings.flatMap(({ place, address, amounts }) =>
    Object.entries(amounts).flatMap(([asset, amount]) => (amount === "0" ? [] : { place, address, asset, amount })),
  );
  return { balances, unread };
}
