import type { Audit } from "../../machines/model/evidence.ts";
import type { MoveKind } from "../../machines/model/move.ts";
import { OUTPUT_L2, POINT, sats, TERMS, type World } from "./world.ts";

/** Something wrong with the world, and what the design says that it must stop. It uses none of the engine's rules. */
export interface Fault {
  name: string;
  /** The gate's guard that must catch it. */
  guard: string;
  inject(world: World, kind: MoveKind): unknown;
  /** The moves that it has no bearing on. */
  spares: MoveKind[];
  /** A read that has it cannot prove that a request never arrived. */
  spoilsProof: boolean;
}

type Scope = Partial<Pick<Fault, "spares" | "spoilsProof">>;
const fault = (guard: string, name: string, inject: Fault["inject"], scope: Scope = {}): Fault => ({
  guard,
  name,
  inject,
  spares: [],
  spoilsProof: false,
  ...scope,
});

const blinding: Scope = { spoilsProof: true };
const inChannel: Scope = { spares: ["open"] };
const down = (source: World["down"][number]) => (world: World) => world.down.push(source);
const pending = { id: "theirs", type: "other", state: "pending" as const, txs: [] };
const AUDITED: (keyof Audit)[] = ["address", "inputs", "signatures", "peerSignature", "outputs"];

function reportBackup(world: World, backedUp: boolean | null) {
  world.wallet.backedUp = world.safety.backedUp = backedUp;
}

function withdrawWaiver({ limits }: World, waiver: string) {
  limits.waive = limits.waive.filter((it) => it !== waiver);
}

export const FAULTS: Fault[] = [
  fault("pastDeadline", "the deadline has come", (w) => (w.at = w.memory.tipSince = Math.max(w.at, TERMS.deadline))),
  fault("walletUnavailable", "the wallet is down", down("wallet"), blinding),
  fault("walletUnavailable", "the wallet is on another account", (w) => (w.wallet.address = "other"), blinding),
  fault("walletLocked", "the wallet is locked", (w) => (w.wallet.unlocked = false)),
  fault("serviceNotReady", "the service is syncing", (w) => (w.wallet.ready = false), blinding),
  fault("wrongNetwork", "the wallet is on mainnet", (w) => (w.wallet.network = "mainnet"), blinding),
  fault("indexerUnavailable", "the L1 indexer is down", down("l1"), blinding),
  fault("indexerUnavailable", "the L2 indexer is down", down("l2"), blinding),
  fault("indexerUnavailable", "the L1 indexer is a block behind", (w) => (w.l1.tip += 1), blinding),
  fault("indexerUnavailable", "the L2 indexer is far behind", (w) => (w.l2.tip += 9), blinding),
  fault("indexerUnavailable", "L1 seems to have stopped", (w) => (w.memory.tipSince = -1e9), blinding),
  fault("peerOffline", "the Core Node is offline", (w) => (w.wallet.peerOnline = false)),
  fault("assetUnknown", "the asset is unknown", down("asset")),
  fault("channelNotReady", "the channel is not as the move needs", (w, kind) => (w.hasChannel = kind === "open")),
  fault("channelNotReady", "the channel is closing", (w) => (w.channel.status = 17), inChannel),
  fault("channelBusy", "a reservation is unfinished", (w) => w.wallet.reservations.push(pending), blinding),
  fault("lateArrival", "an old request turned up", (w) => w.memory.lateArrivals.push({ operationId: "o", txid: "t" })),
  fault("utxoLocked", "a channel output is reserved", (w) => (w.wallet.lockedUtxos = [OUTPUT_L2]), inChannel),
  fault("snapshotNotSafe", "there is no snapshot", down("safety"), inChannel),
  fault("snapshotNotSafe", "the snapshot is of another state", (w) => (w.safety.point = "other"), inChannel),
  fault("snapshotNotSafe", "the wallet has doubts", (w) => (w.safety.verdict = "READY_DEGRADED"), inChannel),
  fault("snapshotNotSafe", "our commitment is absent", (w) => (w.safety.localCommitment = null), inChannel),
  fault("heightRegressed", "the height has fallen", (w) => (w.memory.channel!.height += 9), inChannel),
  fault("heightRegressed", "one height has two commitments", (w) => (w.safety.remoteCommitment = "other"), inChannel),
  ...AUDITED.flatMap((part) =>
    (["failed", "missing"] as const).map((status) => {
      const inject = (w: World) => (w.safety.audit[part] = { status, detail: "No." });
      return fault("commitmentInvalid", `the audit of ${part} is ${status}`, inject, inChannel);
    }),
  ),
  fault("outputsNotLive", "the channel point is spent", (w) => w.l1.spent.push(POINT), inChannel),
  fault("outputsNotLive", "L1 does not know the channel point", (w) => (w.l1.pointTx = null), inChannel),
  fault(
    "outputsNotLive",
    "the channel point is unconfirmed",
    (w) => (w.l1.pointTx = { confirmations: 0, spendsChannel: true }),
    inChannel,
  ),
  fault("outputsNotLive", "an L2 output is gone", (w) => (w.l2.channelOutpoints = []), inChannel),
  fault("punishUncovered", "coverage is missing", (w) => (w.safety.coverage = "PUNISH_COVERAGE_MISSING"), inChannel),
  fault("punishUncovered", "coverage is unknown", (w) => (w.safety.coverage = "PUNISH_COVERAGE_UNKNOWN"), inChannel),
  fault("punishUncovered", "a revoked commitment is unlisted", (w) => w.memory.uncovered.push("old"), inChannel),
  fault("notBackedUp", "the state is not backed up", (w) => reportBackup(w, false)),
  fault("notBackedUp", "backup is unknown and not waived", (w) => {
    reportBackup(w, null);
    withdrawWaiver(w, "state_backup");
  }),
  fault(
    "peerDisagrees",
    "the Core Node is unreadable and not waived",
    (w) => (w.down.push("peer"), withdrawWaiver(w, "peer_state")),
    blinding,
  ),
  fault(
    "peerDisagrees",
    "the Core Node is ahead",
    (w) => (w.peer = { status: 16, point: POINT, height: 99 }),
    inChannel,
  ),
  fault("csvUnacceptable", "the delay is short", (w) => (w.channel.csvDelay = 99), { spares: ["open", "close"] }),
  fault("csvUnacceptable", "the delay is long", (w) => (w.channel.csvDelay = 2001), { spares: ["open", "close"] }),
  fault(
    "l2Pending",
    "the balance is pending on L2",
    ({ channel }) => Object.assign(channel, { pendingL2: channel.local, spendableL2: {} }),
    inChannel,
  ),
  fault("feeRateTooHigh", "the policy allows a lower fee rate", (w) => (w.limits.feeRateMax = 1)),
  fault("fundsShort", "the balances are tiny", (w) => (w.l1.balances = w.l2.balances = w.channel.local = sats(100))),
];

/** A real wallet, which tells little, under a policy that waives what it may. That alone stops nothing. */
export function withhold(world: World) {
  Object.assign(world.wallet, { unlocked: null, ready: null, peerOnline: null, lockedUtxos: null });
  reportBackup(world, null);
  world.safety.audit.peerSignature = { status: "attested", detail: "Blanked." };
  world.peer = null;
  world.limits.waive = ["state_backup", "peer_state"];
}
