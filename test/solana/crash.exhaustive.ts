import { fromBase58 } from "@exodus/bytes/base58.js";
import { describe, expect, it } from "vitest";
import { replay } from "../../src/index.ts";
import { atEveryPoint, mortal } from "../support/mortal.ts";
import { chain, newAddress, paid, sharedDevnet, SOL, usdc } from "./support.ts";

const newWorld = sharedDevnet();
/** By account: what its process does as a broadcast of its own passes the node. */
const hooks = new Map<string, (when: string) => void>();

const cases = [
  ["a transfer of SOL", "solana.transfer", (to: string) => ({ chain, to, amount: SOL }), { sol: SOL, usdc: 0n }],
  [
    "a transfer of a token",
    "solana.transfer",
    (to: string) => ({ chain, to, mint: "USDC", amount: usdc(5) }),
    { sol: 0n, usdc: usdc(5) },
  ],
  [
    "a swap",
    "solana.swap.prepare",
    () => ({ chain, input_mint: "SOL", output_mint: "USDC", amount: SOL }),
    { sol: SOL, usdc: null },
  ],
] as const;

describe("a process that dies at each write and around each broadcast", () => {
  it.each(cases)("leaves %s applied exactly once", { timeout: 900_000 }, async (_, action, inputFor, sent) => {
    const deaths = await atEveryPoint(async (fatal, store) => {
      const { engine, devnet, account, start, balance, tokens } = await newWorld({ store, resume: false });
      const { intent_id } = await engine.prepare(action as string, inputFor(await newAddress()));

      const first = mortal(store, fatal);
      hooks.set(account, first.onBroadcast);
      devnet.onBroadcast = (wire, when) => {
        for (const [address, hook] of hooks)
          if (Buffer.from(wire, "base64").includes(Buffer.from(fromBase58(address)))) hook(when);
      };
      const doomed = await start({ store: first.store }).catch(() => undefined);
      await doomed?.execute({ intent_id }).catch((error) => expect(first.isDead(), error.message).toBe(true));
      await doomed?.close();
      hooks.delete(account);

      const [report, label] = [await engine.execute({ intent_id }), `point ${fatal}, ${first.points.at(-1)}`];
      const bought = BigInt((report as { received?: { baseUnits: string } }).received?.baseUnits ?? 0);
      expect([report.outcome, await balance(), await balance(tokens.USDC)], label).toEqual([
        "confirmed",
        10n * SOL - sent.sol - paid(report),
        usdc(10_000) - (sent.usdc ?? -bought),
      ]);
      expect([(await engine.verifyReceipts()).count, replay(await engine.export()).ok], label).toEqual([2, true]);
      await engine.close();
      return first.isDead() ? first.points.at(-1) : undefined;
    });
    expect([deaths.length > 15, new Set(deaths).size]).toEqual([true, 4]);
    console.info(`${action}: ${deaths.length} deaths`);
  });
});
