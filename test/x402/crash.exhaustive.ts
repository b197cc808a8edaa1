import { expect, it } from "vitest";
import { replay } from "../../src/index.ts";
import { atEveryPoint, mortal } from "../support/mortal.ts";
import { CENT, CHAINS, sharedShop } from "./support.ts";

const newBuyer = sharedShop();

it.each(CHAINS)("pays once on %s, whichever write its process dies at", { timeout: 900_000 }, async (chain) => {
  const deaths = await atEveryPoint(async (fatal, store) => {
    const { engine, prepare, start, spent } = await newBuyer(chain, { store, resume: false });
    const [{ intent_id }, first] = [await prepare(), mortal(store, fatal)];
    const doomed = await start({ store: first.store }).catch(() => undefined);
    await doomed?.execute({ intent_id }).catch((error) => expect(first.isDead(), error.message).toBe(true));
    await doomed?.close();

    const [report, label] = [await engine.execute({ intent_id }), `point ${fatal}, ${first.points.at(-1)}`];
    // A process that dies with the seller's answer in its hands has paid for a resource that nobody has.
    expect([report.moved, report.outcome, await spent()], label).toEqual([
      "all",
      report.delivered ? "confirmed" : "blocked",
      CENT,
    ]);
    expect([(await engine.verifyReceipts()).count, replay(await engine.export()).ok], label).toEqual([2, true]);
    await engine.close();
    return first.isDead() ? report.outcome : undefined;
  });
  expect([deaths.length > 15, deaths.filter((it) => it === "blocked").length]).toEqual([true, 1]);
  console.info(`${chain}: ${deaths.length} deaths`);
});
