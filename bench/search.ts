import fs from "node:fs";
import { z } from "zod";
import { sha256 } from "../src/common/digest.ts";
import { appendRecord } from "../src/core/history/pages.ts";
import { createEngine, definePack, defineRead, type EngineOptions } from "../src/index.ts";
import { connectDatabase } from "../src/postgres.ts";
import { rounded } from "./support/measure.ts";
import { newDatabase, startPostgres } from "./support/postgres.ts";
import { means, scratch } from "./support/timing.ts";

// A page of history and a search by transaction, with few finished operations and with many, on both stores. The stores
// are filled with what a finished operation adds to history, since a search reads nothing else.

const SIZES = { few: 1_000, many: Number(process.argv[2] ?? 100_000) };
const ROUNDS = 300;
const BATCH = 200;

const idle = defineRead({
  id: "bench.idle",
  title: "Idle",
  description: "Does nothing.",
  input: z.object({}),
  run: () => null,
});
const packs = [definePack({ id: "bench", chains: [], actions: [idle] })];

async function filled(
  size: number,
  where: Pick<EngineOptions, "dir" | "database">,
): ReturnType<typeof createEngine<typeof packs>> {
  const engine = await createEngine({ packs, watch: false, account: `of-${size}`, ...where });
  for (let first = 0; first < size; first += BATCH)
    await engine.core.store.transact(async (tx) => {
      for (let count = first; count < first + BATCH; count++) {
        const at = new Date(Date.UTC(2026, 0, 1) + count * 300_000).toISOString();
        const [to, asset] = [sha256(`payee ${count % 500}`).slice(0, 42), "sats"];
        const movement = {
          place: "satoshinet",
          address: "own",
          asset,
          amount: "-1000",
          kind: "transfer" as const,
          counterparty: to,
        };
        await appendRecord(tx, {
          entry: {
            ...{
              operationId: `op_${sha256(`${count}`).slice(0, 20)}`,
              action: "wallet.send_assets",
              summary: `Send 1,000 sats to ${to}`,
            },
            ...{
              outcome: "confirmed",
              moved: "all",
              startedAt: at,
              at,
              assets: [asset],
              recipients: [to],
              txIds: [sha256(`tx ${count}`)],
            },
            ...{ fees: { sats: "10" }, memo: "Salary", key: null, planId: null, movements: [movement] },
          },
        });
      }
    });
  return engine;
}

async function measure(store: string, where: () => Pick<EngineOptions, "dir" | "database">): Promise<object[]> {
  const [few, many] = [await filled(SIZES.few, where()), await filled(SIZES.many, where())];
  let round = 0;
  const search = (engine: typeof few, size: number) => async (): Promise<void> => {
    const { operations } = await engine.history({ txid: sha256(`tx ${(round++ * 7919) % size}`) });
    if (operations.length !== 1) throw new Error("The search did not find its operation.");
  };
  const times = {
    "first page": await means(ROUNDS, { few: () => few.history(), many: () => many.history() }),
    "a page half way": await means(ROUNDS, {
      few: () => few.history({ cursor: String(SIZES.few / 2) }),
      many: () => many.history({ cursor: String(SIZES.many / 2) }),
    }),
    "by transaction": await means(ROUNDS, { few: search(few, SIZES.few), many: search(many, SIZES.many) }),
  };
  await Promise.all([few.close(), many.close()]);
  return Object.entries(times).map(([query, ms]) => ({
    ...{ store, query, [`${SIZES.few}, ms`]: ms.few, [`${SIZES.many}, ms`]: ms.many },
    ratio: rounded(ms.many / ms.few),
  }));
}

// A search writes nothing, so only the filling goes faster for this.
Object.assign(fs, { fsyncSync: () => undefined, fdatasyncSync: () => undefined });
const server = await startPostgres();
try {
  const database = await connectDatabase(await newDatabase(server.url));
  console.table([
    ...(await measure("file", () => ({ dir: scratch() }))),
    ...(await measure("PostgreSQL", () => ({ database }))),
  ]);
  await database.close();
} finally {
  await server.stop();
}
