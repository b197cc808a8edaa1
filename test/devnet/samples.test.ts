import { describe, expect, it } from "vitest";
import { newCaller, withChannel } from "./harness.ts";

const TXID: unknown = expect.stringMatching(/^[0-9a-f]{64}$/);
const ROWS: unknown = expect.any(Array);

describe("a wallet that copies SAT20's samples", () => {
  it("gives the contract's snapshot, with no commitment ids, coverage status or backup", async () => {
    const caller = await withChannel({ samples: ["contract_snapshot"] });
    await caller.run("unlock", 990);
    expect((await caller.call("stp.safety_snapshot")).result).toEqual({
      channel_id: caller.net.channelAddress,
      chan_point: (await caller.net.channel())?.chanPoint,
      status: "READY_SAFE",
      raw_status: 16,
      commit_height: 1,
      csv_delay: 144,
      local_commitment_present: true,
      remote_commitment_present: true,
      local_balance: ROWS,
      remote_balance: ROWS,
      l2_spendable_balance: { "::": "89000" },
      l2_pending_balance: { "::": "0" },
      l2_spendable_utxo_count: 1,
      l2_pending_utxo_count: 0,
      punish_coverage: { covered_revoked_commitments: 1, missing: [] },
    });
  });

  it("gives the safety guide's snapshot, backup and punish status, at the top level", async () => {
    const caller = await withChannel({ samples: ["asset_safety"] });
    await caller.run("unlock", 1_000);
    const head = { ok: true, channel_id: caller.net.channelAddress };
    expect(await caller.call("stp.safety_snapshot")).toEqual({
      ...head,
      op: "stp.safety_snapshot",
      chain: "devnet",
      status: "READY_SAFE",
      commit_height: 1,
      chan_point: (await caller.net.channel())?.chanPoint,
      csv_delay: 144,
      local_commitment_txid: TXID,
      remote_commitment_txid: TXID,
      local_balance: ROWS,
      remote_balance: ROWS,
      punish_coverage: { covered_revoked_commitments: 1, missing: [] },
      state_backup: { present: true, last_updated: caller.net.now() },
    });
    expect(await caller.call("stp.punish_status")).toEqual({
      ...head,
      op: "stp.punish_status",
      revoked_commitments: [{ commit_txid: TXID, punish_txids: [TXID], broadcastable: true, verified: true }],
    });
  });

  it("names an operation by a transaction id that can be polled", async () => {
    const caller = await withChannel({ samples: ["common_response"] });
    const { transaction_id, ...rest } = await caller.run("unlock", 1_000);
    expect(Object.keys(rest).sort()).toEqual([
      "chain",
      "channel_id",
      "next_check",
      "ok",
      "operation",
      "status",
      "tx_ids",
    ]);
    expect((await caller.call("stp.transaction", { transaction_id })).result?.status).toBe("CONFIRMED");
  });

  it("puts status fields and errors at the top level", async () => {
    const caller = await newCaller({ samples: ["top_level_status", "flat_errors"] });
    const status = await caller.call("wallet.status");
    expect([status.l1_address, status.result]).toEqual([caller.net.address, undefined]);
    expect(await caller.call("stp.status")).toMatchObject({ channels: [] });
    const { error, error_code, message } = await caller.send("unlock", 1);
    expect([error, error_code, message]).toEqual([undefined, "CHANNEL_NOT_FOUND", expect.any(String)]);
  });
});
