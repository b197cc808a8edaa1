import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { emptyDatabase, noServer } from "../postgres/support.ts";
import { newFolder } from "../support/command.ts";
import { install } from "../support/installed.ts";

/** The devnet and the simulation cannot load without the first four. */
const FOR_OTHERS = [
  "tiny-secp256k1",
  "@magiceden-oss/runestone-lib",
  "micro-ordinals",
  "fast-check",
  "pino",
  "@viz-js/viz",
  "viem",
  "@solana/kit",
];
const ADDON = "fs-native-extensions";
const WORKER_PEERS = ["pg", "pg-boss", "@opentelemetry/api"];

const OPEN = `const { intent_id } = await engine.prepare("stp.open", { amount_sats: "50000" });
  console.log((await engine.execute({ intent_id })).outcome);
  await engine.close();`;
const CONFIRMED = { stdout: "confirmed\n", stderr: "", code: 0 };

type Folder = ReturnType<typeof newFolder>;
const run = (folder: Folder, program: string) =>
  folder.finish(folder.spawn(process.execPath, ["--input-type=module", "--eval", program]));

describe("the built package", () => {
  it("opens a channel with a real wallet, without what the devnet, the simulation, workers, charts and other packs need", async () => {
    const folder = newFolder();
    install(folder, { without: FOR_OTHERS });
    await folder.serve();
    const program = `import { createEngine } from "stp-engine";
      import "stp-engine/postgres";
      const engine = await createEngine();
      ${OPEN}`;
    expect(await run(folder, program)).toEqual(CONFIRMED);
    expect((await run(folder, 'import "stp-engine/testing"')).stderr).toContain("ERR_MODULE_NOT_FOUND");
  });

  it("loads the native lock only as a file store is opened", async () => {
    const folder = newFolder();
    install(folder, { without: [ADDON] });
    const program = `import { lowdbStore } from "stp-engine";
      import { createDevnet } from "stp-engine/testing";
      await createDevnet();
      console.log("loaded");
      lowdbStore("state");`;
    expect(await run(folder, program)).toEqual({
      stdout: "loaded\n",
      stderr: expect.stringContaining(`npm install ${ADDON}`),
      code: 1,
    });
  });

  it.skipIf(noServer).each(["9.0.3", "11.0.0"])("starts no worker on pg-boss %s", async (version) => {
    const folder = newFolder({ STP_DATABASE_URL: await emptyDatabase() });
    install(folder, { peers: ["pg", "@opentelemetry/api"] });
    fs.mkdirSync(join(folder.root, "node_modules/pg-boss"));
    fs.writeFileSync(join(folder.root, "node_modules/pg-boss/package.json"), JSON.stringify({ version }));
    const program = `import { connectDatabase, startWorker } from "stp-engine/postgres";
      await startWorker({ database: await connectDatabase(process.env.STP_DATABASE_URL), configure: () => ({}) });`;
    expect((await run(folder, program)).stderr).toContain(`${version} is installed. Run: npm install pg-boss@10`);
  });

  it.skipIf(noServer)("runs an engine, a worker and the command on PostgreSQL without the native lock", async () => {
    const folder = newFolder({ STP_DATABASE_URL: await emptyDatabase() });
    const stp = install(folder, { without: [...FOR_OTHERS, ADDON], peers: WORKER_PEERS });
    await folder.serve();
    const command = (...args: string[]) => folder.finish(folder.spawn(process.execPath, [stp, ...args, "--json"]));
    const { address } = JSON.parse((await command("doctor")).stdout).result;
    const program = `import { createEngine } from "stp-engine";
      import { connectDatabase, startWorker } from "stp-engine/postgres";
      const { STP_DATABASE_URL: url, ...env } = process.env;
      const database = await connectDatabase(url);
      await database.enrol([{ network: "testnet", address: "${address}" }]);
      const log = { info() {}, warn: console.error, error: console.error };
      const worker = await startWorker({ database, configure: () => ({ env, policy: "policy.json" }), log });
      const engine = await createEngine({ database, handOff: true, env });
      ${OPEN}
      await worker.stop();
      await database.close();`;
    expect(await run(folder, program)).toEqual(CONFIRMED);
    expect(await command("status")).toMatchObject({ code: 0, stdout: expect.stringContaining("confirmed") });
  });
});
