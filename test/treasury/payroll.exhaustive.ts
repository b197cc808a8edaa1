import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { formatUnits, type Address } from "viem";
import { expect, it, onTestFinished } from "vitest";
import type { Statement } from "../../src/index.ts";
import { createEvmDevnet, createSolanaDevnet } from "../../src/testing.ts";
import { newAddress as newEvmAddress, newKey } from "../evm/support.ts";
import { newAddress as newSolanaAddress } from "../solana/support.ts";
import { newFolder, QUICK } from "../support/command.ts";
import { install } from "../support/installed.ts";
import { newWorld } from "../support/world.ts";
import { expectAddsUp, newReceiver, SECRET } from "./support.ts";
import { privateKeyToAccount } from "viem/accounts";
import { createKeyPairSignerFromPrivateKeyBytes } from "@solana/kit";

/** The devnet's ledger also counts the sats that carry the new wallet's tokens, which are in no plain balance. */
const CARRIER_SATS = 1_660;

it("a payroll of 100 on four chains, killed three times, pays everyone once, reconciles, and is heard in full", async () => {
  const folder = newFolder({ STP_SETUP: "setup.mjs" });
  // The devnets share this process, and on a busy machine a read can take over a second while 32 payments start.
  const stp = await folder.serve("", { timing: { ...QUICK, request_timeout_s: 10 } });
  const key = newKey();
  const evmAccount = privateKeyToAccount(key).address;
  const solanaAccount = (await createKeyPairSignerFromPrivateKeyBytes(Buffer.from(key.slice(2), "hex"))).address;
  const [evm, solana] = await Promise.all([
    createEvmDevnet({ account: evmAccount, blockMs: 200 }),
    createSolanaDevnet({ account: solanaAccount, blockMs: 100 }),
  ]);
  onTestFinished(async () => void (await Promise.all([evm.close(), solana.close()])));
  await stp.fund({ layer: "satoshinet", amount: "100000" });
  const receiver = await newReceiver();
  Object.assign(folder.env, evm.env, solana.env, { STP_WEBHOOK_URL: receiver.url, STP_WEBHOOK_SECRET: SECRET });
  install(folder, { peers: ["@solana/kit"] });
  fs.writeFileSync(
    join(folder.cwd, "setup.mjs"),
    `import { createKeyPairSignerFromPrivateKeyBytes } from "@solana/kit";
    import { stp } from "stp-engine";
    import { evm, viemLocalSigner } from "stp-engine/evm";
    import { solana } from "stp-engine/solana";
    const signer = await createKeyPairSignerFromPrivateKeyBytes(Buffer.from("${key.slice(2)}", "hex"));
    export default { packs: [stp(), evm({ signer: viemLocalSigner({ privateKey: "${key}", fork: true }) }), solana({ signer })] };`,
  );

  const addresses = (await newWorld({ chain: "testnet" })).devnet;
  const rows = await Promise.all(
    Array.from({ length: 100 }, async (_, at) => {
      const chain = ["satoshinet", "bitcoin", "base", "solana-devnet"][at % 4]!;
      if (at % 4 < 2)
        return { chain, to: addresses.newAddress(`payee ${at}`), asset: "sats", amount: String(1000 + at) };
      return {
        chain,
        to: chain === "base" ? newEvmAddress() : await newSolanaAddress(),
        asset: "USDC",
        amount: `${at}.25`,
      };
    }),
  );
  fs.writeFileSync(
    join(folder.cwd, "payroll.csv"),
    ["chain,to,asset,amount", ...rows.map((row) => Object.values(row).join())].join("\n"),
  );

  async function balances() {
    const { l1, l2 } = await stp.ledger();
    const own = (await folder.json("read stp.locate")).result.address;
    return {
      "bitcoin sats": String(Number(l1[own]) - CARRIER_SATS),
      "satoshinet sats": l2[own],
      "base base:ETH": formatUnits(await evm.balanceOf(evmAccount), 18),
      "base base:USDC": formatUnits(await evm.balanceOf(evmAccount, evm.tokens.USDC), 6),
      "solana-devnet solana-devnet:SOL": formatUnits(await solana.balanceOf(solanaAccount), 9),
      "solana-devnet solana-devnet:USDC": formatUnits(await solana.balanceOf(solanaAccount, solana.tokens.USDC), 6),
    };
  }
  const opening = await balances();

  for (const [killAt, isDown] of [
    [5, false],
    [30, true],
    [70, false],
  ] as const) {
    receiver.answer = () => (isDown ? null : 204);
    const child = folder.start("pay payroll.csv");
    const exited = once(child, "exit");
    for await (const line of createInterface(child.stderr))
      if (Number(/(\d+) of 100 paid/.exec(line)?.[1]) >= killAt) child.kill("SIGKILL");
    expect(await exited).toEqual([null, "SIGKILL"]);
  }
  const { exit, result } = await folder.json("pay payroll.csv");
  expect([exit, result.currentStatus, result.refusals]).toEqual([0, "100 of 100 paid", []]);

  const { l1, l2 } = await stp.ledger();
  for (const { chain, to, amount } of rows) {
    const tokens =
      chain === "base"
        ? evm.balanceOf(to as Address, evm.tokens.USDC)
        : chain === "solana-devnet" && solana.balanceOf(to, solana.tokens.USDC);
    expect(tokens ? formatUnits(await tokens, 6) : (chain === "bitcoin" ? l1 : l2)[to]).toBe(amount);
  }

  const statement: Statement = (await folder.json("statement")).result;
  const column = (key: "opening" | "closing") =>
    Object.fromEntries(statement.accounts.map((account) => [`${account.place} ${account.asset}`, account[key]]));
  expect([column("opening"), column("closing")]).toMatchObject([opening, await balances()]);
  expect(new Set(statement.accounts.flatMap(({ lines }) => lines.map(({ kind }) => kind)))).toEqual(
    new Set(["transfer", "fee"]),
  );
  expectAddsUp(statement);

  const heard = receiver.heard.flatMap(({ type, data }) =>
    type === "finished" && data.outcome === "confirmed" ? data.operationId : [],
  );
  expect(new Set(heard)).toEqual(new Set([result, ...result.payments].map(({ operationId }) => operationId)));
  expect(receiver.tries).toBeGreaterThan(receiver.heard.length);
}, 580_000);
