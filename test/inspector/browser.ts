import fs from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { chromium, type Browser, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { Registry } from "../../src/core/registry.ts";
import { lowdbStore, type Store } from "../../src/index.ts";
import { packsOf, withBuiltInPacks, type PackOptions } from "../../src/packs.ts";
import { followDirectory } from "../../src/surfaces/inspector/follow-directory.ts";
import { serveInspector } from "../../src/surfaces/inspector/server.ts";
import { storeSource } from "../../src/surfaces/inspector/store-source.ts";
import { emptyDatabase, noServer, open, WALLET } from "../postgres/support.ts";
import { newFolder, STP } from "../support/command.ts";
import { readOnly } from "./support.ts";

let browser: Browser;

/** Each file calls it, since files share their modules and a hook here would run for only the first. */
export function useBrowser() {
  beforeAll(async () => {
    const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium"));
    const executablePath = process.env.CHROMIUM ?? onPath.find((path) => fs.existsSync(path));
    if (!executablePath) throw new Error("Install chromium, or set CHROMIUM to its path.");
    // No name resolves, which also shows that the page works offline.
    const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser.close());
}

/** A laptop's screen. A script error, a breach of the page's policy or a request to another host fails the test. */
export async function newPage(url?: string) {
  const page = await browser.newPage({
    viewport: { width: 1280, height: 800 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  page.setDefaultTimeout(30_000);
  const faults: string[] = [];
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  if (url) await page.goto(url);
  return page;
}

/** `npm run test:browser` starts a server. */
export const STORES = noServer ? ["the file store"] : ["the file store", "PostgreSQL"];
export const ASSETS = join(dirname(STP), "inspector");

/** A store for engines, and an inspector with a connection of its own to it, in which any write fails. */
export async function inspected(kind: string, packs: PackOptions = {}) {
  const [dir, url] = [join(newFolder().root, "state"), kind === "PostgreSQL" && (await emptyDatabase())];
  const store: Store = url ? (await open(url)).store(WALLET) : lowdbStore(dir);
  const own = url ? (await open(url)).store(WALLET) : followDirectory(dir);
  const source = storeSource(readOnly(own), new Registry(packsOf(withBuiltInPacks(packs))));
  const inspector = await serveInspector(source, { assets: ASSETS });
  onTestFinished(() => inspector.close().then(() => store.close()));
  return { url: inspector.url, store: { ...store, close: () => Promise.resolve() } };
}

export const textOf = (page: Page, selector: string) =>
  expect.poll(async () => (await page.locator(selector).allTextContents()).join("\n"), { timeout: 30_000 });

/** Nothing may scroll sideways, or be cut off, on a phone or a laptop. STP_SCREENSHOTS names a folder for pictures of each. */
export async function expectFits(page: Page, name: string) {
  const folder = process.env.STP_SCREENSHOTS;
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: width < 400 && folder ? 1400 : 800 });
    const tooWide = await page
      .locator("html, .sheet, .columns, .bar, .card, .panel")
      .evaluateAll((all) =>
        all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className || it.tagName),
      );
    expect(tooWide, `${name} at ${width} px`).toEqual([]);
    const broken = await page.locator(".amount strong, .balances td[data-label]:not(.muted)").evaluateAll((all) =>
      all.flatMap((it) => {
        const range = it.ownerDocument.createRange();
        range.selectNodeContents(it);
        return range.getClientRects().length > 1 ? [it.textContent] : [];
      }),
    );
    expect(broken, `figures on two lines in ${name} at ${width} px`).toEqual([]);
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder!, `${name}-${width}-${colorScheme}.png`) });
    }
  }
}
