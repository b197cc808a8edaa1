import { once } from "node:events";
import fs from "node:fs";
import { request, type IncomingMessage, type RequestOptions } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { lowdbStore } from "../../src/index.ts";
import { fences } from "../../src/runtime/tables.ts";
import { followDirectory } from "../../src/surfaces/inspector/follow-directory.ts";
import { serveInspector } from "../../src/surfaces/inspector/server.ts";
import { fileSource } from "../../src/surfaces/inspector/file-source.ts";
import type { Source } from "../../src/surfaces/inspector/source.ts";
import { storeSource } from "../../src/surfaces/inspector/store-source.ts";
import { Timeline } from "../../src/surfaces/inspector/timeline.ts";
import { fixture, NAMES, stepThat, registry } from "../recording/fixtures.ts";
import { newFolder, STP } from "../support/command.ts";
import { inState, newWorld, sats, worldWithChannel } from "../support/world.ts";
import { readOnly } from "./support.ts";

async function serve(source: Source, port?: number) {
  const { url, close } = await serveInspector(source, { port, assets: join(dirname(STP), "inspector") });
  onTestFinished(close);
  async function get(path: string, options: RequestOptions = {}) {
    const [response] = (await once(request(new URL(path, url), options).end(), "response")) as [IncomingMessage];
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  return { url, get, json: async (path: string) => JSON.parse((await get(`api/${path}`)).body) };
}

async function timelinesOf(name: string) {
  const recording = fixture(name);
  const source = fileSource(recording, name, registry);
  return Promise.all(
    recording.operations.map(async ({ about }) => new Timeline(await source.load(about.id), registry)),
  );
}

describe("the inspector's server", () => {
  const source = fileSource(fixture("recover"), "recover.json", registry);

  it("serves its page on loopback, under a policy that allows no other host", async () => {
    const { url, get } = await serve(source);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
    const { status, headers } = await get("");
    expect([status, headers["referrer-policy"]]).toEqual([200, "no-referrer"]);
    expect(headers["content-security-policy"]).toContain("default-src 'none'");
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|http|\*/);
    expect([
      (await get("page.js")).status,
      (await get(`api/charts/${fixture("recover").operations[0]!.about.id}?machine=gate`)).status,
    ]).toEqual([200, 200]);
  });

  it.each<[string, number, string, RequestOptions?]>([
    ["no token", 403, "/api/operations"],
    ["an old token", 403, `/${"0".repeat(32)}/api/operations`],
    ["another Host", 403, "api/operations", { headers: { host: "other.invalid" } }],
    ["another Origin", 403, "api/operations", { headers: { origin: "http://localhost:1" } }],
    ["a write", 405, "api/operations", { method: "POST" }],
    ["a file outside the page", 404, "..%2Fstp.cjs"],
    ["an unknown operation", 400, "api/operations/op_1"],
    ["a bad query", 400, "api/operations?limit=-1"],
    ["Stately's feed, which was not asked for", 400, `api/stately/${fixture("recover").operations[0]!.about.id}`],
  ])("refuses %s", async (_, status, path, options) => {
    expect((await (await serve(source)).get(path, options)).status).toBe(status);
  });

  it("says when its port is taken", async () => {
    const { url } = await serve(source);
    await expect(serve(source, Number(new URL(url).port))).rejects.toThrow("Give another --port");
  });

  it("follows a store without writing to it", async () => {
    const world = await worldWithChannel();
    const { json } = await serve(storeSource(readOnly(world.store), registry));
    expect(await json("operations")).toMatchObject({ operations: [], total: 0 });
    const { operationId: id } = await world.runUntil("stp.unlock", sats(1000), inState("awaitingUnlock"));
    const early = await json(`operations/${id}`);
    expect((await json(`reports/${id}`)).row.outcome).toBe("pending");
    await world.resume();
    await expect
      .poll(() => json(`operations/${id}?after=${early.total}`), { timeout: 60_000 })
      .toMatchObject({
        lines: expect.arrayContaining([expect.objectContaining({ state: "unlock.confirmed" })]),
        divergence: null,
      });
    expect((await json("operations")).operations).toMatchObject([{ id, outcome: "confirmed" }]);
  });
});

describe("the list's waiting approvals", () => {
  it("have their terms, and not the id that executes them", async () => {
    const world = await worldWithChannel({ time: "flowing", policy: { approval_above: { sats: "30000" } } });
    const { intent_id } = await world.engine.prepare("stp.unlock", sats(45_000));
    const { body } = await (await serve(storeSource(readOnly(world.store), registry))).get("api/operations");
    expect(JSON.parse(body).overview.approvals).toMatchObject([{ summary: expect.stringContaining("45,000 sats") }]);
    expect(body).not.toContain(intent_id);
  });
});

describe("a half-done goal's report", () => {
  it("offers the command that finishes it", async () => {
    const world = await newWorld();
    const { operationId } = await world.runUntil("stp.enter", sats(5_000), ({ steps }) => steps[1]?.state === "gating");
    await world.devnet.fault({ kind: "peer_offline" });
    await world.engine.cancel(operationId);
    const { json } = await serve(storeSource(readOnly(world.store), registry));
    expect((await json(`reports/${operationId}`)).commands).toEqual([
      expect.stringMatching(/^stp run stp\.splicing_in --asset sats --amount 5000 /),
    ]);
  });
});

describe("a followed directory", () => {
  it("is not created by reading, and is still called damaged when only its state file is gone", async () => {
    const dir = join(newFolder().root, "state");
    const followed = followDirectory(dir);
    onTestFinished(() => followed.close());
    const read = () => followed.transact((tx) => tx.get(fences, "a"));
    expect([await read(), fs.existsSync(dir)]).toEqual([undefined, false]);
    const store = lowdbStore(dir);
    await store.transact((tx) => tx.put(fences, "a", 1)).finally(() => store.close());
    expect(await read()).toBe(1);
    fs.rmSync(join(dir, "state.json"));
    await expect(read()).rejects.toThrow("state.json is gone");
  });
});

describe("a timeline", () => {
  it.each(NAMES)("gives a reason for each guard tried in %s", async (name) => {
    const steps = (await timelinesOf(name)).flatMap((it) => it.after(0).lines.map((_, index) => it.step(index + 1)));
    const tried = steps
      .flatMap(({ transitions }) => transitions.flatMap(({ guards }) => guards))
      .filter(({ holds }) => holds !== null);
    expect(tried.length).toBeGreaterThan(30);
    expect(tried.filter(({ reason }) => !reason)).toEqual([]);
  });

  it("tells the guards that failed from the one that held and those never tried", async () => {
    const [timeline] = await timelinesOf("enter");
    const { transitions, actors } = timeline!.step(stepThat(fixture("enter"), "[oursFound]"));
    const { guards } = transitions.find(({ to }) => to === "applied")!;
    expect(Object.fromEntries(guards.map(({ name, holds }) => [name, holds]))).toMatchObject({
      wrongEffect: false,
      oursFound: true,
      noTrace: null,
    });
    expect(actors.filter(({ running }) => running).map(({ machine }) => machine)).toEqual([
      "enter",
      "splicing-in",
      "tracking",
    ]);
  });

  it("explains a guard of the gate by its own check, and shows the channel", async () => {
    const [timeline] = await timelinesOf("operator");
    const { transitions, account } = timeline!.step(2);
    const waived = account?.gate?.checks.find(({ id }) => id === "peer_state");
    expect(waived?.status).toBe("waived");
    expect(transitions.flatMap(({ guards }) => guards)).toContainEqual({
      name: "peerDisagrees",
      holds: false,
      reason: waived?.message,
    });
    expect(account?.assets[0]?.places).toContainEqual(["Channel, our side", "90,000"]);
    expect(account?.heights).toContainEqual(["Core Node", null]);
  });
});
