import fs from "node:fs";
import { describe, expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { hasTerminal, newFolder } from "../support/command.ts";
import { blocksIn, type Block } from "./pages.ts";
import { newProject } from "./project.ts";

const ALICE = "bcrt1qqurswpc8qurswpc8qurswpc8qurswpc8dxm0gk";
const BOB = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";

const read = (page: string): string => fs.readFileSync(page, "utf8");
const sh = (code: string): Block => ({ language: "sh", code: `${code}\n` });

describe("the README", () => {
  const [inCheckout, ...inProject] = blocksIn(read("README.md"));

  it("starts with commands that CI runs, and with the demo", async () => {
    const ci = read(".ci/run");
    // Here, the first would replace the running tests' packages, and the others would take minutes.
    const runBy = { "npm ci": "npm ci", "npm test": "npm test", "npm pack": "npm run test:install" };
    const commands = inCheckout!.code.trim().replace(/ +#.*/g, "").split("\n");
    expect(commands.sort()).toEqual([...Object.keys(runBy), "npm start"].sort());
    for (const step of Object.values(runBy)) expect(ci).toContain(step);

    const printed = await newProject().follow([sh('cd "$BUILT"; npm start')]);
    expect(printed.match(/got SIGKILL/g)).toHaveLength(2);
    expect(printed).toContain("(max_per_day)");
    expect(printed).toContain("the payee has 5 USDC. Transactions from the account: 1.");
  }, 300_000);

  it("works in a new project, where the demo names what the EVM part needs", async () => {
    const project = newProject();
    const printed = await project.follow(inProject);
    expect(printed.match(/got SIGKILL/g)).toHaveLength(1);
    expect(printed).toContain(`npm install -D @foundry-rs/anvil@${manifest.devDependencies["@foundry-rs/anvil"]}`);
    expect(printed).toMatch(/^confirmed \[/m);
    expect((await project.json("devnet ledger")).result.l1[ALICE]).toBe("25000");
  }, 300_000);
});

describe("the getting-started page", () => {
  it("has a command, a program, an agent and an MCP client each pay once", async () => {
    const blocks = blocksIn(read("docs/getting-started.md"));
    const payments = [
      { chain: "bitcoin", to: ALICE, asset: "sats", amount: "700" },
      { chain: "base", to: BOB, asset: "USDC", amount: "0.25" },
    ];
    const project = newProject();
    const printed = await project.follow([
      ...blocks.slice(0, -1),
      sh(`node "$CHECKOUT/test/docs/mcp-client.mjs" '${JSON.stringify(payments)}'`),
      sh(`stp read chain.read --chain base --kind erc20_balance --token USDC --owner ${BOB} --json`),
      ...blocks.slice(-1),
    ]);
    expect(printed).toContain("(max_per_day)");
    expect(printed).toContain("Over MCP: confirmed");
    expect(printed).toContain('"6750000"');
    fs.rmSync(`${project.cwd}/policy.json`);
    expect((await project.json("devnet ledger")).result.l1[ALICE]).toBe("7700");
  }, 300_000);
});

describe("the page of promises", () => {
  it("has a program that pays once through a lost reply", async () => {
    const program = blocksIn(read("docs/proof.md")).filter(({ language }) => language === "js");
    const install = sh(`npm install ./${manifest.name}-${manifest.version}.tgz`);
    expect(await newProject().follow([install, ...program, sh("node once.mjs")])).toContain("confirmed");
  }, 300_000);
});

describe("the practice of a stop", () => {
  it.runIf(hasTerminal)("needs a person, and then pays once", async () => {
    const [, section = ""] = read("docs/troubleshooting.md").split("## Practise on the devnet");
    const [stop, shown, decide, again] = blocksIn(section);
    const folder = newFolder();
    let printed = "";
    const run = async ({ code }: Block): Promise<void> => {
      for (const [, line = "", exit = "0"] of code.matchAll(/^stp (.*?)(?: +# exits (\d))?$/gm)) {
        const result = await folder.stp(line);
        expect(result.code, result.stderr).toBe(Number(exit));
        printed += result.stdout;
      }
    };
    await run(stop!);
    expect(printed).toContain(shown!.code.trim());
    const line = decide!.code.trim().replace("<id>", /op_\w+/.exec(printed)![0]);
    expect(printed).toContain(line);
    expect((await folder.atTerminal(line.replace("stp ", ""), ["Type yes", "yes"])).code).toBe(0);
    await run(again!);
    expect((await folder.json("devnet ledger")).result.l1[ALICE]).toBe("5000");
  });
});
