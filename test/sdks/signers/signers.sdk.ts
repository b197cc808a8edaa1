import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as ows from "@open-wallet-standard/core";
import type { Hex } from "viem";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { evm } from "../../../src/evm.ts";
import { createEngine } from "../../../src/index.ts";
import { cdpSigner, owsSigner, type EvmSigner } from "../../../src/signers.ts";
import { createEvmDevnet, type EvmDevnet } from "../../../src/testing/evm/devnet/index.ts";
import { createShop, type Shop } from "../../../src/testing/x402/devnet/index.ts";
import { x402 } from "../../../src/x402.ts";
import { safeOf } from "../../evm/safe-support.ts";
import { newAddress, newWorld, usdc, type World } from "../../evm/support.ts";
import { ACTIVITY, HOSTED, turnkey } from "./providers.ts";
import { textsUnder } from "../../support/stored-files.ts";

let devnet: EvmDevnet;
let shop: Shop;
beforeAll(async () => {
  devnet = await createEvmDevnet({ account: newAddress(), blockMs: null });
  shop = await createShop({ evm: devnet });
});
afterAll(() => shop.close().finally(() => devnet.close()));

function newDirectory() {
  const dir = fs.mkdtempSync(join(tmpdir(), "stp-"));
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** An engine that signs for the world's account through `signer`, and each thing that can be asked of that. */
async function through(world: World, signer: EvmSigner) {
  const [dir, pack] = [newDirectory(), evm({ signer })];
  const engine = await createEngine({
    packs: [pack, x402()],
    dir,
    env: devnet.env,
    policy: { schema: "stp.policy/v1" },
  });
  onTestFinished(() => engine.close());
  const run = (action: string, input: object) => world.run(action, input, engine as never);
  const [safe, payments] = [await safeOf(world), shop.payments.length];
  const purchase = () => ({ url: shop.resource({ chain: "base" }), max_amount_base_units: 10_000n });
  return {
    ...{ engine, run, safe, purchase },
    probe: async () => (await pack.diagnose!((await engine.core.contextOf(pack)) as never)).at(-1),
    stored: () => textsUnder(dir).join(),
    async signsEverything() {
      const to = newAddress();
      expect(await run("evm.transfer", world.transfer(usdc(5), to))).toMatchObject({ outcome: "confirmed" });
      expect(await run("x402.prepare", purchase())).toMatchObject({ outcome: "confirmed", delivered: true });
      await run("safe.propose", safe.payment(usdc(100), to));
      await safe.executeListed();
      expect(await world.balance(world.tokens.USDC, to)).toBe(usdc(105));
      expect(await world.balance(world.tokens.USDC)).toBe(usdc(10_000 - 5.01));
    },
    async signsNothing(because: RegExp) {
      const broadcasts = devnet.broadcasts.length;
      const reports = [
        await run("evm.transfer", world.transfer()),
        await run("x402.prepare", purchase()),
        await run("safe.propose", safe.payment()),
      ];
      const refusals = [{ rule: "NOT_SIGNED", message: expect.stringMatching(because) }];
      for (const report of reports) expect(report).toMatchObject({ outcome: "failed", moved: "none", refusals });
      expect([devnet.broadcasts.length, shop.payments.length]).toEqual([broadcasts, payments]);
      expect(await devnet.safeProposals(safe.address)).toEqual([]);
      return reports;
    },
  };
}

describe.each(Object.entries(HOSTED))("%s's SDK", (title, connect) => {
  async function connected() {
    const world = await newWorld(devnet);
    const { service, signer } = await connect(world.key);
    return { world, service, signer, ...(await through(world, signer())) };
  }

  it("signs the doctor's test, a transfer of USDC, an x402 payment and a Safe's proposal, and sends none itself", async () => {
    const { service, probe, signsEverything } = await connected();
    expect(await probe()).toMatchObject({ id: "signer", status: "verified" });
    await signsEverything();
    expect(service.paths.join()).not.toContain("send");
  });

  it("has what it returns dropped when that is not what was asked", async () => {
    const { service, probe, signsNothing } = await connected();
    service.mode = "tampers";
    await signsNothing(/than it was given, so that was dropped/);
    expect(await probe()).toMatchObject({ status: "failed" });
  });

  it("says that its policy refused, and leaves the nonce free", async () => {
    const { world, service, probe, run, signsNothing } = await connected();
    service.mode = "denies";
    await signsNothing(new RegExp(`${title}'s policy refused it`));
    expect(await probe()).toMatchObject({ status: "missing" });
    service.mode = "signs";
    expect(await run("evm.transfer", world.transfer())).toMatchObject({ outcome: "confirmed" });
    expect(world.sent().map(({ nonce }) => nonce)).toEqual([0]);
  });

  it("shows and stores no credential that its service quotes, and says when that is down", async () => {
    const { service, probe, signsNothing, stored } = await connected();
    service.mode = "echoes";
    const shown = JSON.stringify([await signsNothing(/check its credentials/), await probe()]) + stored();
    expect(service.quoted.length).toBeGreaterThan(1);
    for (const credential of service.quoted) expect(shown).not.toContain(credential.slice(0, 40));
    service.stop();
    expect(await probe()).toMatchObject({ status: "failed", message: expect.stringContaining("could not be reached") });
  });

  it("is not asked to sign on a fork unless its key is called a throwaway", async () => {
    const { world, signer } = await connected();
    const { engine, probe } = await through(world, signer(false));
    expect(await world.refusals("evm.transfer", world.transfer(), engine as never)).toEqual(["SIGNER_NETWORK"]);
    expect(await probe()).toMatchObject({ id: "base", status: "failed" });
  });
});

it("names the activity for which Turnkey wants more approvers", async () => {
  const world = await newWorld(devnet);
  const { signer } = await turnkey(world.key, "ACTIVITY_STATUS_CONSENSUS_NEEDED");
  await (await through(world, signer())).signsNothing(new RegExp(`${ACTIVITY} is ACTIVITY_STATUS_CONSENSUS_NEEDED`));
});

describe("OWS", () => {
  const PASSPHRASE = "the owner's words";
  function vaultWith(key: Hex) {
    const vaultPath = newDirectory();
    const { id } = ows.importWalletPrivateKey("agent", key.slice(2), PASSPHRASE, vaultPath);
    return {
      vaultPath,
      signer: (passphrase: string) => owsSigner({ ows, wallet: "agent", passphrase, vaultPath, fork: true }),
      keyFor(chain: string) {
        const rules = [{ type: "allowed_chains", chain_ids: [chain] }];
        const policy = { id: "p", name: "p", version: 1, created_at: "2026-01-01T00:00:00Z", rules, action: "deny" };
        ows.createPolicy(JSON.stringify(policy), vaultPath);
        return ows.createApiKey("agent", [id], ["p"], PASSPHRASE, undefined, vaultPath);
      },
    };
  }

  it("signs a transfer of USDC, an x402 payment and a Safe's proposal with the owner's passphrase", async () => {
    const world = await newWorld(devnet);
    await (await through(world, vaultWith(world.key).signer(PASSPHRASE))).signsEverything();
  });

  it("moves USDC with an API token on a chain that its policy allows, until the key is revoked", async () => {
    const world = await newWorld(devnet);
    const [vault, to] = [vaultWith(world.key), newAddress()];
    const { id, token } = vault.keyFor("eip155:8453");
    const { run, probe, purchase, stored } = await through(world, vault.signer(token));
    expect(await probe()).toMatchObject({ status: "verified" });
    expect(await run("evm.transfer", world.transfer(usdc(5), to))).toMatchObject({ outcome: "confirmed" });
    expect((await run("x402.prepare", purchase())).refusals[0]?.message).toMatch(/via API key is not yet supported/);
    ows.revokeApiKey(id, vault.vaultPath);
    expect((await run("evm.transfer", world.transfer(usdc(5), to))).refusals[0]?.message).toMatch(/check its token/);
    expect(await world.balance(world.tokens.USDC, to)).toBe(usdc(5));
    expect(stored()).not.toContain(token);
  });

  it("is refused by its policy on the transaction's own chain", async () => {
    const world = await newWorld(devnet);
    const vault = vaultWith(world.key);
    const { run } = await through(world, vault.signer(vault.keyFor("eip155:1").token));
    const message = expect.stringContaining("OWS's policy refused it: chain eip155:8453 not in allowlist");
    const report = await run("evm.transfer", world.transfer());
    expect(report).toMatchObject({ outcome: "failed", moved: "none", refusals: [{ message }] });
    expect(world.sent()).toEqual([]);
  });

  it("takes Sato Kit's options, with an account that gives OWS typed data as plain JSON", async () => {
    const world = await newWorld(devnet);
    const { signer, vaultPath } = vaultWith(world.key);
    const wallet = {
      ...signer(PASSPHRASE),
      signTypedData: async (data: object): Promise<Hex> =>
        `0x${ows.signTypedData("agent", "eip155:8453", JSON.stringify(data), PASSPHRASE, undefined, vaultPath).signature}`,
    };
    const adapted = owsSigner({ wallet, rpc: () => undefined, nativePolicy: { rules: [] }, fork: true });
    expect(adapted).toMatchObject({ kind: "ows", nativePolicy: { format: "ows", document: { rules: [] } } });
    await (await through(world, adapted)).signsEverything();
  });
});

it("says what is wrong with a signer's options", () => {
  expect(() => cdpSigner({ account: { address: newAddress() } } as never)).toThrow(
    /account: must be the SDK's account/,
  );
  expect(() => owsSigner({ wallet: "agent" } as never)).toThrow(/ows: must be @open-wallet-standard\/core/);
  expect(() => owsSigner({ ows, wallet: "absent", vaultPath: newDirectory() })).toThrow(/Check wallet and vaultPath/);
});
