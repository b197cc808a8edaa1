import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { createEngine, type Engine, type Report } from "../../../engine.ts";
import { embeddedDevnet } from "../../../packs/stp/config/embedded.ts";
import type { Devnet, Ledger } from "../../../testing/stp/devnet/index.ts";
import { tableOf } from "../format.ts";
import { describeLedger } from "../ledger.ts";
import { startRun } from "./crash.ts";
import { confirmed, type Tell } from "./narrator.ts";

export interface StpDemo {
  operations: Report[];
  ledger: Ledger;
}

const applied = async (devnet: Devnet): Promise<number> =>
  (await devnet.ledger()).requests.filter((it) => it.applied).length;

/** Runs `stp run` in another process, and kills it once the wallet has acted but before it has answered. */
async function killMidSend(devnet: Devnet, dir: string, args: string[]): Promise<number | undefined> {
  const before = await applied(devnet);
  await devnet.fault({ kind: "reply_withheld" });
  const child = startRun(args, dir, { STP_DIR: join(dir, "state") });
  while (!child.ended() && (await applied(devnet)) === before) await setTimeout(20);
  return child.kill();
}

async function story(engine: Engine, dir: string, tell: Tell): Promise<StpDemo> {
  const devnet = await embeddedDevnet(join(dir, "state"));
  const operations: Report[] = [];
  const show = (report: Report): void => void operations.push(confirmed(report, tell));
  const run = async (action: string, input: object): Promise<void> =>
    show(await engine.execute({ intent_id: (await engine.prepare(action, input)).intent_id }));

  tell("1. An agent asks for 25,000 sats on SatoshiNet. Its wallet has 1,000,000 on L1, and no channel.");
  await run("stp.enter", { asset: "sats", amount: "25000", unlock: true });

  tell(
    "2. It unlocks 3,000 more, and the wallet's reply is lost. The engine asks the chains, and does not send again.",
  );
  await devnet.fault({ kind: "reply_lost" });
  await run("stp.unlock", { asset: "sats", amount: "3000" });

  const [friend, shop] = [devnet.newAddress("friend"), devnet.newAddress("shop")];
  tell("3. It pays a shop 2,000 sats on SatoshiNet, in a process that is killed while the request is with the wallet.");
  const pid = await killMidSend(devnet, dir, ["stp.unlock", "--asset", "sats", "--amount", "2000", "--to", shop]);
  tell(`Process ${pid ?? ""} got SIGKILL. Resuming from the store:`);
  (await engine.resume()).operations.forEach(show);

  tell("4. It pays 20,000 sats to a friend on L1.");
  await run("stp.exit", { asset: "sats", amount: "20000", to_l1_address: friend });

  const ledger = await devnet.ledger();
  const requests = tableOf(
    ["Request", "Sats"],
    ledger.requests.map(({ op, amount }) => [op, amount]),
    1,
  );
  const holders = describeLedger({ ...ledger, names: { ...ledger.names, [friend]: "friend", [shop]: "shop" } });
  tell(`Every request that reached the wallet, by the devnet's own ledger:\n${requests}`);
  tell(`Where every sat went:\n${holders}\n`);
  return { operations, ledger };
}

export async function stpDemo(dir: string, tell: Tell): Promise<StpDemo> {
  // An empty environment, so that the demo can never reach a wallet that the user has configured.
  const engine = await createEngine({ cwd: dir, dir: "state", env: {}, watch: false });
  try {
    return await story(engine, dir, tell);
  } finally {
    await engine.close();
  }
}
