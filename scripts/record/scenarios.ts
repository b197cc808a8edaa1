import type { Report } from "../../src/index.ts";
import type { Scenario, Stage } from "./stage.ts";

const sats = (amount: number, more: object = {}): object => ({ asset: "sats", amount: `${amount}`, ...more });
const open = (stage: Stage): Promise<Report> => stage.given("stp.open", { amount_sats: "100000" });
const inState = (state: string) => (report: Report) => report.steps.some((step) => step.state === state);

/** Each workflow, with a fault and a restart. */
export const SCENARIOS: Record<string, Scenario> = {
  enter: {
    outcomes: ["confirmed"],
    async play(stage) {
      await stage.devnet.fault({ kind: "reply_lost", op: "stp.unlock" });
      await stage.run("stp.enter", sats(25_000, { unlock: true, memo: "Rent" }), { crashAfter: "stp.splicing_in" });
    },
  },
  exit: {
    outcomes: ["confirmed"],
    async play(stage) {
      await open(stage);
      await stage.given("stp.unlock", sats(30_000));
      await stage.devnet.fault({ kind: "request_lost", op: "stp.lock" });
      const input = sats(20_000, { to_l1_address: stage.devnet.newAddress("payee") });
      await stage.run("stp.exit", input, { crashAfter: "stp.splicing_out" });
    },
  },
  recover: {
    outcomes: ["confirmed"],
    async play(stage) {
      await open(stage);
      await stage.devnet.fault({ kind: "wallet_state_lost" });
      await stage.devnet.fault({ kind: "reply_lost", op: "stp.restore" });
      await stage.run("stp.recover", {}, { restartWhen: inState("reconciling") });
    },
  },
  "force-close": {
    timing: { poll_s: 3600, settle_s: 600, request_timeout_s: 30 },
    outcomes: ["confirmed"],
    async play(stage) {
      await open(stage);
      await stage.devnet.fault({ kind: "peer_offline" });
      await stage.devnet.fault({ kind: "reply_lost", op: "stp.close" });
      await stage.run("stp.close", { mode: "force" }, { restartWhen: inState("waiting") });
    },
  },
  "punish-drill": {
    outcomes: ["confirmed"],
    async play(stage) {
      await open(stage);
      await stage.devnet.fault({ kind: "partial_broadcast", op: "stp.punish_broadcast" });
      await stage.run("stp.punish_drill", {}, { crashAfter: "stp.unlock" });
    },
  },
  operator: {
    noCoreNode: true,
    outcomes: ["failed", "needs_operator"],
    async play(stage) {
      await open(stage);
      await stage.devnet.fault({ kind: "request_lost", op: "stp.unlock" });
      const { operationId } = await stage.run("stp.unlock", sats(5_000));
      await stage.withEngine((engine) => engine.resolve(operationId, { decision: "not_applied" }));
      await stage.devnet.fault({ kind: "reservation_fails" });
      await stage.run("stp.splicing_in", sats(40_000));
    },
  },
};
