import { createEngine, memoryStore, type EngineOptions } from "../src/index.ts";
import { connectDatabase } from "../src/postgres.ts";
import { startDbos } from "./support/dbos.ts";
import { fiveSteps } from "./support/five-steps.ts";
import { hardware, rateOf, type Rate } from "./support/measure.ts";
import { newDatabase, startPostgres } from "./support/postgres.ts";
import { report } from "./support/report.ts";
import { playing, recordWallets } from "./support/tape.ts";
import { devnetsWithChannels, unlock } from "./support/wallets.ts";

// 100 wallets at once against 100 DBOS workflows at once, in turn, in one process and on one server.

const WALLETS = 100;
const ROUNDS = 10;

const server = await startPostgres();

const tapes = recordWallets(WALLETS, ROUNDS + 1);

async function unlocks(storage: () => EngineOptions): Promise<Rate> {
  const engines = await Promise.all(
    tapes.map((tape) => createEngine({ watch: false, ...playing(tape), ...storage() })),
  );
  const rate = await rateOf(
    server,
    engines.map((engine) => () => unlock(engine)),
    ROUNDS,
  );
  await Promise.all(engines.map((engine) => engine.close()));
  return rate;
}

try {
  const dbos = await startDbos(await newDatabase(server.url));
  const theirs = await rateOf(
    server,
    Array.from({ length: WALLETS }, () => dbos.workflow),
    ROUNDS,
  );
  await dbos.stop();

  const database = await connectDatabase(await newDatabase(server.url));
  const strangers = await devnetsWithChannels(1);
  const stores = Array.from({ length: WALLETS }, (_, index) =>
    database.store({ network: "devnet", address: strangers[0]?.newAddress(String(index)) ?? "" }),
  );
  const bare = await rateOf(server, stores.map(fiveSteps), ROUNDS);
  const ours = await unlocks(() => ({ database }));
  await database.close();

  console.table({
    "DBOS: five empty steps": theirs,
    "stp-engine: five empty steps": bare,
    "stp-engine: stp.unlock": ours,
    "stp-engine: stp.unlock, store in memory": await unlocks(() => ({ store: memoryStore() })),
  });
  report([{ name: "postgres", measured: ours["a second"] / theirs["a second"] }]);
  console.log(`${hardware()}, PostgreSQL ${server.version}`);
} finally {
  await server.stop();
}
