import { describe, expect, it } from "vitest";
import { ReplyTooLarge } from "../../src/common/http.ts";
import { exportRecording } from "../../src/index.ts";
import {
  BRC20,
  expectConfirmed,
  runApproved,
  located,
  newWorld,
  punished,
  RUNE,
  sats,
  worldWithChannel,
  worldWithHistory,
  type World,
} from "../support/world.ts";
import { realWorld, tampered } from "../wallet/real.ts";

async function litter({ devnet }: World, addresses: string[], junk: object) {
  for (const address of addresses)
    for (const layer of ["l1", "l2"] as const) await devnet.fault({ kind: "junk", layer, address, ...junk });
}
const ownAddresses = ({ devnet }: World) => [devnet.address, devnet.channelAddress];

describe("tokens from strangers", () => {
  it("do not hide a breach, or stop its penalty", async () => {
    const world = await worldWithHistory();
    await world.devnet.fault({ kind: "junk", layer: "l1", tokens: "brc20:f:a bc" });
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    expect(await world.engine.read("stp.status")).toMatchObject({ status: "PUNISH_REQUIRED" });
    await expectConfirmed(world, "stp.punish");
    expect(await punished(world)).toEqual([true]);
  });

  it("do not stop a force close", async () => {
    const world = await worldWithHistory();
    await litter(world, ownAddresses(world), { tokens: true });
    await world.devnet.fault({ kind: "peer_offline" });
    await expectConfirmed(world, "stp.close", { mode: "force" });
  });

  it("are listed with nothing in their names that could steer a terminal", async () => {
    const world = await worldWithChannel();
    await litter(world, ownAddresses(world), { tokens: true });
    const { assets } = (await world.engine.read("stp.locate")) as { assets: { asset: string }[] };
    const names = assets.map(({ asset }) => asset);
    expect(names).toEqual(expect.arrayContaining(["brc20:f:a bc", "brc20:f:\\u{1b}[2j"]));
    expect(names.filter((name) => /\p{C}/u.test(name) || !/^(sats$|(runes|brc20|ordx):f:)/.test(name))).toEqual([]);
  });

  it("fail no read in a form that no indexer is known to send", async () => {
    const world = await worldWithChannel();
    const rows = [
      null,
      7,
      { Name: "x" },
      { Name: { Protocol: "brc20", Type: "f", Ticker: "z".repeat(9_999) }, Amount: "-1e999" },
    ];
    const odd = (layer: "l1" | "l2") =>
      tampered(world.services[layer], (reply, path) =>
        path.includes("/summary/")
          ? { code: 0, data: [...((reply as { data: unknown[] | null }).data ?? []), ...rows] }
          : reply,
      );
    world.engine = await world.start({ services: { ...world.services, l1: odd("l1"), l2: odd("l2") } });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
  });

  it("do not swell what an operation saves, however many they are", async () => {
    const world = await worldWithChannel();
    await litter(world, [world.devnet.address], { tokens: 500 });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    expect(JSON.stringify(await exportRecording(world.store)).length).toBeLessThan(150_000);
  });
});

describe("what strangers send to the channel's address", () => {
  it("raises no alarm after a close, and is not worth a new channel", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.close");
    await litter(world, [world.devnet.channelAddress], { tokens: true, dust: 60 });
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "NO_CHANNEL", alarm: false });
    expect((await world.engine.prepare("stp.recover")).policy.refusals).toMatchObject([
      { rule: "NOTHING_TO_RECOVER", message: expect.stringContaining("stp.expand_all") },
    ]);
  });

  it.each([3, 60])("is not taken in by stp.enter when it is %i dust outputs, and is still counted", async (dust) => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "junk", layer: "l1", address: world.devnet.channelAddress, dust });
    const { steps } = await expectConfirmed(world, "stp.enter", sats(5_000));
    expect(steps.map(({ action }) => action)).toEqual(["stp.splicing_in"]);
    expect(await located(world, "sats")).toMatchObject({ unmanaged: String(330 * dust) });
  });

  it("raises an alarm that names our output, where it keeps a small share from being taken in", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(60_000));
    await world.devnet.fault({ kind: "peer_broadcasts" });
    await world.devnet.mine(1);
    await world.devnet.fault({ kind: "junk", layer: "l1", address: world.devnet.channelAddress, dust: 60 });
    expect((await world.engine.prepare("stp.recover")).risks.join()).toContain("in the wallet itself");
    await expectConfirmed(world, "stp.recover");
    expect(await world.engine.watch({ once: true })).toMatchObject({
      alarm: true,
      problems: [{ message: expect.stringContaining("A close left our") }],
    });
  });

  it("does not keep stp.recover from what the Core Node's close left there", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: RUNE, amount: "5" });
    await world.devnet.fault({ kind: "peer_broadcasts" });
    await world.devnet.mine(1);
    await litter(world, [world.devnet.channelAddress], { tokens: true, dust: 300 });
    await expectConfirmed(world, "stp.recover");
    expect([await located(world, RUNE), await located(world, "brc20:f:a bc")]).toMatchObject([
      { channel: "5" },
      { channel: "0" },
    ]);
  });
});

describe.each(["btc_l1", "satoshinet"] as const)("a payee who holds 505 outputs of the amount on %s", (layer) => {
  async function paying() {
    const world = await worldWithHistory();
    const to = world.devnet.newAddress("shop");
    await world.devnet.fault({ kind: "junk", layer, address: to, dust: 505, sats: 1_000 });
    return { world, input: sats(1_000, { layer, to }) };
  }

  it.each([false, true])("is paid once, and the payment confirms, with the reply lost: %s", async (lost) => {
    const { world, input } = await paying();
    if (lost) await world.devnet.fault({ kind: "reply_lost" });
    await expectConfirmed(world, "wallet.send_assets", input);
    expect(await world.requests("wallet.send_assets")).toEqual({ received: 1, applied: 1 });
  });

  it("does not keep a person from naming the true transaction", async () => {
    const { world, input } = await paying();
    await world.devnet.fault({ kind: "reply_lost" });
    const { operationId } = await world.runUntil(
      "wallet.send_assets",
      input,
      ({ steps }) => steps[0]?.state === "reconciling",
    );
    await world.devnet.advance(60_000);
    const twin = await world.stranger.call("wallet.send_assets", { ...input, asset: "::" });
    await world.devnet.advance(60_000);
    const stopped = await world.resume();
    const offered = [...(stopped.nextCheck ?? "").matchAll(/--applied (\w+)/g)].map(([, txid]) => txid!);
    const txid = offered.find((it) => !twin.layer_tx_ids?.[layer].includes(it))!;
    expect([stopped.outcome, offered.length]).toEqual(["needs_operator", 2]);
    expect(await world.engine.resolve(operationId, { decision: "applied", txid })).toMatchObject({
      outcome: "confirmed",
      txIds: [txid],
    });
  });
});

it.each(["contract", "pwa", "transcend"] as const)(
  "splices with dust in a %s wallet, whose own choice of coins would fail",
  async (dialect) => {
    const world = await (dialect === "contract" ? newWorld() : realWorld(dialect));
    await world.devnet.fault({ kind: "junk", layer: "l1", dust: 100 });
    for (const [asset, amount] of [
      ["sats", "20000"],
      [RUNE, "5"],
    ]) {
      await expectConfirmed(world, "stp.enter", { asset, amount });
      await expectConfirmed(world, "stp.exit", { asset, amount, to_l1_address: world.devnet.newAddress("payee") });
    }
  },
);

it("finds each step with its reply lost while 600 dust outputs arrive at every address", async () => {
  const world = await newWorld();
  const to = world.devnet.newAddress("payee");
  await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
  await world.devnet.fault({ kind: "reply_lost", count: 99 });
  await world.runUntil("stp.unlock", sats(30_000), ({ steps }) => steps[0]?.state === "reconciling");
  await litter(world, [...ownAddresses(world), to], { dust: 600, tokens: true });
  expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
  await expectConfirmed(world, "stp.exit", sats(20_000, { to_l1_address: to }));
  expect((await world.devnet.ledger()).requests.every(({ applied }) => applied)).toBe(true);
});

it.each(["summary", "asset", "utxos"])(
  "uses a channel whose addresses' %s lists are past the limit on a reply",
  async (list) => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: BRC20, amount: "7" });
    const flooded = (layer: "l1" | "l2") => (path: string, body?: unknown) =>
      path.startsWith(`/v3/address/${list}/`) && !path.endsWith("ordx:f:_")
        ? Promise.reject(new ReplyTooLarge())
        : world.services[layer](path, body);
    world.engine = await world.start({ services: { ...world.services, l1: flooded("l1"), l2: flooded("l2") } });
    await expectConfirmed(world, "stp.unlock", sats(5_000));
    const exit = sats(4_000, { to_l1_address: world.devnet.newAddress("payee") });
    const run = list === "asset" ? runApproved : expectConfirmed;
    expect(await run(world, "stp.exit", exit)).toMatchObject({ outcome: "confirmed" });
    await expectConfirmed(world, "stp.close");
  },
);
