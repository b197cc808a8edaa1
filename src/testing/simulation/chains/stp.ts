import type { Endpoint } from "../../../common/http.ts";
import { devnetServices } from "../../../packs/stp/config/embedded.ts";
import { stp } from "../../../packs/stp/index.ts";
import { createDevnet, type Fault as DevnetFault, type Ledger } from "../../stp/devnet/index.ts";
import type { Garbling } from "../../stp/simulation/fault-injector.ts";
import {
  CSV_DELAY,
  firstState,
  GENESIS_SATS,
  L1_BLOCK_MS,
  MOVES_VALUE,
  SETTLE_MS,
  TIMING,
} from "../../stp/simulation/world.ts";
import { whenever, type Chain, type Host } from "../chain.ts";
import type { Fault, Route, Step } from "../model.ts";

const SATS = { name: "sats", decimals: 0 };
const DUST = { dust: 3, sats: 600 };
const LAYERS = ["l1", "l2"] as const;

const AT_A_SEND: DevnetFault[] = [
  { kind: "request_lost" },
  { kind: "reply_lost" },
  { kind: "request_delayed", ms: SETTLE_MS / 2 },
  { kind: "error_reply", message: "internal error", applied: false },
  { kind: "error_reply", message: "internal error", applied: true },
  { kind: "empty_ok" },
  { kind: "eviction", ms: 2 * L1_BLOCK_MS },
];
const LASTING: DevnetFault[] = [{ kind: "ack_lost" }, { kind: "reservation_fails" }, { kind: "replacement" }];
const STANDING: DevnetFault[] = [
  ...(["peer_offline", "wallet_locked", "wallet_not_ready", "wallet_absent"] as const).map((kind) => ({ kind })),
  ...(["monitor_stopped", "chain_stall", "coverage_lost", "fee_estimate_missing"] as const).map((kind) => ({ kind })),
  ...(["wallet", "l1", "l2", "core"] as const).map((service) => ({ kind: "service_down" as const, service })),
  ...(["indexer_error", "indexer_lag", "indexer_db_error", "node_error"] as const).flatMap((kind) =>
    LAYERS.map((layer) => ({ kind, layer })),
  ),
  { kind: "fee_market", rate: 40 },
  { kind: "reorg", depth: 2 },
];
const GARBLINGS: Garbling[] = ["cut", "null", "hollow", "leaky_throw", "leaky_reply"];

/** A wallet with a ready channel. Each run gets a copy of one devnet, which costs less than opening a channel. */
export async function stpChain(): Promise<Chain> {
  const from = await firstState(true, false, false);
  let devnet = await createDevnet({ seed: 1 });
  /** These carry the wallet's tokens, and are no part of its sats. */
  const carriers = BigInt((await devnet.ledger()).l1[devnet.address] ?? 0) - BigInt(GENESIS_SATS);
  let host: Host;
  let [payees, junk] = [0, 0n];
  /** Adding the ledger up is costly, and nothing changes it once the run has settled. */
  let settled: Ledger | undefined;
  const ledger = async (): Promise<Ledger> => settled ?? devnet.ledger();

  const route = (name: string, place: string, action: string, fields: object): Route => ({
    ...{ name, place, asset: SATS, units: 2_000n },
    inPlan: place === "channel" ? undefined : { chain: place, asset: "sats" },
    newPayee: () => devnet.newAddress(`payee ${payees++}`),
    request: (to, units) => ({ action, input: { ...fields, to, asset: "sats", amount: String(units) } }),
    async arrival(to) {
      const { l1, l2, requests, outflows } = await ledger();
      return {
        units: BigInt(l1[to] ?? 0) + BigInt(l2[to] ?? 0),
        txIds: outflows.filter(({ request }) => requests[request ?? -1]?.to === to).map(({ txid }) => txid),
      };
    },
  });
  const isSend = (step: Step): boolean => step.chain === "stp" && step.kind === "send";
  const fault = (given: DevnetFault, fits: Fault["fits"]): Fault => ({
    ...{ name: `stp ${Object.values(given).join(" ")}`, fits },
    strike: () => devnet.fault(given),
  });
  const stepping =
    (service: string, endpoint: Endpoint): Endpoint =>
    async (path, body) => {
      const { op = path } = (body ?? {}) as { op?: string };
      const kind = service === "wallet" && MOVES_VALUE.test(op) ? "send" : "read";
      await host.step({ kind, chain: "stp", name: `${service} ${op}` });
      return endpoint(path, body);
    };

  return {
    routes: [
      route("unlock", "channel", "stp.unlock", {}),
      route("l1", "bitcoin", "wallet.send_assets", { layer: "btc_l1" }),
      route("l2", "satoshinet", "wallet.send_assets", { layer: "satoshinet" }),
    ],
    faults: [
      ...AT_A_SEND.map((it) => fault(it, isSend)),
      ...LASTING.map((it) => ({ ...fault(it, isSend), lasting: true })),
      ...STANDING.map((it) => fault(it, whenever("stp"))),
      ...GARBLINGS.map((how): Fault => ({
        name: `stp garbled ${how}`,
        fits: (step) => step.chain === "stp",
        strike: () => void (host.injector.garbling = { how, replies: 0 }),
      })),
      {
        name: "stp junk",
        fits: whenever("stp"),
        async strike() {
          await devnet.fault({ kind: "junk", layer: "l2", address: devnet.address, tokens: false, ...DUST });
          junk += BigInt(DUST.dust * DUST.sats);
        },
      },
    ],
    async begin(given) {
      [host, devnet, payees, junk, settled] = [given, await createDevnet({ from }), 0, 0n, undefined];
      const { wallet, l1, l2, coreNode } = host.injector.wrapServices(devnetServices(devnet, () => 60_000));
      return {
        packs: [stp()],
        env: { STP_WALLET_ADDRESS: devnet.address },
        policy: { timing: TIMING, csv_delay: { min: CSV_DELAY } },
        services: {
          ...{ wallet: stepping("wallet", wallet), l1: stepping("l1", l1), l2: stepping("l2", l2) },
          coreNode: coreNode && stepping("core", coreNode),
        },
      };
    },
    now: () => devnet.now(),
    tick: (ms) => devnet.advance(ms),
    heal: () => devnet.heal(),
    async settle() {
      await devnet.advance(10 * L1_BLOCK_MS);
      settled = await devnet.ledger();
    },
    async balances() {
      const { l1, l2, channel } = await ledger();
      const local = BigInt(channel?.local ?? 0);
      // A wallet that missed an acknowledgement still shows the sats that the Core Node has paid out.
      const stale = local - BigInt(channel?.peerLocal ?? 0);
      return [
        { place: "bitcoin", asset: SATS, units: BigInt(l1[devnet.address] ?? 0) - carriers, outside: 0n },
        { place: "channel", asset: SATS, units: local, outside: stale },
        { place: "satoshinet", asset: SATS, units: BigInt(l2[devnet.address] ?? 0), outside: junk },
      ];
    },
    secrets: () => [],
    // The wallet signs and broadcasts a payment itself, so the engine never holds its bytes.
    signed: () => [],
    close: () => devnet.close(),
  };
}
