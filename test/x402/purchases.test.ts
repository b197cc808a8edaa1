import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { ExactEvmScheme } from "@x402/evm";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { parseAbi } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { approvalText, memoryStore, replay, stringifyRecording } from "../../src/index.ts";
import { isAllowedAddress } from "../../src/packs/x402/http.ts";
import { payingFetch, PurchaseError } from "../../src/x402.ts";
import { newAddress } from "../evm/support.ts";
import { proxy } from "../solana/support.ts";
import { CENT, CHAINS, sharedShop } from "./support.ts";

const newBuyer = sharedShop();
const decoded = (header = "") => JSON.parse(Buffer.from(header, "base64").toString());

/** A server of our own on loopback, and the requests that it has had. */
async function listen(answer: http.RequestListener = (_request, response) => response.end("free")) {
  const requests: http.IncomingMessage[] = [];
  const server = http
    .createServer((request, response) => (requests.push(request), answer(request, response)))
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const { port } = server.address() as AddressInfo;
  return { port, requests, url: `http://127.0.0.1:${port}/` };
}

describe.each(CHAINS)("a purchase on %s", (chain) => {
  it.each([1, 2] as const)(
    "in version %i pays the price once and gives the resource, by GET and by POST",
    async (version) => {
      const { buy, shop, spent, engine, headers } = await newBuyer(chain);
      const url = shop.resource({ chain, version });
      const [got, posted] = [await buy({ url }), await buy({ url, method: "POST", body: '{"ask":"weather"}' })];
      expect(got).toMatchObject({
        outcome: "confirmed",
        moved: "all",
        txIds: [expect.any(String)],
        resource: { status: 200 },
      });
      expect([posted.resource?.untrustedBody, await spent()]).toEqual([expect.stringContaining("weather"), 2n * CENT]);
      const recording = await engine.export();
      const { signature, transaction } = decoded(headers()[0]).payload;
      expect([
        replay(recording).ok,
        stringifyRecording(recording).includes((signature ?? transaction).slice(-80)),
      ]).toEqual([true, false]);
    },
  );

  it("whose facilitator's reply is lost is charged once, and says that it was paid and not delivered", async () => {
    const { buy, shop, spent, headers } = await newBuyer(chain);
    await shop.fault({ kind: "facilitator_reply_lost" });
    const refusals = [{ rule: "PAID_NOT_DELIVERED" }];
    expect(await buy()).toMatchObject({
      outcome: "blocked",
      moved: "all",
      delivered: false,
      txIds: [expect.any(String)],
      refusals,
    });
    expect([await spent(), headers().length]).toEqual([CENT, 1]);
  });

  it.each([
    ["request_lost", "confirmed"],
    ["reply_lost", "blocked"],
  ] as const)("sends the same authorization again after a %s", async (kind, outcome) => {
    const { buy, shop, spent, headers } = await newBuyer(chain);
    const before = shop.payments.length;
    await shop.fault({ kind });
    expect([(await buy()).outcome, await spent(), headers().length, shop.payments.length - before]).toEqual([
      outcome,
      CENT,
      1,
      2,
    ]);
  });

  it("holds the budget while the seller could still use the authorization, and counts it when the seller does", async () => {
    const { buy, shop, prepare, headers, engine, spent } = await newBuyer(chain, { policy: { max_usd_per_day: 0.01 } });
    await shop.fault({ kind: "handler_fails" });
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(async () => expect((await engine.status(operationId)).nextCheck).toContain("HTTP 500"), 20_000);
    expect((await prepare()).policy.refusals).toMatchObject([{ rule: "max_usd_per_day" }]);
    await shop.settle(headers()[0]!);
    expect([(await engine.follow(operationId)).refusals[0]?.rule, await spent(), (await prepare()).policy.ok]).toEqual([
      "PAID_NOT_DELIVERED",
      CENT,
      false,
    ]);
  });

  it("is not paid on the seller's word, and frees the budget once it has expired", async () => {
    const { buy, shop, prepare, engine, expire, spent } = await newBuyer(chain, { policy: { max_usd_per_day: 0.01 } });
    await shop.fault({ kind: "false_success" });
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(
      async () => expect(await engine.status(operationId)).toMatchObject({ outcome: "pending", delivered: true }),
      20_000,
    );
    await expire();
    expect(await engine.follow(operationId)).toMatchObject({
      outcome: "failed",
      moved: "none",
      txIds: [],
      refusals: [{ rule: "NOT_PAID" }],
    });
    expect([await spent(), (await prepare()).policy.ok]).toEqual([0n, true]);
  });

  it("is not signed when the offer has changed since prepare", async () => {
    const { prepare, shop, engine, headers } = await newBuyer(chain);
    const { intent_id } = await prepare({ max_amount_base_units: 9n * CENT });
    await shop.fault({ kind: "offer", amount: `${2n * CENT}` });
    expect([(await engine.execute({ intent_id })).refusals[0]?.rule, headers()]).toEqual(["OFFER_CHANGED", []]);
    expect((await prepare()).policy.refusals).toMatchObject([{ rule: "PRICE_TOO_HIGH", observed: "20000" }]);
  });
});

describe("a purchase", () => {
  it("shows a person its whole request, and keeps that out of its recording", async () => {
    const { prepare, order, engine } = await newBuyer();
    const url = `${order().url}?pad=${"x-y,".repeat(90)}&deliver_to=elsewhere`;
    const intent = await prepare({ url, method: "POST", body: '{"ask":"private words"}' });
    expect(approvalText(intent)).toMatch(/deliver_to=elsewhere[^]*private words/);
    expect((await engine.execute({ intent_id: intent.intent_id })).outcome).toBe("confirmed");
    expect(stringifyRecording(await engine.export())).not.toMatch(/pad=|private words/);
  });

  it("on Solana is found though the node shows another memo, and is not lost among later transactions", async () => {
    const { solana } = newBuyer.shared;
    const url = await proxy(solana.url, (method, { result }) => {
      if (method !== "getSignaturesForAddress" || result.length === 0) return;
      result[0].memo = "[5] other";
      const dust = { signature: "1".repeat(64), slot: result[0].slot + 400, err: null, memo: null };
      if (restarted) result.unshift(...Array(200).fill(dust));
    });
    let restarted = false;
    const { buy, engine, start, spent } = await newBuyer("solana-devnet", { env: { SATO_RPC_URL_SOLANA_DEVNET: url } });
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(async () => expect(await engine.status(operationId)).toMatchObject({ delivered: true }), 20_000);
    await engine.close();
    await solana.mine(400);
    restarted = true;
    expect([(await (await start()).follow(operationId)).outcome, await spent()]).toEqual(["confirmed", CENT]);
  });

  it.each([
    ["has lost its history", { kind: "history_missing" }],
    ["answers from an index that has not reached it", { kind: "index_stalled" }],
  ] as const)("on Solana is not called unpaid by a node that %s", async (_, fault) => {
    const { solana } = newBuyer.shared;
    let hidden = true;
    const url = await proxy(solana.url, (method, reply) => {
      if (hidden && method === "getTransaction") reply.result = null;
    });
    const { buy, engine, start, spent } = await newBuyer("solana-devnet", { env: { SATO_RPC_URL_SOLANA_DEVNET: url } });
    await solana.mine(5);
    if (fault.kind === "index_stalled") await solana.fault(fault);
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(async () => expect(await spent()).toBe(CENT), 20_000);
    await engine.close();
    hidden = false;
    await solana.mine(390);
    if (fault.kind === "history_missing") await solana.fault(fault);
    const restarted = await start();
    expect(await restarted.follow(operationId)).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    await solana.heal();
    expect([(await restarted.follow(operationId)).outcome, await spent()]).toEqual(["confirmed", CENT]);
  });

  it("costs twice with the official client's plain retry, where the facilitator's reply is lost", async () => {
    const { shop, key, order, spent, buy } = await newBuyer();
    const official = wrapFetchWithPayment(
      fetch,
      new x402Client().register("eip155:8453", new ExactEvmScheme(privateKeyToAccount(key))),
    );
    // The official client dates its authorization by this machine, and the devnet's blocks come faster than seconds.
    await shop.fault({ kind: "offer", max_timeout_s: 1_000_000 });
    await shop.fault({ kind: "facilitator_reply_lost" });
    expect([(await official(order().url)).ok, (await official(order().url)).ok, await spent()]).toEqual([
      false,
      true,
      2n * CENT,
    ]);
    await shop.fault({ kind: "facilitator_reply_lost" });
    const [first, retry] = [await buy({ idempotency_key: "report" }), await buy({ idempotency_key: "report" })];
    expect([retry.operationId, await spent()]).toEqual([first.operationId, 3n * CENT]);
  });

  it("lasts five minutes however long the seller asks, and ends unpaid when its owner cancels it on chain", async () => {
    const { buy, shop, headers, engine, act, key } = await newBuyer();
    const { evm } = newBuyer.shared;
    await shop.fault({ kind: "offer", max_timeout_s: 86_400 });
    await shop.fault({ kind: "handler_fails" });
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(() => expect(headers()).toHaveLength(1), 20_000);
    const { from, nonce, validBefore } = decoded(headers()[0]).payload.authorization;
    expect(
      validBefore - Math.max(Date.now() / 1000, Number((await evm.client.getBlock()).timestamp)),
    ).toBeLessThanOrEqual(300);
    const signature = await privateKeyToAccount(key).signTypedData({
      domain: { name: "USD Coin", version: "2", chainId: 8453, verifyingContract: evm.tokens.USDC },
      types: {
        CancelAuthorization: [
          { name: "authorizer", type: "address" },
          { name: "nonce", type: "bytes32" },
        ],
      },
      primaryType: "CancelAuthorization",
      message: { authorizer: from, nonce },
    });
    await act({
      address: evm.tokens.USDC,
      abi: parseAbi(["function cancelAuthorization(address, bytes32, bytes)"]),
      args: [from, nonce, signature],
    });
    expect(await engine.follow(operationId)).toMatchObject({
      outcome: "failed",
      refusals: [{ message: expect.stringContaining("been cancelled") }],
    });
  });

  it("follows scan.payto_changed when a seller's payee differs from the last", async () => {
    const { buy, shop, prepare, start, order } = await newBuyer();
    await buy();
    await shop.fault({ kind: "offer", pay_to: newAddress() });
    const under = async (payto_changed: string) =>
      (await start({ policy: { scan: { payto_changed } } })).prepare("x402.prepare", order());
    expect(await prepare()).toMatchObject({
      policy: { ok: true },
      risks: [expect.stringContaining("was last paid at")],
    });
    expect([(await under("refuse")).policy.refusals[0]?.rule, (await under("off")).risks]).toEqual([
      "payto_changed",
      [],
    ]);
  });

  it("is held to the lists, takes only the asset that was asked for, and names what else the seller takes", async () => {
    const { prepare, shop } = await newBuyer("base", { policy: { allow_recipients: [], allow_chains: ["solana"] } });
    expect((await prepare()).policy.refusals.map(({ rule }) => rule)).toEqual([
      "chain_allowlist",
      "recipient_allowlist",
    ]);
    await expect(prepare({ url: shop.resource({ chain: "solana-devnet" }) })).rejects.toThrow(
      "It takes solana-devnet:USDC",
    );
    const { WETH } = newBuyer.shared.evm.tokens;
    await shop.fault({ kind: "offer", asset: WETH });
    await expect(prepare()).rejects.toThrow("It takes base:WETH");
    expect((await prepare({ asset: "WETH" })).policy.refusals.map(({ rule }) => rule)).toContain("OFFER_INVALID");
    await shop.fault({ kind: "offer", scheme: "upto" });
    await expect(prepare()).rejects.toThrow("takes no exact payment");
  });
});

describe("a model's URL", () => {
  it.each([
    "10.0.0.1",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.0.1",
    "100.64.0.1",
    "0.0.0.0",
    "224.0.0.1",
    "::",
    "fd00::1",
    "fe80::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
    "2002:a00:1::",
    "::7f00:1",
    "168.63.129.16",
  ])("may never lead to %s", (address) => expect(isAllowedAddress(address, "https:", true)).toBe(false));

  it("may lead to a public address only over https, and to loopback only on a devnet", () => {
    const cases = [
      ["8.8.8.8", "https:", false],
      ["2606:4700::1", "https:", false],
      ["8.8.8.8", "http:", true],
      ["::ffff:127.0.0.1", "https:", false],
      ["::1", "http:", true],
    ] as const;
    expect(cases.map(([address, protocol, loopback]) => isAllowedAddress(address, protocol, loopback))).toEqual([
      true,
      true,
      false,
      false,
      true,
    ]);
  });

  it("is checked on what its name resolves to, and that is the address connected to", async () => {
    const [{ port, requests }, resolve] = [await listen(), vi.fn(async () => ["127.0.0.1"])];
    const { engine, start, order } = await newBuyer("base", { x402: { resolve } });
    await expect(engine.prepare("x402.prepare", order({ url: `http://shop.invalid:${port}/` }))).rejects.toThrow(
      "asks for no payment",
    );
    expect([requests[0]?.headers.host, resolve.mock.calls.length]).toEqual([`shop.invalid:${port}`, 1]);
    const real = await start({ policy: { network: "testnet" }, store: memoryStore() });
    for (const origin of [
      "https://shop.invalid",
      "http://127.0.0.1",
      "https://127.0.0.1",
      "https://2130706433",
      "https://[::ffff:7f00:1]",
    ])
      await expect(real.prepare("x402.prepare", order({ url: `${origin}:${port}/` }))).rejects.toMatchObject({
        refusals: [{ rule: "URL_NOT_ALLOWED" }],
      });
    expect(requests).toHaveLength(1);
  });

  it("may not lead to loopback where the policy is the default and no RPC is a devnet's", async () => {
    const [{ url, requests }, { start }, { solana }] = [
      await listen(),
      await newBuyer("solana-devnet"),
      newBuyer.shared,
    ];
    await solana.fault({ kind: "genesis", cluster: "mainnet" });
    const engine = await start({ env: { SATO_RPC_URL_SOLANA: solana.url, SATO_RPC_URL_SOLANA_DEVNET: undefined } });
    await expect(payingFetch(engine)(url)).rejects.toMatchObject({ refusals: [{ rule: "URL_NOT_ALLOWED" }] });
    expect(requests).toEqual([]);
  });

  it("is never followed across a redirect, with a payment or without", async () => {
    const [{ url, requests }, { buy, prepare, shop, engine, expire, spent }] = [await listen(), await newBuyer()];
    await shop.fault({ kind: "redirect", to: url, when: "paid" });
    const { operationId } = await buy({}, { timeout: 0 });
    await vi.waitFor(async () => expect((await engine.status(operationId)).resource?.status).toBe(307), 20_000);
    await shop.fault({ kind: "redirect", to: url, when: "unpaid" });
    await expect(prepare()).rejects.toThrow("never follows");
    await expire();
    expect([(await engine.follow(operationId)).outcome, await spent(), requests]).toEqual(["failed", 0n, []]);
  });

  it("gets a bounded time, even from a server that drips, and a bounded size", async () => {
    const drip = await listen((_request, response) => {
      const timer = setInterval(() => response.write("x"), 20);
      response.on("close", () => clearInterval(timer));
    });
    const { buy, shop, start, order } = await newBuyer();
    await expect(
      (await start({ x402: { timeoutMs: 200 } })).prepare("x402.prepare", order({ url: drip.url })),
    ).rejects.toThrow("did not answer (timeout)");
    await shop.fault({ kind: "huge", bytes: 3_000_000 });
    const { resource } = await buy();
    expect([resource?.truncated, resource?.untrustedBody.length]).toEqual([true, 1_048_576]);
  });

  it.each<[object, string]>([
    [{ url: "file:///etc/hosts" }, "must be a URL"],
    [{ url: "https://ann:secret@shop.invalid/" }, "must not hold a login"],
    [{ headers: { Authorization: "Bearer x" } }, "may hold a secret"],
    [{ headers: { Host: "other" } }, "is set by the engine"],
    [{ headers: { accept: "a\r\nb: c" } }, "one line"],
    [{ url: "https://shop.invalid/?api_key=x" }, "may hold a secret"],
    [{ method: "POST", body: '{"user": {"password" : "x"}}' }, "may hold a secret"],
    [{ body: "{}" }, "needs the method POST"],
  ])("with %j is refused before any request", async (change, words) => {
    const resolve = vi.fn(async () => []);
    await expect((await newBuyer("base", { x402: { resolve } })).prepare(change)).rejects.toThrow(words);
    expect(resolve).not.toHaveBeenCalled();
  });
});

describe("payingFetch", () => {
  it("gives what was delivered, with the seller's headers, while the chain cannot be read", async () => {
    const { engine, order } = await newBuyer("solana-devnet");
    await newBuyer.shared.solana.fault({ kind: "method_missing", method: "getEpochInfo" });
    const { status, headers } = await payingFetch(engine)(order().url);
    expect([status, decoded(headers.get("payment-response")!).success]).toEqual([200, true]);
  });

  it("ends a request that its caller aborts", async () => {
    const stop = new AbortController();
    const [{ url }, { engine }] = [await listen(() => stop.abort()), await newBuyer()];
    await expect(payingFetch(engine)(url, { signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
  });

  it("passes a free reply through, pays for a priced one, and pays once for one Idempotency-Key", async () => {
    const [{ url }, { engine, order, spent }] = [await listen(), await newBuyer()];
    const paying = payingFetch(engine);
    const ask = async () =>
      (await paying(order().url, { method: "POST", body: '"hello"', headers: { "Idempotency-Key": "one" } })).json();
    expect([await (await paying(url)).text(), await spent()]).toEqual(["free", 0n]);
    const first = await ask();
    expect([JSON.stringify(first), await ask(), await spent()]).toEqual([
      expect.stringContaining("hello"),
      first,
      CENT,
    ]);
  });

  it("is under the policy and a person's approval, and throws what it paid for and did not get", async () => {
    const { engine, order, spent, shop } = await newBuyer("base", {
      policy: { human_approval: true, max_usd_per_day: 0.01 },
    });
    const { url } = order();
    await expect(payingFetch(engine)(url)).rejects.toMatchObject({ code: "approval_required" });
    await expect(payingFetch(engine, { approve: () => false })(url)).rejects.toMatchObject({ code: "approval_denied" });
    await shop.fault({ kind: "facilitator_reply_lost" });
    const error = await payingFetch(engine, { approve: () => true })(url).catch((thrown) => thrown);
    expect([error instanceof PurchaseError, error.report.moved, await spent()]).toEqual([true, "all", CENT]);
    await expect(payingFetch(engine)(url)).rejects.toMatchObject({ refusals: [{ rule: "max_usd_per_day" }] });
  });
});
