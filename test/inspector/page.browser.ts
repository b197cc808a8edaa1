import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { Page } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import * as cards from "../gift-cards/support.ts";
import { emptyDatabase } from "../postgres/support.ts";
import { newFolder } from "../support/command.ts";
import { inState, newWorld, sats } from "../support/world.ts";
import { expectFits, inspected, newPage, STORES, textOf, useBrowser } from "./browser.ts";
import { inspect } from "./support.ts";

useBrowser();

const MARKUP = `<img/src=x/onerror="document.title='run'"><b>bold</b>`;
const TIMING = { timing: { request_timeout_s: 20, settle_s: 20, poll_s: 0.1 } };

const scrollOf = (page: Page, selector: string) =>
  page.locator(selector).evaluate((it) => [it.scrollLeft, it.scrollTop]);
const scroll = (page: Page, selector: string, top: number) =>
  page.locator(selector).evaluate((it, to) => it.scrollTo(0, to), top);
const counter = async (page: Page) =>
  (await page.locator(".columns [role=status]").textContent())!.match(/\d+/g)!.map(Number);

/** Presses a key, and waits for the details of the step that it leads to. */
async function press(page: Page, key: string) {
  const old = await page.locator(".panel h2").elementHandle();
  await page.keyboard.press(key);
  await old!.waitForElementState("hidden");
}

describe.each(STORES)("the inspector's page, on %s", (kind) => {
  it("follows the command through a lost reply, shows the guard that forbade the retry, and outlives a restart", async () => {
    const folder = newFolder(kind === "PostgreSQL" ? { STP_DATABASE_URL: await emptyDatabase() } : {});
    const devnet = await folder.serve("", TIMING);
    const { url, server } = await inspect(folder);
    const page = await newPage(url);
    await page.getByText("No operations yet").waitFor();

    await devnet.fault({ kind: "chain_stall" });
    await devnet.fault({ kind: "reply_lost", op: "stp.open" });
    const running = folder.json("run stp.enter --asset sats --amount 25000");
    await page.getByRole("link", { name: /Bring 25,000 sats/ }).click();
    await textOf(page, ".title .badge").toBe("Pending");
    await page.getByRole("link", { name: /Timeline/ }).click();
    await textOf(page, ".node.active").toContain("awaitingFunding");
    await textOf(page, ".step.run").toMatch(/\d+ steps of polling/);
    await devnet.heal();
    await textOf(page, ".title .badge").toContain("Confirmed");
    await textOf(page, ".node.active").toContain("arrived");
    expect((await running).exit).toBe(0);

    const held = page.locator(".guard.held", { hasText: "oursFound" });
    await press(page, "Home");
    for (let left = 500; left > 0 && (await held.count()) === 0; left--) await press(page, "ArrowRight");
    expect(await held.textContent()).toMatch(/^yesoursFound[0-9a-f]{64} is new since the baseline.*there is no retry/);
    await textOf(page, ".node.arrow.now").toContain("[applied]");
    await expectFits(page, "timeline");
    await page.locator(".state", { hasText: "invokes machine: unknown-result" }).click();
    await textOf(page, ".node.active").toContain("The request took effect");

    server.kill("SIGINT");
    expect(await once(server, "exit")).toEqual([0, null]);
    await textOf(page, "[role=alert]").toContain("The inspector has stopped");
    await page.locator("#step-2").click();
    await textOf(page, ".panel").toBe(
      "Read the evidenceThe details of step 2 appear when the inspector answers again.",
    );
    expect(await page.locator(".node.active").count()).toBe(0);

    const { port, pathname } = new URL(url);
    const asked: string[] = [];
    const other = createServer((request, response) => void (asked.push(request.url ?? ""), response.end("{}")));
    onTestFinished(() => void other.close());
    await once(other.listen(Number(port), "127.0.0.1"), "listening");
    await textOf(page, "[role=alert]").toContain("Another program has this port");
    other.closeAllConnections();
    await once(other.close(), "close");
    expect(asked.join()).not.toContain(pathname);

    const restarted = await inspect(folder, `--port ${port}`);
    await page.locator("[role=alert]").waitFor({ state: "hidden" });
    expect([(await fetch(url)).status, page.url().split("#")[0]]).toEqual([403, restarted.url]);
    await page.keyboard.press("c");
    await textOf(page, ".panel").toMatch(/NO_CHANNEL[^]*Wallet on L1 1,000,000[^]*The gate, at step 2.*\d+ verified/);
    await page.locator(".canvas svg").waitFor();
    await page.goBack();
    await textOf(page, ".sheet").toContain("Fees");
    expect(page.url().split("#")[0]).toBe(restarted.url);
  });

  it("keeps the list's scroll and focus when an operation starts", async () => {
    const issuer = cards.sandbox();
    const { url, store } = await inspected(kind, { packs: cards.packsOf(issuer) });
    const engine = await cards.open(issuer, { store });
    for (let count = 0; count < 10; count++) await cards.run(engine);
    const page = await newPage(url);
    await page.setViewportSize({ width: 1280, height: 300 });
    await textOf(page, ".filters [role=status]").toBe("10");
    const row = page.locator(".operation-row:focus");
    await page.locator(".operation-row").nth(7).focus();
    const before = [await row.getAttribute("href"), await row.boundingBox()];
    expect((await scrollOf(page, ".sheet"))[1]).toBeGreaterThan(0);
    await cards.run(engine);
    await textOf(page, ".filters [role=status]").toBe("11");
    expect([await row.getAttribute("href"), (await row.boundingBox())!.y]).toEqual([
      before[0],
      expect.closeTo((before[1] as { y: number }).y, -0.5),
    ]);
  });

  it("keeps the reader's place while it follows, holds a link to the newest step, and works by keyboard", async () => {
    const { url, store } = await inspected(kind);
    const world = await newWorld({ store });
    const { operationId: id } = await world.runUntil(
      "stp.enter",
      sats(25_000, { unlock: true }),
      inState("awaitingUnlock"),
    );
    const [page, linked] = [await newPage(`${url}#/${id}/live`), await newPage(`${url}#/${id}/1`)];
    await page.setViewportSize({ width: 1280, height: 330 });
    await textOf(page, ".node.active").toContain("awaitingUnlock");
    await linked.locator(".panel h2").waitFor();
    await press(linked, "End");
    const [newest] = await counter(linked);
    expect(linked.url()).toBe(`${url}#/${id}/${newest}`);

    await page.getByText("As recorded").click();
    await scroll(page, ".steps", 10);
    await scroll(page, ".panel", 25);
    await world.resume();
    await textOf(page, ".node.active").toContain("arrived");
    await expect.poll(async () => (await counter(linked))[1]).toBeGreaterThan(newest!);
    expect((await counter(linked))[0]).toBe(newest);
    expect([await scrollOf(page, ".steps"), await scrollOf(page, ".panel")]).toEqual([
      [0, 10],
      [0, 25],
    ]);
    expect(await page.locator(".panel > details[open]").count()).toBe(1);

    await page.getByRole("tab", { name: "Channel" }).focus();
    await page.keyboard.press("Enter");
    await textOf(page, "[role=tab][aria-selected=true]:focus").toBe("Channel");
    const at = await counter(page);
    await page.keyboard.press("Tab");
    await page.keyboard.press("PageDown");
    await expect.poll(async () => (await scrollOf(page, ".panel"))[1]).toBeGreaterThan(50);
    expect(await counter(page)).toEqual(at);
  });

  it("keeps markup in a memo or a wallet's error as text", async () => {
    const { url, store } = await inspected(kind);
    const world = await newWorld({ store });
    await world.devnet.fault({ kind: "error_reply", code: "SAFETY_BLOCKED", message: `no${MARKUP}` });
    await world.run("stp.enter", sats(25_000, { memo: `memo${MARKUP}` }));
    const page = await newPage(url);
    const parsed = () => page.locator("img, b").count();
    await textOf(page, ".operation-row").toContain(`no${MARKUP}`);
    expect(await parsed()).toBe(0);
    await page.locator(".operation-row").click();
    await textOf(page, ".verdict").toContain(`no${MARKUP}`);
    await page.locator(".happening.trouble").first().click();
    for (const part of [".panel h2", ".guard.held", ".steps"]) await textOf(page, part).toContain(`no${MARKUP}`);
    await press(page, "Home");
    await textOf(page, ".panel dl").toContain(`memo${MARKUP}`);
    expect([await parsed(), await page.title()]).toEqual([0, expect.stringContaining("STP inspector")]);
  });
});

it("starts afresh after stp devnet reset, and writes no state of its own", async () => {
  const folder = newFolder();
  await folder.stp("run stp.open --amount-sats 50000");
  const page = await newPage((await inspect(folder)).url);
  await textOf(page, ".operation-row strong").toContain("50,000");
  expect((await folder.stp("devnet reset")).code).toBe(0);
  await page.getByText("No operations yet").waitFor();
  await setTimeout(1000);
  // It refuses a directory that has a state and no devnet.
  expect([(await folder.stp("devnet reset")).code, await page.locator("[role=alert]").isVisible()]).toEqual([0, false]);
  await folder.stp("run stp.open --amount-sats 60000");
  await textOf(page, ".operation-row strong").toMatch(/^[^\n]*60,000[^\n]*$/);
});
