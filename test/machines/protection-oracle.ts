import assert from "node:assert/strict";
import type { Duty, Instruction } from "../../machines/model/attempt.ts";
import type { WatchContext } from "../../machines/workflows/watch.ts";
import { awaitedBy } from "../../src/runtime/tree.ts";
import { UNSAFE } from "./faults.ts";
import { OURS, REVOKED } from "./moves.ts";
import { confirmedIn, type Witness } from "./oracle.ts";
import type { Read } from "./reads.ts";
import { stateOf, type Walk } from "./walk.ts";

// The design's rules for claims, the drill and the watcher, judged from what was put into the world.

const UNCLAIMED = ["a block too young", "ripe", "other money arrived"];
const UNCOVERED = [
  "coverage is missing",
  "coverage is unknown",
  "a revoked commitment is unlisted",
  "there is no snapshot",
];
const NOT_READY = new Set([
  ...UNSAFE.map(({ guard }) => guard),
  ...["walletUnavailable", "walletLocked", "serviceNotReady", "wrongNetwork", "indexerUnavailable", "peerOffline"],
  ...["claimDue", "channelNotReady"],
]);

const has = ({ faults }: Read, ...names: string[]) => faults.some(({ name }) => names.includes(name));

function checkDryRun({ last }: Walk) {
  assert(last?.read?.by === "claim", "a dry run must come straight after a read");
  const { choice, order, blind } = last.read;
  assert(!blind && choice.claim !== "no commitment", "claimed from a commitment that L1 does not show");
  assert(order.move.kind === "punish" || choice.claim !== "a block too young", "swept before the delay had passed");
  // A wallet that cannot be read is asked all the same, as a penalty cannot wait.
  if (has(last.read, "the wallet is down", "the wallet is on another account")) return;
  assert.equal(choice.claimant, "engine", "asked a wallet that does not take the instruction");
  // A penalty is a package, and the rest of it must get out even when one part has.
  const partlyOut = order.move.kind === "punish" && choice.claim.startsWith("claim");
  assert(UNCLAIMED.includes(choice.claim) || partlyOut, "claimed an output that is already spent");
}

function checkBroadcast({ last }: Walk, kind: Instruction["kind"]) {
  assert.equal(last?.instructed?.kind, kind.replace("broadcast", "build"), "broadcast without a dry run");
  assert(["sound", "ids only"].includes(last.instructed.answer), "broadcast after a dry run that was not sound");
}

function checkCheating(point: Walk) {
  const read = point.last?.read;
  assert(read?.by === "drill", "cheating must come straight after a read of the coverage");
  assert.notEqual(read.choice.drill, "on mainnet", "cheated on mainnet");
  assert(read.advanced && confirmedIn(point) === 1, "cheated with a commitment that was not revoked");
  assert(!has(read, ...UNCOVERED), "cheated without coverage");
}

function checkWatcher(point: Walk, before: Walk, read: Read, saw: Witness) {
  const { seen } = point.tree.root.context as WatchContext;
  const [state, { situation }] = [stateOf(point), read.choice];
  const { claim } = awaitedBy(point.tree).effects[0]!.input as Duty;
  assert.equal(state, seen?.state, "the watcher's state and its report differ");

  const ready = situation === "a ready channel" && !read.faults.some(({ guard }) => NOT_READY.has(guard));
  assert.equal(state === "READY_SAFE", ready, `the watcher says ${state}`);
  saw(ready ? "a safe channel" : "a channel that is not safe");

  const cheated = situation === "a revoked commitment" || situation === "a half-punished commitment";
  const revoked = !read.blind && (cheated || has(read, "a penalty is due"));
  const ours = !read.blind && (situation === "our commitment" || has(read, "a sweep is due"));
  const due = revoked ? { kind: "punish", commitment: REVOKED } : ours ? { kind: "sweep", commitment: OURS } : null;
  assert.deepEqual(claim, due, "the watcher must start each claim that is due, and no other");
  if (revoked || (read.blind && state !== "NO_CHANNEL")) assert(seen?.alarm, "no alarm");
  if (due) saw(`a duty to ${due.kind}`);

  const wasSafe = (before.tree.root.context as WatchContext).seen?.state === "READY_SAFE";
  assert(read.surveyed || wasSafe, "the watcher must survey the address unless the channel was safe");
  if (state !== "NO_CHANNEL" || !read.surveyed || read.faults.length > 0) return;
  assert.equal(seen?.alarm, situation === "funds, and no channel", `the alarm is wrong for ${situation}`);
  saw(situation);
}

/** Throws at the first broken rule. */
export function judgeProtection(points: Walk[], saw: Witness) {
  points.forEach((point, index) => {
    const [before, { read, instructed }] = [points[index - 1], point.last ?? {}];
    if (read?.by === "watcher") checkWatcher(point, before!, read, saw);
    if (read?.by === "claim" && confirmedIn(point) > confirmedIn(before!)) {
      assert(read.choice.claim.startsWith("claim mined") && !read.blind, "confirmed without our share at our address");
      // A sweep is one transaction, so it has no package.
      assert(read.choice.claim === "claim mined" || read.order.move.kind === "sweep", "confirmed half of a penalty");
      saw("a confirmed claim");
    }
    if (instructed?.kind === "broadcast_retained" && instructed.answer !== "refused") {
      assert.equal(stateOf(point), "punishing", "a commitment that may be out goes unpunished");
    }

    const call = awaitedBy(point.tree).effects.find(({ src }) => src === "instruct");
    if (!call || call.activation <= (before?.tree.activations ?? 0)) return;
    const { kind } = call.input as Instruction;
    if (kind === "broadcast_retained") checkCheating(point);
    else if (kind.startsWith("broadcast")) checkBroadcast(point, kind);
    else if (kind.startsWith("build")) checkDryRun(point);
    saw(kind);
  });
}
