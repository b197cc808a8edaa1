import { quote } from "shlex";
import { describe, expect, it, onTestFinished } from "vitest";
import { serveDevnet } from "../../src/testing.ts";
import { BRC20, expectConfirmed, newWorld, ORDX, RUNE } from "../support/world.ts";

/** SAT20's `stp_transcend_rpc_adapter.py`, which is not ours to commit. */
const adapter = process.env.STP_PYTHON_ADAPTER;

const AMOUNTS = { sats: "150000", [RUNE]: "12.5", [BRC20]: "7", [ORDX]: "400000" };

describe.skipIf(!adapter)("through SAT20's own Python adapter, a new wallet", () => {
  it.each([
    ["at clean addresses", {}],
    ["with junk tokens and 2,000 dust outputs at each address", { tokens: true, dust: 2_000 }],
  ])("takes each asset in and out, closes, and opens again, %s", { timeout: 1_800_000 }, async (_name, junk) => {
    const world = await newWorld({ dialect: "transcend", chain: "testnet", withhold: ["peer_state"] });
    const { devnet } = world;
    const served = await serveDevnet(devnet);
    onTestFinished(() => served.close());
    const to = devnet.newAddress("payee");
    for (const address of "dust" in junk ? [devnet.address, devnet.channelAddress, to] : [])
      for (const layer of ["l1", "l2"] as const) await devnet.fault({ kind: "junk", layer, address, ...junk });
    world.engine = await world.start({
      services: undefined,
      env: {
        ...served.env,
        PATH: process.env.PATH,
        STP_CORE_NODE_URL: undefined,
        SAT20_CLIENT_CMD: `python3 ${quote(adapter!)}`,
      },
      policy: {
        schema: "stp.policy/v1",
        network: "testnet",
        waive: ["state_backup", "peer_state"],
        timing: { poll_s: 60 },
      },
    });
    expect(await world.engine.diagnose()).toMatchObject({ dialect: "python", healthy: true });

    const before = await devnet.ledger();
    for (const [asset, amount] of Object.entries(AMOUNTS)) {
      await expectConfirmed(world, "stp.enter", { asset, amount, unlock: true });
      await expectConfirmed(world, "stp.exit", { asset, amount, to_l1_address: to });
    }
    await expectConfirmed(world, "stp.close");
    expect((await expectConfirmed(world, "stp.open", { amount_sats: "100000" })).channelState).toBe("READY_SAFE");

    const after = await devnet.ledger();
    for (const asset of [RUNE, BRC20, ORDX] as const) expect(after.assets[asset]?.l1[to]).toBe(AMOUNTS[asset]);
    expect(Number(after.l1[to]) - Number(before.l1[to] ?? 0)).toBeGreaterThanOrEqual(150_000);
    expect([after.balanced, after.requests.filter(({ applied }) => !applied)]).toEqual([true, []]);
  });
});
