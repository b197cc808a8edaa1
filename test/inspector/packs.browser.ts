import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { exportRecording, stringifyRecording } from "../../src/index.ts";
import { handOff, NO_SIGNER, send } from "../evm/hand-off-support.ts";
import * as onEvm from "../evm/support.ts";
import * as cards from "../gift-cards/support.ts";
import * as onSolana from "../solana/support.ts";
import { newFolder } from "../support/command.ts";
import { fundedWorld, pay, payment } from "../treasury/support.ts";
import { sharedShop } from "../x402/support.ts";
import { expectFits, inspected, newPage, STORES, textOf, useBrowser } from "./browser.ts";
import { inspect } from "./support.ts";

useBrowser();

const newBuyer = sharedShop();
const { shared } = newBuyer;

describe.each(STORES)("each pack's report, on %s", (kind) => {
  it("shows what moved on EVM, Solana and x402, live and from an export that holds no secret", async () => {
    const { url, store } = await inspected(kind);
    const plan = await fundedWorld({ store, time: "flowing" }).then((world) => pay(world, [payment(world, "ann")]));
    const evm = await onEvm.newWorld(shared.evm, { store });
    const sent = await evm.run("evm.transfer", evm.transfer(onEvm.usdc(5)));
    await evm.run("evm.transfer", evm.transfer(onEvm.usdc(7)));
    const solana = await onSolana.newWorld(shared.solana, { store });
    const order = { chain: "solana-devnet", to: await onSolana.newAddress(), mint: "USDC", amount: onEvm.usdc(30) };
    const onCluster = await solana.run("solana.transfer", order);
    const bought = await (await newBuyer("base", { store })).buy({ headers: { "x-team": "not-for-export" } });

    const page = await newPage();
    const changes = [
      [sent, "base USDC 10,000−59,995", "base USDC −5"],
      [onCluster, "solana-devnet USDC 10,000−309,970", "solana-devnet USDC −30"],
      [bought, "base USDC 10,000−0.019,999.99", "base USDC −0.01"],
    ] as const;
    for (const [{ operationId, txIds }, live] of changes) {
      await page.goto(`${url}#/${operationId}`);
      await textOf(page, ".balances").toContain(live);
      await textOf(page, ".verdict h2").toBe("Done. All of it has moved.");
      await textOf(page, ".txid code").toBe(txIds[0]);
    }
    await page.goto(`${url}#/${sent.operationId}`);
    await textOf(page, ".fees").toMatch(/Previewedup to 0\.\d+ base:ETHPaid0\.\d+ base:ETH/);
    await expectFits(page, "evm");
    await page.goto(url);
    await textOf(page, ".holdings").toMatch(/\.\d{12,} ETH/);
    await expectFits(page, "holdings");

    const text = stringifyRecording(await exportRecording(store));
    expect(text).not.toMatch(/si_[\w-]{43}|not-for-export/);
    const folder = newFolder();
    fs.writeFileSync(join(folder.cwd, "all.json"), text);
    const recording = (await inspect(folder, "all.json")).url;
    await page.goto(recording);
    await textOf(page, ".operation-row .badge").toBe(Array(6).fill("Confirmed").join("\n"));
    await textOf(page, ".operation-row strong").toContain([bought, onCluster].map(({ intent }) => intent).join("\n"));
    for (const [{ operationId }, , replayed] of changes) {
      await page.goto(`${recording}#/${operationId}`);
      await textOf(page, ".balances").toContain(replayed);
    }
    await page.goto(`${recording}#/${plan.operationId}`);
    await textOf(page, ".plan").toContain(`Pay 1,000 sats to ${plan.payments[0]!.to}`);
  });

  it("follows a hand-off from the command that it waits for to its transaction", async () => {
    const { url, store } = await inspected(kind);
    const world = await onEvm.newWorld(shared.evm, { ...NO_SIGNER, store });
    const { id, call, follow } = await handOff(world, "evm.transfer", { ...world.transfer(), from: world.account });
    const page = await newPage(`${url}#/${id}`);
    await textOf(page, ".command code").toContain(`stp hand-off follow ${id} <hash>`);
    await textOf(page, ".verdict h2").toContain("Whether it moved is not known. Do not repeat it.");
    await textOf(page, ".title .badge").toBe("Handed off");
    await textOf(page, ".balances").toContain("base USDC 10,000not known");
    await expectFits(page, "hand-off");
    const hash = await send(world, call);
    await follow(hash);
    await textOf(page, ".txid code").toBe(hash);
    await textOf(page, ".balances").toMatch(
      /base USDC Stale10,000−59,995base ETH Stale10−0\.\d+.*Stale: The operation may have changed this by more/,
    );
  });

  it("reports a pack of the user's own", async () => {
    const issuer = cards.sandbox();
    const { url, store } = await inspected(kind, { packs: cards.packsOf(issuer) });
    const { operationId } = await cards.run(await cards.open(issuer, { store }));
    const page = await newPage(`${url}#/${operationId}`);
    await textOf(page, ".verdict h2").toBe("Done. All of it has moved.");
    await textOf(page, ".balances .change").toBe("−2,500");
    await page.getByRole("link", { name: /Timeline/ }).click();
    await textOf(page, "[role=tab]").toBe("Step");
  });
});
