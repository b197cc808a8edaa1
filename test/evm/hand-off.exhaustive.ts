import type { Hex } from "viem";
import { describe, expect, it } from "vitest";
import { followHashes, handToWallet } from "../../src/evm.ts";
import { proposeIntent } from "../../src/sato-os.ts";
import { mortal } from "../support/mortal.ts";
import { volatileStore } from "../support/volatile-store.ts";
import { finalize, NO_SIGNER, payment, send } from "./hand-off-support.ts";
import { satoOs } from "./sato-os-support.ts";
import { sharedDevnet, usdc } from "./support.ts";

const newWorld = sharedDevnet();

describe("a hand-off", () => {
  it("gives its calls at most once, and can be finished, wherever its process dies", async () => {
    const world = await newWorld(NO_SIGNER);
    for (let fatal = 0, died = true; died; fatal += 1) {
      const [store, input] = [volatileStore(), payment(world)];
      const survivor = await world.start({ store, resume: false });
      const { intent_id } = await survivor.prepare("evm.transfer", input);
      const dying = mortal(store, fatal);
      const hashes: Hex[] = [];
      async function carryOut(engine: typeof survivor, again: boolean) {
        const { request, report } = await handToWallet(engine, intent_id, { fork: true, again });
        if (request) hashes.push(await send(world, request.calls[0]!));
        await finalize(world);
        return hashes.length > 0 ? followHashes(engine, report.operationId, hashes) : report;
      }
      await world
        .start({ store: dying.store })
        .then((engine) => carryOut(engine, false).finally(() => engine.close()))
        .catch((error: unknown) => expect(dying.isDead(), String(error)).toBe(true));
      died = dying.isDead();
      let report = await carryOut(survivor, false);
      if (hashes.length === 0) {
        expect(report).toMatchObject({ outcome: "pending", moved: "unknown" });
        report = await carryOut(survivor, true);
      }
      expect(report.outcome, dying.points.join()).toBe("confirmed");
      expect(await world.balance(world.tokens.USDC, input.to)).toBe(usdc(5));
      expect(await survivor.verifyReceipts()).toMatchObject({ ok: true, count: 3 });
      if (!died) expect(fatal).toBeGreaterThan(10);
    }
  });

  it("makes no second proposal, wherever its process dies", async () => {
    const [world, os] = [await newWorld(NO_SIGNER), await satoOs()];
    const endings = new Set<string>();
    for (let fatal = 0, died = true; died; fatal += 1) {
      const store = volatileStore();
      const survivor = await world.start({ store, resume: false });
      const [intent, dying] = [await survivor.prepare("evm.transfer", payment(world)), mortal(store, fatal)];
      const propose = (engine: typeof survivor) => proposeIntent(intent, { engine, dir: os.dir, fork: true });
      os.filed.length = 0;
      await world
        .start({ store: dying.store })
        .then((engine) => propose(engine).finally(() => engine.close()))
        .catch((error: unknown) => expect(dying.isDead(), String(error)).toBe(true));
      died = dying.isDead();
      await survivor.resume();
      await propose(survivor).catch((error: Error) => expect(error.message).toContain("not sent twice"));
      const [{ outcome, moved }] = (await survivor.list()) as [Awaited<ReturnType<typeof survivor.status>>];
      endings.add(`${os.filed.length} ${outcome} ${moved}`);
    }
    expect([...endings].sort()).toEqual(["0 needs_operator unknown", "1 needs_operator unknown", "1 pending unknown"]);
  });
});
