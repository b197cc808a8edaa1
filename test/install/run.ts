import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { freePort } from "../../bench/support/postgres.ts";
import { check, cleanUp, newProject, npm, ROOT, run, start } from "./support.ts";

// npm run test:install -- [--quick] [other Node binaries]

const { values, positionals } = parseArgs({ options: { quick: { type: "boolean" } }, allowPositionals: true });
const NODES = [process.execPath, ...positionals.map((path) => resolve(path))];
const MEGABYTES_MAX = 71;
const HOME = { HOME: ROOT, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, NEXT_TELEMETRY_DISABLED: "1" };

/** The devnets run from the checkout, so the projects have nothing but what the package brings. */
async function startDevnet(pack: string): Promise<{ env: object; shop: string }> {
  const flags = ["--pack", pack, "--block-ms", "100", "--json"];
  return JSON.parse(await start(ROOT, HOME, /^\{/, resolve("dist/stp.cjs"), "devnet", "serve", ...flags));
}

async function checkAll(): Promise<void> {
  await npm(".", "pack", "--pack-destination", ROOT);
  const tarball = join(ROOT, fs.readdirSync(ROOT).find((name) => name.endsWith(".tgz")) ?? "");
  const [packed, evm, solana] = await Promise.all([newProject(tarball), startDevnet("evm"), startDevnet("solana")]);
  const operations = {
    "stp.open": { amount_sats: "50000" },
    "evm.transfer": { chain: "base", to: "0x70997970C51812dc3A010C7d01b50e0d17dc79C8", amount: "5" },
    "solana.transfer": {
      chain: "solana-devnet",
      to: "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM",
      mint: "USDC",
      amount: "5",
    },
    "x402.prepare": { url: evm.shop, max_amount_base_units: "10000" },
  };
  const env = { ...HOME, ...evm.env, ...solana.env, OPERATIONS: JSON.stringify(operations) };

  function assertOperated(text: string): void {
    const { outcomes, database } = JSON.parse(text);
    assert.deepEqual(outcomes, Object.fromEntries(Object.keys(operations).map((action) => [action, "confirmed"])));
    assert.match(database, /npm install pg@8$/);
  }
  const operate = async (dir: string, file = "main.mjs", node = process.execPath) =>
    assertOperated(await run(dir, env, node, file));

  async function checkInstalled(from: string, dir: string): Promise<void> {
    await check(`${from}: the size`, async () => {
      const megabytes = parseInt(await run(dir, HOME, "du", "-sm", "node_modules"));
      assert(megabytes <= MEGABYTES_MAX, `${megabytes} MB is over ${MEGABYTES_MAX} MB`);
      return `${megabytes} MB`;
    });
    for (const node of NODES) {
      const version = (await run(dir, HOME, node, "--version")).trim();
      await check(`${from}: the library on Node ${version}`, () => operate(dir, "main.mjs", node));
      await check(`${from}: the command on Node ${version}`, async () => {
        const cwd = fs.mkdtempSync(join(ROOT, "state-"));
        for (const [action, input] of Object.entries(operations)) {
          const args = ["run", action, "--input", JSON.stringify(input), "--json"];
          const { result } = JSON.parse(await run(cwd, env, node, join(dir, "node_modules/.bin/stp"), ...args));
          assert.equal(result.outcome, "confirmed");
        }
      });
    }
  }

  await checkInstalled("npm pack", packed);
  const { devDependencies } = JSON.parse(fs.readFileSync("package.json", "utf8"));
  await npm(packed, "install", "esbuild@0.28", `@types/node@${devDependencies["@types/node"]}`);
  for (const [file, ...flags] of [
    ["out/bundle.cjs"],
    ["out/bundle.mjs", "--format=esm"],
    ...(values.quick ? [] : [["out/external.mjs", "--format=esm", "--external:stp-engine"]]),
  ])
    await check(["esbuild --bundle --platform=node", ...flags].join(" "), async () => {
      const args = ["main.mjs", "--bundle", "--platform=node", `--outfile=${file}`, ...flags];
      await run(packed, HOME, "node_modules/.bin/esbuild", ...args);
      await operate(packed, file);
    });

  await check("the types, with no chain's library installed", async () => {
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
    await run(packed, HOME, resolve("node_modules/.bin/tsc"), ...flags, "types.mts");
  });

  if (values.quick) return;

  const next = await newProject(tarball, "next@16", "react", "react-dom");
  fs.rmSync(join(next, "types.mts"));
  for (const [config, ...flags] of [["{}"], ["{}", "--webpack"], ['{ serverExternalPackages: ["stp-engine"] }']])
    await check(["next build", ...flags, "with", config].join(" "), async () => {
      const [bin, port] = ["node_modules/.bin/next", String(await freePort())];
      fs.writeFileSync(join(next, "next.config.mjs"), `export default ${config};`);
      await run(next, HOME, bin, "build", ...flags);
      await start(next, env, /Ready/, bin, "start", "--hostname", "127.0.0.1", "--port", port);
      const response = await fetch(`http://127.0.0.1:${port}/operate`, { method: "POST" });
      assert.equal(response.status, 200);
      assertOperated(await response.text());
    });

  for (const hosts of [
    ["ai@4", "@langchain/core@0.3", "@solana/kit@2"],
    ["ai@5", "@solana/kit@5", "viem@1", "ethers@6"],
  ])
    await check(`beside ${hosts.join(", ")}`, async () => {
      const dir = await newProject(...hosts);
      await npm(dir, "install", tarball);
      await operate(dir);
      const tools = (adapter: string) =>
        run(dir, HOME, process.execPath, "-e", `import("stp-engine/${adapter}").then((it) => it.stpTools())`);
      await assert.rejects(tools("ai-sdk"), /needs ai 6.0.0 or later, and [45]\.[\d.]+ is installed/);
      if (hosts.includes("@langchain/core@0.3"))
        await assert.rejects(tools("langchain"), /needs @langchain\/core 1.0.0 or later/);
    });

  // npm clones the last commit, and builds it with the development dependencies.
  const commit = (await run(".", process.env, "git", "rev-parse", "HEAD")).trim();
  await checkInstalled("git URL", await newProject(`git+${pathToFileURL(".").href}#${commit}`));
}

await checkAll().finally(cleanUp);
