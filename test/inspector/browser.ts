import { once } from "node:events";
import fs from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { newFolder } from "../support/command.ts";

let browser: Browser;

beforeAll(async () => {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => fs.existsSync(path));
  if (!executablePath) throw new Error("Install chromium, or set CHROMIUM to its path.");
  // No name resolves, which also shows that the page works offline.
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  browser = await chromium.launch({ executablePath, args });
});
afterAll(() => browser.close());

/** A laptop's screen. A script error, a breach of the page's policy or a request to another host fails the test. */
export async function newPage(url?: string) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(60_000);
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

export async function inspect(folder: ReturnType<typeof newFolder>, file = "") {
  const server = folder.start(`inspect --json ${file}`.trim());
  const [line] = await once(createInterface(server.stdout!), "line");
  return { server, url: JSON.parse(line).result.url as string };
}
