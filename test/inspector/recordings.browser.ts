import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { build } from "tsdown";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseRecording, stringifyRecording, type Recording } from "../../src/index.ts";
import { Player } from "../../src/recording/player.ts";
import { unseal } from "../../src/recording/seal.ts";
import { StatelyFeed } from "../../src/recording/stately.ts";
import { fileSource } from "../../src/surfaces/inspector/file-source.ts";
import { serveInspector } from "../../src/surfaces/inspector/server.ts";
import { fixture, pathOf, registry, relabelled, stalled } from "../recording/fixtures.ts";
import { newFolder } from "../support/command.ts";
import { ASSETS, expectFits, newPage, textOf, useBrowser } from "./browser.ts";
import { inspect } from "./support.ts";

useBrowser();

async function opened(recording: Recording, stately?: string) {
  const { url, close } = await serveInspector(fileSource(recording, "run.json", registry), { assets: ASSETS, stately });
  onTestFinished(close);
  return { url, page: await newPage(url) };
}

describe("a recording", () => {
  it.each(["recordings", "0.1.0-recordings"])(
    "of test/fixtures/%s looks like one, says what moved, and offers no command",
    async (dir) => {
      const { page } = await opened(parseRecording(fs.readFileSync(`test/fixtures/${dir}/operator.json`, "utf8")));
      await textOf(page, "#source").toContain("Recording run.json");
      await textOf(page, ".operation-row .badge").toBe("Needs a person\nFailed");
      await page.locator(".operation-row").first().click();
      await textOf(page, ".plan").toContain("40,000 sats");
      await textOf(page, ".balances").toContain("Wallet on L1");
      expect(await page.locator("body").innerText()).not.toMatch(/stp [a-z]|Next:/);
      expect(await page.locator("#source").isVisible()).toBe(true);
      await expectFits(page, dir);
    },
  );

  it("is not listed by its label, whether the digests were recomputed or not", async () => {
    const label = { outcome: "confirmed", summary: "Unlock 9,000,000 sats" };
    const edited = fixture("operator");
    Object.assign(edited.operations[0]!.about, label);
    for (const [recording, badge] of [
      [edited, "Edited"],
      [relabelled(fixture("operator"), label), "Failed"],
    ] as const) {
      const { page } = await opened(recording);
      await textOf(page, ".operation-row:last-child .badge").toBe(badge);
      expect(await page.locator("body").innerText()).not.toContain("9,000,000");
      await page.locator(".operation-row").last().click();
      await textOf(page, ".title .badge").toBe(badge);
      expect(await page.locator("body").innerText()).not.toContain("9,000,000");
    }
  });

  it("names an operation that was removed from it", async () => {
    const recording = fixture("operator");
    const { id } = recording.operations.shift()!.about;
    await textOf((await opened(recording)).page, "#source").toContain(`${id} was removed from the file`);
  });

  it("shows where an edited step parts from the machines, and says when an id is unknown", async () => {
    const text = fs.readFileSync(pathOf("enter"), "utf8");
    const { url, page } = await opened(parseRecording(text.replace('"result":"accepted"', '"result":"unsent"')));
    await page.locator(".operation-row").click();
    await page.getByRole("link", { name: "Replay stops at step 3." }).click();
    await textOf(page, ".panel").toMatch(/Recorded.*\[accepted].*Today.*\[passExpired]/);
    await page.goto(`${url}#/op_1`);
    await textOf(page, ".notice").toContain('This file has no operation "op_1"');
  });

  it("of 3,000 steps replays, and its polls are one row", async () => {
    const folder = newFolder();
    const recording = stalled(3000);
    fs.writeFileSync(join(folder.cwd, "long.json"), stringifyRecording(recording));
    const { code, stdout } = await folder.stp("replay long.json");
    expect([code, stdout]).toEqual([0, expect.stringContaining("the same: 3,000 steps")]);
    expect(stdout.split("\n").length).toBeLessThan(20);

    const page = await newPage(
      `${(await inspect(folder, "long.json")).url}#/${recording.operations[0]!.about.id}/3000`,
    );
    await expect
      .poll(() => page.locator("[role=status]").textContent(), { timeout: 90_000 })
      .toBe("Step 3,000 of 3,000");
    await textOf(page, ".step.run .event").toMatch(/^2,99\d steps of polling$/);
    expect(await page.locator(".step").count()).toBeLessThan(8);
    await page.keyboard.press("ArrowLeft");
    await textOf(page, ".step[aria-selected=true] .number").toBe("2,999");
    await page.keyboard.press("ArrowUp");
    await textOf(page, ".step[aria-selected=true]:not(.run) .number").toMatch(/^\d$/);
  });

  it("reaches Stately's own receiver whole and in order, and only once that page is opened", async () => {
    const { cwd: outDir } = newFolder();
    await build({
      ...{ config: false, entry: "test/inspector/stately-receiver.js", outDir, platform: "browser", format: "iife" },
      ...{ dts: false, logLevel: "error", deps: { alwaysBundle: [/./], onlyBundle: false } },
    });
    const script = fs.readFileSync(join(outDir, fs.readdirSync(outDir)[0]!));
    let requests = 0;
    const standIn = createServer(({ url }, response) => {
      requests += 1;
      const [type, body] =
        url === "/receiver.js"
          ? ["text/javascript", script]
          : ["text/html", '<body><script src="receiver.js"></script>'];
      response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
    });
    await once(standIn.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => standIn.close().closeAllConnections());
    const recording = fixture("force-close");
    const { page } = await opened(recording, `http://127.0.0.1:${(standIn.address() as AddressInfo).port}/`);
    await page.locator(".operation-row").waitFor();
    expect(requests).toBe(0);

    await page.getByRole("link", { name: "Open in Stately" }).click();
    const [operation] = recording.operations;
    const sent = await new StatelyFeed(new Player(operation!.about, registry)).take([...unseal(operation!)]);
    const received = () => page.frameLocator("iframe").locator("p").allTextContents();
    await expect.poll(received, { timeout: 30_000 }).toEqual(sent.map(({ id, type }) => `${id} ${type}`));
  });
});
