import { describe, expect, it, onTestFinished, vi } from "vitest";
import { sql } from "../../bench/support/postgres.ts";
import type { Engine } from "../../src/index.ts";
import { inState, sats } from "../support/world.ts";
import { emptyDatabase, eventually, flakyLink, latch, liveWallet, noServer, open } from "./support.ts";

const unlock = async (engine: Engine) =>
  engine.execute({ intent_id: (await engine.prepare("stp.unlock", sats(1000))).intent_id });

async function setUp(lease_s: number) {
  const [url, wallet] = await Promise.all([emptyDatabase(), liveWallet()]);
  const link = await flakyLink(url);
  return { url, link, wallet, flaky: await open(link.url, { lease_s }), steady: await open(url) };
}

describe.skipIf(noServer)("an engine on PostgreSQL", () => {
  it("waits out an outage in mid-send, and goes on by itself", async () => {
    const { link, wallet, flaky } = await setUp(3600);
    const services = wallet.intercepted((send) => {
      link.cut();
      setTimeout(link.mend, 500);
      return send();
    });
    const report = await unlock(await wallet.engine({ database: flaky, services }));
    expect([report.outcome, await wallet.received("stp.unlock")]).toEqual(["confirmed", 1]);
  });

  it("takes a send over as an unknown result, and the first sender commits nothing more", async () => {
    const { url, link, wallet, flaky, steady } = await setUp(1);
    const sent = latch();
    const services = wallet.intercepted((send) => {
      link.cut();
      return send().finally(sent.open);
    });
    const first = unlock(await wallet.engine({ database: flaky, services }));
    await sent.opened;
    const heir = await wallet.engine({ database: steady });
    let reconciled = false;
    heir.on("progress", (report) => (reconciled ||= inState("reconciling")(report)));
    const [report] = (await heir.resume()).operations;
    const before = await sql(url, "select version from stp.wallets");
    link.mend();
    await expect(first).rejects.toThrow(/Another process has taken over/);
    expect([report?.outcome, reconciled, await wallet.received("stp.unlock")]).toEqual(["confirmed", true, 1]);
    expect(await sql(url, "select version from stp.wallets")).toEqual(before);
  });

  it("sends nothing once it was taken over between saving its decision and sending", async () => {
    const { link, wallet, flaky, steady } = await setUp(1);
    let sends = 0;
    const services = wallet.intercepted((send) => (sends++, send()));
    const engine = await wallet.engine({ database: flaky, services });
    const decided = latch();
    engine.on("progress", (report) => inState("sending")(report) && decided.open());
    const first = unlock(engine);
    await decided.opened.then(link.cut);
    const heir = await wallet.engine({ database: steady });
    void heir.resume();
    await eventually(async () => expect((await heir.list()).some(inState("reconciling"))).toBe(true));
    link.mend();
    await expect(first).rejects.toThrow(/Another process has taken over/);
    expect(sends).toBe(0);
  });

  it("lets no request out past its send_by, although this machine's date stands still", async () => {
    const { link, wallet, flaky } = await setUp(3600);
    const engine = await wallet.engine({ database: flaky });
    const states: string[] = [];
    engine.on("progress", ({ steps }) => {
      const state = steps[0]?.state ?? "";
      if (state === "sending" && !states.includes(state)) {
        const date = vi.spyOn(Date, "now").mockReturnValue(Date.now());
        onTestFinished(() => date.mockRestore());
        link.cut();
        // The pass lasts 5 seconds.
        void flaky.clock.sleepUntil(flaky.clock.now() + 5_100, new AbortController().signal).then(() => {
          link.mend();
          engine.once("progress", () => date.mockRestore());
        });
      }
      if (states.at(-1) !== state) states.push(state);
    });
    expect((await unlock(engine)).outcome).toBe("confirmed");
    expect(states.slice(0, 5)).toEqual(["gating", "sending", "pausing", "gating", "sending"]);
    expect(await wallet.received("stp.unlock")).toBe(1);
  });
});
