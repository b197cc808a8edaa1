import { describe, expect, it } from "vitest";
import { describeReport } from "../../src/surfaces/cli/format.ts";
import { BRC20, HOUR, inState, newWorld, runApproved, sats, worldWithChannel } from "../support/world.ts";
import { fundedWorld, pay, payment } from "../treasury/support.ts";
import { expectFits, inspected, newPage, STORES, textOf, useBrowser } from "./browser.ts";

useBrowser();

describe.each(STORES)("an operation's report, on %s", (kind) => {
  it("says what a half-done goal moved, in the command's words, with the command that finishes it", async () => {
    const { url, store } = await inspected(kind);
    const world = await newWorld({ store });
    await world.devnet.fault({
      kind: "error_reply",
      op: "stp.unlock",
      code: "SAFETY_BLOCKED",
      message: "no",
      count: 9,
    });
    const report = await world.run("stp.enter", sats(25_000, { unlock: true }));
    const page = await newPage(`${url}#/${report.operationId}`);
    await textOf(page, ".verdict h2").toBe("Stopped. Part of it has moved.");
    await textOf(page, ".title .badge").toBe("Partly done");
    await textOf(page, ".balances").toMatch(/Wallet on L1 sats 1,000,000−[\d,]+\d.*Channel, our side sats 0\+/);

    const [status, shown] = [describeReport(report), (await page.locator(".account").textContent())!];
    const paid = /Fees paid: (.*)\./.exec(status)![1]!;
    const steps = report.steps.map(({ description }) => description);
    for (const words of [...report.txIds, ...steps, report.currentStatus, paid])
      expect([status, shown]).toEqual([expect.stringContaining(words), expect.stringContaining(words)]);
    expect(shown).toContain(`Previewedup to ${Number(report.fees!.limit).toLocaleString("en")} sats`);

    await page.locator(".command").getByRole("button").click();
    const copied = await page.evaluate("navigator.clipboard.readText()");
    expect(copied).toMatch(/^stp run stp\.unlock --asset sats --amount 25000/);
    expect(`${status}\n`).toContain(`run: ${copied}\n`);
    await expectFits(page, "half-done");
  });

  it("does not pass an operation that nothing drives for alive, or one that leaves the channel unsafe for well", async () => {
    const { url, store } = await inspected(kind);
    const world = await worldWithChannel({ store });
    const { operationId } = await world.runUntil("stp.unlock", sats(1000), inState("awaitingUnlock"));
    const page = await newPage(`${url}#/${operationId}`);
    await textOf(page, ".title .badge").toBe("Not running");
    await textOf(page, ".command code").toBe("stp resume");
    await world.resume();
    await textOf(page, ".title .badge.good").toBe("Confirmed");
    expect(await page.locator(".command").count()).toBe(0);

    await world.run("stp.splicing_in", { asset: BRC20, amount: "100" });
    await world.devnet.fault({ kind: "brc20_residue" });
    const unsafe = await world.run("stp.splicing_out", {
      asset: BRC20,
      amount: "100",
      to_l1_address: world.devnet.address,
    });
    expect(unsafe).toMatchObject({ outcome: "confirmed", channelState: "UNSAFE" });
    await page.goto(`${url}#/${unsafe.operationId}`);
    await textOf(page, ".title .badge.bad").toBe("Channel UNSAFE");
    await textOf(page, ".verdict h2").toContain("The channel is UNSAFE.");
    await textOf(page, ".balances .is-stale").toBe(`Channel, our side ${BRC20} Stale1000100`);
    await textOf(page, ".risks").toContain(unsafe.risk[0]);
    await expectFits(page, "unsafe");
  });

  it.each([true, false])(
    "marks the channel's balance as stale after a lost ack (Core Node readable: %s)",
    async (readable) => {
      const { url, store } = await inspected(kind);
      const blind = { withhold: ["peer_state" as const], policy: { waive: ["peer_state" as const] } };
      const world = await worldWithChannel({ store, ...(!readable && blind) });
      await world.devnet.fault({ kind: "ack_lost" });
      const { operationId } = await world.run("stp.unlock", sats(1000));
      const page = await newPage(`${url}#/${operationId}`);
      await textOf(page, ".balances .is-stale").toContain("Channel, our side sats Stale90,000090,000");
      await textOf(page, ".balances tr:not(.is-stale)").toContain("Wallet on SatoshiNet sats 0+1,000");
      await textOf(page, ".command code").toContain(`stp resolve ${operationId} --abandon`);
      if (!readable) return;
      await expectFits(page, "stale");

      await page.goto(`${url}#/${operationId}/live`);
      await page.getByRole("tab", { name: "Channel" }).click();
      await textOf(page, ".panel h3").toMatch(/^Checks that did not pass\n/);
      await textOf(page, ".failed-checks").toContain("peer_state");
      await textOf(page, ".panel .is-stale").toContain("Channel, our side Stale90,000");
      await expectFits(page, "channel");

      await world.engine.resolve(operationId, { decision: "abandon" });
      await world.engine.balance();
      await page.goto(url);
      await textOf(page, ".holding.is-stale").toMatch(
        /^ChannelStale90,000 satsThe wallet is at commit height 0 and the Core Node at 1/,
      );
    },
  );

  it("links a plan to its payments, and opens on the report once the steps are pruned", async () => {
    const { url, store } = await inspected(kind);
    const world = await fundedWorld({ store });
    const plan = await pay(world, [payment(world, "ann"), payment(world, "bob", "bitcoin", "2000")]);
    const page = await newPage(`${url}#/${plan.operationId}`);
    await textOf(page, ".verdict").toBe("Done. All of it has moved.2 of 2 paid.");
    await textOf(page, ".fees").toMatch(/Previewedup to [\d,]+ satsPaid[\d,]+ sats/);
    await textOf(page, ".balances").toMatch(/SatoshiNet sats 50,000−1,0\d\d48,9\d\d/);
    await expectFits(page, "plan");

    await world.devnet.advance(100 * 24 * HOUR);
    await world.engine.prune({ keepDays: 1 });
    await page.getByRole("link", { name: /Pay 1,000 sats/ }).click();
    await textOf(page, ".account").toContain("Its steps were dropped by stp prune");
    await textOf(page, ".balances").toMatch(/SatoshiNet sats 50,000−1,0\d\d48,9\d\d/);
    await textOf(page, ".txid code").toBe(plan.payments[0]!.txId);
    await page.getByRole("link", { name: plan.operationId }).click();
    await textOf(page, ".verdict").toContain("2 of 2 paid");
  });
});

describe.each(STORES)("the list, on %s", (kind) => {
  it("stands under alarms, approvals and balances, and is searched by amount, recipient, transaction, memo and outcome", async () => {
    const { url, store } = await inspected(kind);
    const world = await worldWithChannel({ store, time: "flowing", policy: { approval_above: { sats: "30000" } } });
    const to = world.devnet.newAddress("ann");
    const paid = await world.run("stp.unlock", sats(2500, { to }));
    const other = await world.run("stp.unlock", sats(12_500));
    await world.devnet.fault({ kind: "error_reply", code: "SAFETY_BLOCKED", message: "no" });
    const failed = await world.run("stp.unlock", sats(700));
    const noted = await runApproved(world, "stp.enter", sats(40_000, { memo: "March rent" }));
    await world.engine.prepare("stp.unlock", sats(45_000));
    await world.devnet.fault({ kind: "wallet_rollback" });
    await world.engine.watch({ once: true });

    const page = await newPage(url);
    await textOf(page, ".alarm h2").toBe("Alarm: UNSAFE");
    await textOf(page, ".approvals").toMatch(/45,000 sats.*stp approvals/);
    await textOf(page, ".holding").toMatch(/SatoshiNet12,500 sats/);
    await expectFits(page, "list");
    await page.setViewportSize({ width: 390, height: 800 });
    expect((await page.locator(".operation-row strong").first().boundingBox())!.width).toBeGreaterThan(300);

    const searches = {
      "2500": paid,
      "12,500": other,
      [to]: paid,
      [other.txIds[0]!.slice(0, 16)]: other,
      "RENT march": noted,
      failed,
    };
    for (const [words, { operationId }] of Object.entries(searches)) {
      await page.getByRole("searchbox").fill(words);
      await textOf(page, ".operation-row code").toBe(operationId);
    }
    await page.getByRole("searchbox").fill("500");
    await textOf(page, ".operations").toContain("No operation matches");
    await page.getByRole("searchbox").fill("");
    await page.getByLabel("Outcome").selectOption("failed");
    await textOf(page, ".operation-row code").toBe(failed.operationId);
    await page.locator(".operation-row").click();
    await page.getByRole("link", { name: "‹ Operations" }).click();
    await textOf(page, ".operation-row:focus code").toBe(failed.operationId);
    expect(await page.getByLabel("Outcome").inputValue()).toBe("failed");
  });
});
