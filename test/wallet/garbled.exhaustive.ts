import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Fault } from "../../src/testing/stp/devnet/index.ts";
import { parseReply } from "../../src/common/http.ts";
import type { Services } from "../../src/index.ts";
import { resultOf } from "../../src/packs/stp/wallet/results.ts";
import { expectConfirmed, newWorld, sats, type World } from "../support/world.ts";
import { SEED } from "../support/seed.ts";
import { pythonLike, tampered, type Tamper } from "./real.ts";

const deep = (open: string, close: string) => `${open.repeat(20_000)}0${close.repeat(20_000)}`;
const JUNK = [
  "null",
  "true",
  "-1",
  "1e308",
  '""',
  '"ok"',
  "[]",
  "{}",
  "[null]",
  '{"__proto__":{"ok":true}}',
  JSON.stringify("f".repeat(100_000)),
  deep("[", "]"),
  deep('{"a":', "}"),
];
const MARK = "☃";

/** A reply with one value dropped or replaced, or cut short, as a transport would hand it on. */
const garbling = fc.record({
  how: fc.constantFrom("drop", "junk", "junk", "cut", "whole"),
  where: fc.nat(),
  junk: fc.constantFrom(...JUNK),
});
type Garbling = typeof garbling extends fc.Arbitrary<infer T> ? T : never;

function garble(reply: unknown, { how, where, junk }: Garbling): unknown {
  const text = JSON.stringify(reply);
  if (how === "cut") return parseReply(text.slice(0, where % text.length));
  if (how === "whole") return parseReply(junk);
  let count = 0;
  JSON.stringify(reply, (_key, value) => (count++, value));
  let index = 0;
  const edited = JSON.stringify(reply, (_key, value) =>
    index++ === 1 + (where % (count - 1)) ? (how === "drop" ? undefined : MARK) : value,
  );
  return parseReply(edited.replace(`"${MARK}"`, () => junk));
}

describe.each(["contract", "pwa", "transcend", "python"] as const)("garbled replies in the %s dialect", (name) => {
  const options = {
    dialect: name === "python" ? "transcend" : name,
    chain: "testnet",
    policy: { waive: ["state_backup", "peer_state"] },
  } as const;

  /** An engine whose `service` answers through `tamper.now`. */
  async function rigged(service: "wallet" | "l1" | "l2", from?: World) {
    const world = await newWorld({
      ...options,
      policy: { waive: [...options.policy.waive] },
      from: await from?.devnet.snapshot(),
    });
    const tamper: { now: Tamper } = { now: (reply) => reply };
    const plain: Services =
      name === "python"
        ? { ...world.services, wallet: pythonLike(world.services.wallet), transcend: false }
        : world.services;
    world.engine = await world.start({
      services: { ...plain, [service]: tampered(plain[service], (...args) => tamper.now(...args)) },
    });
    if (!from) await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    return { world, tamper };
  }

  it.each<Fault>([{ kind: "coverage_lost" }, { kind: "wallet_rollback" }, { kind: "peer_broadcasts" }])(
    "never pass the gate after $kind",
    async (fault) => {
      for (const service of ["wallet", "l1"] as const) {
        const { world, tamper } = await rigged(service);
        await expectConfirmed(world, "stp.unlock", sats(1_000));
        await world.devnet.fault(fault);
        const property = fc.asyncProperty(garbling, fc.nat(5), async (how, nth) => {
          let calls = 0;
          tamper.now = (reply) => (calls++ === nth ? garble(reply, how) : reply);
          expect((await world.engine.prepare("stp.unlock", sats(1_000))).policy.ok).toBe(false);
        });
        await fc.assert(property, { seed: SEED + 3, numRuns: 25 });
      }
    },
  );

  it("never pass the gate when one source says nothing of use", async () => {
    for (const service of ["wallet", "l1", "l2"] as const) {
      const { world, tamper } = await rigged(service);
      for (const junk of JUNK) {
        tamper.now = () => parseReply(junk);
        expect((await world.engine.prepare("stp.unlock", sats(1_000))).policy.ok).toBe(false);
      }
    }
  });

  it("never make a request that was carried out fail, or one that was not succeed", async () => {
    const { world: template } = await rigged("wallet");
    const property = fc.asyncProperty(garbling, fc.boolean(), async (how, applied) => {
      const { world, tamper } = await rigged("wallet", template);
      if (!applied) await world.devnet.fault({ kind: "empty_ok", count: 9 });
      tamper.now = (reply, path, body) =>
        /unlock/.test(path + JSON.stringify(body ?? "")) ? garble(reply, how) : reply;
      const { outcome } = await world.run("stp.unlock", sats(1_000));
      expect(outcome).not.toBe(applied ? "failed" : "confirmed");
      expect((await world.requests("stp.unlock")).applied).toBe(Number(applied));
    });
    await fc.assert(property, { seed: SEED + 3, numRuns: 8 });
  });
});

describe("the reply to a send", () => {
  it("stays unknown however a timeout's report is garbled", () => {
    const reports = ["WASM_ERROR", "TRANSCEND_RPC_UNAVAILABLE", "CORE_NODE_UNAVAILABLE"].map((code) => ({
      ok: false,
      error: { code, message: "peer is offline: i/o timeout" },
      message: "EOF",
    }));
    const property = fc.property(fc.constantFrom(...reports), garbling, (report, how) => {
      // The transport refuses what is cut short or nested too deep, and so gives no reply to read.
      fc.pre(how.how !== "cut" && !JUNK.slice(-2).includes(how.junk));
      expect(resultOf(garble(report, how), 0, 1, (date) => date).result).not.toBe("rejected");
    });
    fc.assert(property, { seed: SEED + 3, numRuns: 500 });
  });

  it("is refused unread when it is over the limit", () => {
    expect(() => parseReply(" ".repeat(17 * 1024 * 1024))).toThrow(/16 MiB/);
  });
});
