import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { lowdbStore, type PolicyInput } from "../../src/index.ts";
import { digestOf } from "../../src/common/digest.ts";
import { intentIdFor } from "../../src/core/intents.ts";
import { EMPTY, lineAfter } from "../../src/core/receipts.ts";
import { newFolder } from "../support/command.ts";
import { crashing } from "../support/crash.ts";
import { HOUR, newWorld, sats } from "../support/world.ts";

const CAP = { max_per_day: { sats: "10000" } };

/** A wallet with a daily cap of 10,000 sats, and its state on disk. */
async function onDisk(policy: Partial<PolicyInput> = CAP) {
  const world = await newWorld({ policy, l1BlockMs: 5_000 });
  const dir = join(newFolder().cwd, "state");
  const file = join(dir, "receipts.jsonl");
  const input = sats(9_000, { layer: "btc_l1", to: world.devnet.newAddress("shop") });
  const restart = async (more = {}) => {
    await world.engine.close();
    world.engine = await world.start({ store: lowdbStore(dir), ...more });
  };
  await restart();
  return {
    ...world,
    world,
    dir,
    file,
    restart,
    prepare: async () => ({ intent_id: (await world.engine.prepare("wallet.send_assets", input)).intent_id }),
    refusals: () => world.refusals("wallet.send_assets", input),
    statuses: () =>
      fs
        .readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).status),
    sent: async () => (await world.requests("wallet.send_assets")).applied,
  };
}

describe("Sato Kit's faults", () => {
  it("1: an exit after the broadcast loses neither the receipt nor the spend", async () => {
    const it = await onDisk();
    const intent = await it.prepare();
    await it.restart(crashing(lowdbStore(it.dir), it.services, "after wallet.send_assets"));
    await expect(it.world.engine.execute(intent)).rejects.toThrow();
    await it.restart();
    expect(await it.refusals()).toContain("max_per_day");
    expect((await it.world.engine.execute(intent)).outcome).toBe("confirmed");
    expect([await it.sent(), it.statuses()]).toEqual([1, ["prepared", "refused", "executed"]]);
  });

  it("2: an error after sending is not a failure", async () => {
    const it = await onDisk();
    await it.devnet.fault({ kind: "error_reply", message: "signer threw", applied: true });
    expect((await it.world.engine.execute(await it.prepare())).outcome).toBe("confirmed");
    expect(await it.refusals()).toEqual(["max_per_day"]);
  });

  it("3: of five 9,000-sat intents prepared ahead, one is sent", async () => {
    const it = await onDisk();
    const outcomes = [];
    for (const intent of await Promise.all([1, 2, 3, 4, 5].map(it.prepare))) {
      outcomes.push(
        await it.world.engine.execute(intent).then(
          ({ outcome }) => outcome,
          (error) => error.refusals[0].rule,
        ),
      );
    }
    expect([outcomes, await it.sent()]).toEqual([["confirmed", ...Array(4).fill("max_per_day")], 1]);
  });

  it.each<[string, (lines: string[]) => string[] | null, number]>([
    ["an edit", ([first, ...rest]) => [first!.replace("9,000", "1,000"), ...rest], 0],
    ["an edit to the last line", ([first, last]) => [first!, last!.replace("executed", "failed")], 1],
    ["a reordering", (lines) => lines.toReversed(), 0],
    ["a cut tail", (lines) => lines.slice(0, -1), 1],
    ["a deleted file", () => null, 0],
  ])("4: %s is caught, and does not reset the spend", async (_what, tamper, broken_at) => {
    const it = await onDisk();
    await it.world.engine.execute(await it.prepare());
    expect(await it.world.engine.verifyReceipts()).toMatchObject({ ok: true, count: 2 });
    await it.restart();
    const lines = tamper(fs.readFileSync(it.file, "utf8").trim().split("\n"));
    if (lines) fs.writeFileSync(it.file, `${lines.join("\n")}\n`);
    else fs.rmSync(it.file);
    await it.restart();
    expect(await it.world.engine.verifyReceipts()).toMatchObject({ ok: false, broken_at });
    expect(await it.refusals()).toEqual(["max_per_day"]);
  });

  it("5: a torn last line costs no later send its receipt", async () => {
    const it = await onDisk();
    const intent = await it.prepare();
    await it.restart();
    fs.truncateSync(it.file, 100);
    expect((await it.world.engine.execute(intent)).outcome).toBe("confirmed");
    expect(JSON.parse(fs.readFileSync(it.file, "utf8").split("\n")[1]!).status).toBe("executed");
    expect((await it.world.engine.verifyReceipts()).ok).toBe(false);
  });

  it("6: two processes that write 20 receipts each keep one chain", async () => {
    const folder = newFolder();
    await folder.stp("read wallet.status");
    const script = `const engine = await (await import(${JSON.stringify(join(process.cwd(), "node_modules/.cache/stp-test/dist/index.js"))})).createEngine();
      for (let i = 0; i < 20; i++) await engine.prepare("stp.open", { amount_sats: "50000" });
      await engine.close();`;
    await Promise.all(
      [1, 2].map(() => folder.finish(folder.spawn(process.execPath, ["--input-type=module", "-e", script]))),
    );
    expect(await folder.json("receipts verify")).toMatchObject({ exit: 0, result: { count: 40 } });
    fs.rmSync(join(folder.cwd, ".stp/receipts.jsonl"));
    expect((await folder.json("receipts verify")).exit).toBe(1);
  });

  it("7: a refused, expired intent cannot be edited into one that executes", async () => {
    const it = await onDisk({ max_per_operation: { sats: "1" } });
    const intent = await it.prepare();
    await it.devnet.advance(HOUR);
    await it.restart({ policy: { schema: "stp.policy/v1" } });
    const path = join(it.dir, "history/intents", fs.readdirSync(join(it.dir, "history/intents"))[0]!);
    const record = JSON.parse(fs.readFileSync(path, "utf8"));
    fs.writeFileSync(
      path,
      JSON.stringify({ ...record, value: { ...record.value, refusals: [], expiresAt: it.devnet.now() + HOUR } }),
    );
    await expect(it.world.engine.execute(intent)).rejects.toThrow(/void/);
  });

  it.each([
    [{ max_per_operation: { sats: "1" } }, "policy_refused"],
    [{ human_approval: true }, "approval_required"],
  ])("8: a policy tightened to %j after prepare applies", async (policy, code) => {
    const it = await onDisk();
    const intent = await it.prepare();
    await it.restart({ policy: { schema: "stp.policy/v1", ...policy } });
    await expect(it.world.engine.execute(intent)).rejects.toMatchObject({ code });
    expect(await it.sent()).toBe(0);
  });

  it("9: a late retry logs nothing after executed, and an unused intent expires once", async () => {
    const it = await onDisk({});
    const [used, unused] = [await it.prepare(), await it.prepare()];
    await it.world.engine.execute(used);
    await it.devnet.advance(HOUR);
    for (const intent of [used, unused, unused]) await it.world.engine.execute(intent).catch(() => undefined);
    expect(it.statuses()).toEqual(["prepared", "prepared", "executed", "expired"]);
  });
});

describe("a receipt", () => {
  it("has the id and the hashes that Sato Kit's own code gives", () => {
    const [digest, expires_at] = [digestOf({}), "2026-01-01T00:05:00Z"];
    const intent_id = intentIdFor(new Uint8Array(32), {
      action: "stp.open",
      params_digest: digest,
      expires_at,
      nonce: "A".repeat(22),
    });
    const facts = {
      created_at: "2026-01-01T00:00:00Z",
      intent_id,
      action: "stp.open",
      chain: "bitcoin",
      params_digest: digest,
      policy_digest: digest,
      expires_at,
    };
    const first = lineAfter(EMPTY, { ...facts, status: "prepared", approval: "none", tx_hash: null });
    const second = lineAfter(
      { count: 1, hash: first.hash },
      { ...facts, status: "executed", approval: "policy", tx_hash: "ab".repeat(32) },
    );
    expect([intent_id, first.hash, second.hash]).toEqual([
      "si_XM2Y95s1vmqWw0sJonIe3Z5i4nqH2YQxtlwrUSLj9M8",
      "sha256:e71eb0f80cfcbdca1362b163b000c108fcb66f2ebf950f1499176538a8c5fd8b",
      "sha256:fb030293dc18782b9d645710a65622b9910088adde8cc83ad6134a997c6bbab5",
    ]);
  });
});
