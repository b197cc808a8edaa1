import assert from "node:assert/strict";
import { isUnchanged } from "../../machines/stp/effects.ts";
import type { DueClaim, Instruction } from "../../machines/stp/model/attempt.ts";
import type { WatchContext } from "../../machines/stp/workflows/watch.ts";
import { awaitedBy } from "../../src/runtime/tree.ts";
import type { Situation } from "./claims.ts";
import { UNSAFE } from "./faults.ts";
import { OURS, REVOKED } from "./moves.ts";
import type { Witness } from "./oracle.ts";
import { has, type Read } from "./reads.ts";
import { stateOf, type Walk } from "./walk.ts";

// The design's rules for the watcher, judged from what was put into the world.

const CHEATED: Situation[] = [
  "a revoked commitment",
  "a half-punished commitment",
  "a revoked commitment whose outputs L1 does not show",
];
const NOT_READY = new Set([
  ...UNSAFE.map(({ guard }) => guard),
  ...["walletUnavailable", "walletLocked", "serviceNotReady", "wrongNetwork", "indexerUnavailable", "peerOffline"],
  ...["claimDue", "channelNotReady"],
]);
/** It stops a move and needs an alarm, but takes nothing from the safety of the commitments. */
const STUCK = "a transaction is stuck";

/** Whether each of these needs an alarm when nothing else is wrong. */
export const ALARMS: Partial<Record<Situation, boolean>> = {
  "a ready channel": false,
  "an opening channel": false,
  "a closing channel": false,
  "our commitment": false,
  "a tall channel": true,
  "a funding that was replaced": true,
  "their latest commitment": true,
  "a lost channel": true,
  "no channel": false,
  "dust, and no channel": false,
  "funds, and no channel": true,
};

const contextOf = ({ tree }: Walk) => tree.root.context as WatchContext;
const effectOf = ({ tree }: Walk) => awaitedBy(tree).effects[0];

/** Only an outage of L1 may hide a breach. */
export const watcherSeesBreach = (read: Read) =>
  (read.by === "scan" || read.by === "watcher") &&
  !read.blind &&
  (CHEATED.includes(read.choice.situation) || has(read, "a penalty is due"));

function checkBreach(point: Walk, read: Read, saw: Witness) {
  const { seen } = contextOf(point);
  assert.deepEqual([stateOf(point), seen?.state, seen?.alarm], ["PUNISH_REQUIRED", "PUNISH_REQUIRED", true]);
  assert.deepEqual(effectOf(point)?.input, { claim: { kind: "punish", commitment: REVOKED } }, "no duty to punish");
  saw(`a breach found by the ${read.by}`);
}

function checkReport(point: Walk, before: Walk, read: Read, saw: Witness) {
  const [{ seen }, state, { situation }] = [contextOf(point), stateOf(point), read.choice];
  assert.equal(state, seen?.state, "the watcher's state and its report differ");

  const unsafe = read.faults.some(
    (it) => NOT_READY.has(it.guard) && it.stops(read.stepInput.step) && it.name !== STUCK,
  );
  const ready = (situation === "a ready channel" || situation === "a tall channel") && !unsafe;
  assert.equal(state === "READY_SAFE", ready, `the watcher says ${state}`);
  saw(ready ? "a safe channel" : "a channel that is not safe");

  const ours = !read.blind && (situation === "our commitment" || has(read, "a sweep is due"));
  const { claim } = effectOf(point)!.input as DueClaim;
  assert.deepEqual(claim, ours ? { kind: "sweep", commitment: OURS } : null, "a claim must start exactly when due");
  if (ours) saw("a duty to sweep");
  if (has(read, STUCK, "a step was overcharged") || (read.blind && state !== "NO_CHANNEL"))
    assert(seen?.alarm, "no alarm");

  const wasSafe = contextOf(before).seen?.state === "READY_SAFE";
  assert(read.query.addressScan || wasSafe, "the watcher must survey the address unless the channel was safe");
  if (!(situation in ALARMS) || read.faults.length > 0 || (state === "NO_CHANNEL" && !read.query.addressScan)) return;
  assert.equal(seen?.alarm, ALARMS[situation], `the alarm is wrong for ${situation}`);
  saw(situation);
}

/** Throws at the first broken rule. */
export function judgeWatcher(points: Walk[], saw: Witness) {
  let previous: Read | undefined;
  let alarmRaised = false;
  points.forEach((point, index) => {
    const { read, instructed, taken } = point.last ?? {};
    if (taken && alarmRaised) {
      const next = (effectOf(point)?.input as Partial<Instruction> | undefined)?.kind;
      assert.equal(next, "build_punish", "the watcher must send the penalty itself, since the disk may be full");
      alarmRaised = false;
    }
    if (instructed && effectOf(point)?.src !== "instruct") {
      const out = instructed.answer === "sound" || instructed.answer === "ids only";
      assert.equal(contextOf(point).penaltyFault === null, out, "the watcher must say when a penalty is not out");
      saw(out ? "a penalty that is out" : "a penalty that is not out");
    }
    const { stimulus } = point.last ?? {};
    if (taken && stimulus?.type === "done" && stimulus.output && isUnchanged(stimulus)) {
      const states = [previous?.by, contextOf(point).seen?.state];
      assert.deepEqual(states, ["scan", "READY_SAFE"], "a probe may stand in only for the full read of a safe channel");
      previous = undefined;
    }
    if (!read) return;
    const scanned = previous?.by === "scan" && !watcherSeesBreach(previous);
    assert.equal(read.by, scanned ? "watcher" : "scan", "each look must ask L1 alone first, and then read the rest");
    assert(read.query.timeoutMs, "a hung source would stop the watcher");
    previous = read;
    alarmRaised = watcherSeesBreach(read);
    if (alarmRaised) return checkBreach(point, read, saw);
    if (read.by === "scan") return assert.equal(effectOf(point)?.src, "observe", "acted on a scan that found nothing");
    assert.equal(contextOf(point).penaltyFault, null, "reported a penalty's failure with no penalty due");
    checkReport(point, points[index - 1]!, read, saw);
  });
}
