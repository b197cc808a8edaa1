import { SATS } from "../../../../machines/stp/model/asset.ts";
import {
  valueOf,
  type Broadcaster,
  type Evidence,
  type Layer,
  type Wallet,
} from "../../../../machines/stp/model/evidence.ts";
import type { Step } from "../../../../machines/stp/model/step.ts";
import { assessChannel } from "../../../../machines/stp/rules/channel-state.ts";
import { isBlocking, type Check } from "../../../../machines/stp/rules/check.ts";
import { overchargeRefusal } from "../../../../machines/stp/rules/money-checks.ts";
import { checkBackup, checkPeer, heightWarning } from "../../../../machines/stp/rules/safety.ts";
import { checkIndexers, checkWallet } from "../../../../machines/stp/rules/services.ts";
import { stuckCoins } from "../../../../machines/stp/rules/locked-coins.ts";
import { stuckWork } from "../../../../machines/stp/rules/stuck.ts";
import { reading } from "../evidence/sources.ts";
import type { DialectName } from "../wallet/dialect.ts";
import { NO_TXID } from "../chain/indexer.ts";
import { readEvidence, type StpContext } from "../context.ts";
import { stoppedOperations } from "../watch/stopped-operations.ts";

export interface DiagnosisItem {
  id: string;
  status: Check["status"];
  message: string;
}

export interface Diagnosis {
  /** Whether an ordinary operation could go ahead. */
  healthy: boolean;
  network: string;
  dialect: DialectName | null;
  address: string;
  channel_state: string;
  protection: Wallet["protection"] | null;
  checks: DiagnosisItem[];
  rules_out: string[];
}

/** No indexer names its network, so this goes by what it knows and what it refuses. */
async function checkNetwork(layer: Layer, context: StpContext, evidence: Evidence): Promise<DiagnosisItem> {
  const [indexer, id] = [context.indexers[layer], layer === "btc_l1" ? "l1_network" : "l2_network"];
  const { address } = context.owner;
  // Only an L1 indexer has the call for statuses.
  const probe = await reading<unknown>(() =>
    layer === "btc_l1" ? Promise.all([indexer.summary(address), indexer.statuses([NO_TXID])]) : indexer.ledger(address),
  );
  if (!probe.ok)
    return {
      id,
      status: "failed",
      message: `It does not answer for this wallet as a ${layer} indexer would (${probe.error}). Check its URL, layer and network.`,
    };
  const channel = valueOf(evidence.wallet)?.channel;
  const txid = (layer === "btc_l1" ? channel?.point : channel?.outpointsL2[0])?.slice(0, 64);
  if (!txid)
    return {
      id,
      status: "attested",
      message: "It takes the wallet's address. A channel would prove that it has the same chain.",
    };
  return valueOf(await reading(() => indexer.depth(txid)))
    ? { id, status: "verified", message: "It has the channel's transaction." }
    : {
        id,
        status: "failed",
        message: `It does not have the channel's transaction ${txid}, so it may be on another network.`,
      };
}

const NO_ESTIMATE = "The L1 indexer has no fee estimate now, so whatever touches L1 needs a fee_rate.";

const BY: Record<Broadcaster, string> = {
  engine: "is done by the engine, while one is open or stp watch runs",
  wallet: "is left to the wallet, which must stay open and unlocked",
  nobody: "cannot be done with this wallet",
};

function limitsOf(wallet: Wallet, context: StpContext, evidence: Evidence): string[] {
  const { punish, sweep } = wallet.protection;
  const sample: Step = { kind: "unlock", asset: SATS, amount: "1", to: context.owner, feeRate: 1, notes: {} };
  const unsupportedReasons = [sample, { ...sample, to: null }, { ...sample, amount: "1.000000000000000001" }].map(
    (step) => context.wallet.unsupportedReason(step, context.owner),
  );
  return [
    `Punishing a revoked commitment ${BY[punish]}.`,
    `Sweeping after a force close ${BY[sweep]}.`,
    [punish, sweep].includes("nobody") &&
      evidence.limits.network === "mainnet" &&
      "So nothing is put into a channel on mainnet.",
    !!wallet.channel &&
      !evidence.memory.penaltiesSaved &&
      "The engine lacks a copy of some penalty, so a breach is punished only while the wallet is up, and not during a splicing-out.",
    !evidence.peer?.ok &&
      "Without the Core Node's state, a lost channel request is never sent again: it waits for a person.",
    wallet.peerOnline === null &&
      "The wallet does not say whether the Core Node is online, so a force close needs a person's approval.",
    !!wallet.lacks?.length && `The wallet has no call for: ${wallet.lacks.join(", ")}.`,
    ...new Set(unsupportedReasons),
  ].filter((line) => typeof line === "string");
}

/** Reaches each service, and says what evidence there is and what its gaps rule out. */
export async function diagnose(context: StpContext): Promise<Diagnosis> {
  const evidence = await readEvidence(context);
  const stopped = stoppedOperations(await context.operations.unfinished()).map(({ message }): DiagnosisItem => ({
    id: "operation",
    status: "failed",
    message,
  }));
  const wallet = valueOf(evidence.wallet);
  const { state, checks } = assessChannel(evidence, [
    ...checkWallet(evidence, context.owner.address),
    ...checkIndexers(evidence),
  ]);
  const opening =
    wallet && !wallet.channel ? [checkBackup(wallet.backedUp, evidence.limits), checkPeer(null, evidence)] : [];
  const networks = await Promise.all(
    (["btc_l1", "satoshinet"] as const).map((layer) => checkNetwork(layer, context, evidence)),
  );
  const estimates = await reading(() => context.indexers.btc_l1.feeRates());
  const dialect = valueOf(await reading(() => context.wallet.name()));
  const all = [...checks, ...opening];
  const [stuck, tall] = [stuckWork(evidence) ?? stuckCoins(evidence), heightWarning(evidence)];
  const findings: DiagnosisItem[] = [
    ...networks,
    ...stopped,
    ...(evidence.memory.overcharges ?? []).map((it): DiagnosisItem => ({
      id: "overcharge",
      status: "failed",
      message: overchargeRefusal(it).message,
    })),
    ...(stuck ? [{ id: "unfinished_work", status: "failed" as const, message: stuck.message }] : []),
    ...(tall ? [{ id: "channel_height", status: "failed" as const, message: tall.message }] : []),
  ];
  return {
    healthy: dialect !== "pwa-a" && !all.some(isBlocking) && findings.every(({ status }) => status !== "failed"),
    network: evidence.limits.network,
    dialect,
    address: context.owner.address,
    channel_state: state,
    protection: wallet?.protection ?? null,
    checks: [...all.map(({ id, status, message }) => ({ id, status, message })), ...findings],
    rules_out: [...(wallet ? limitsOf(wallet, context, evidence) : []), ...(estimates.ok ? [] : [NO_ESTIMATE])],
  };
}
