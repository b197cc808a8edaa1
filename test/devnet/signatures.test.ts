import { Transaction } from "bitcoinjs-lib";
import bitcore from "bitcore-lib";
import { beforeAll, describe, expect, it } from "vitest";
import { newCaller, withChannel } from "./harness.ts";
import { verdicts, type Signed } from "./interpreter.ts";

const KINDS = [
  "funding",
  "splicing_in",
  "splicing_out",
  "closing",
  "local_commitment",
  "remote_commitment",
  "punish",
  "punish_sweep",
  "contract_payment",
  "replacement",
  "faucet",
];

describe("an independent script interpreter", () => {
  let made: Signed[];

  beforeAll(async () => {
    const caller = await newCaller({ seed: 2 });
    const { net } = caller;
    await caller.run("open", 150_000, { fee_rate: 3 });
    await caller.run("splicing_in", 25_000, { fee_rate: 20 });
    await caller.run("unlock", 25_000);
    await caller.run("lock", 20_000);
    await caller.run("splicing_out", 24_900, { to_l1_address: net.newAddress("shop") });
    await caller.run("splicing_out", 20_000);
    await net.fund({ layer: "satoshinet", amount: "30000" });
    await caller.run("lock_with_expand", 20_000);
    await caller.run("close", 0);
    await net.fault({ kind: "replacement" });
    await caller.run("open", 40_000);
    made = (await net.ledger()).l1Transactions;
  });

  it("accepts every L1 transaction that the devnet makes", () => {
    expect(new Set(made.map(({ kind }) => kind))).toEqual(new Set(KINDS));
    for (const tx of made) {
      expect(new bitcore.Transaction(tx.hex).id).toBe(tx.txid);
      expect(verdicts(tx), `${tx.kind} ${tx.txid}`).toEqual(tx.prevouts.map(() => true));
    }
  });

  it.each(KINDS)("rejects a %s with one sat moved", (kind) => {
    const { hex, prevouts } = made.find((tx) => tx.kind === kind)!;
    const tampered = Transaction.fromHex(hex);
    tampered.outs[0]!.value -= 1n;
    expect(verdicts({ hex: tampered.toHex(), prevouts })).not.toContain(true);
  });

  it("rejects the commitment that the wallet exports, which lacks the peer's signature", async () => {
    const caller = await withChannel();
    await caller.run("unlock", 1_000);
    const hex = String((await caller.call("stp.commitment_export")).result?.local_commitment_tx_hex);
    const exported = Transaction.fromHex(hex);
    const whole = (await caller.net.ledger()).l1Transactions.find(({ txid }) => txid === exported.getId())!;

    expect(exported.outs.map(({ value }) => value)).toEqual([1_010n, 88_990n - 193n]);
    expect(exported.ins[0]?.witness.filter((item) => item.length > 0)).toHaveLength(2);
    expect([verdicts(whole), verdicts({ ...whole, hex })]).toEqual([[true], [false]]);
  });
});
