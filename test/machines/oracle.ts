import assert from "node:assert/strict";
import type { Reply, Request } from "../../machines/stp/model/attempt.ts";
import type { Ending, StepContext } from "../../machines/stp/operations/context.ts";
import { awaitedBy, nodesOf, type RunInput } from "../../src/runtime/tree.ts";
import type { Step } from "../../machines/stp/model/step.ts";
import { EARLIER, machineOf, negotiated, offChain, reachesCoreNode } from "./moves.ts";
import { isDone, leavesNoTrace } from "./phases.ts";
import { has, type Read } from "./reads.ts";
import type { Walk } from "./walk.ts";
import { LIMITS } from "./world.ts";

// The design's rules for sending, judged from what was put into the world and with none of the engine's code.

const PASS_MS_MAX = 30_000;
const SENDS_MAX = 3;

interface Sent {
  request: Request;
  gate: Read;
  reply: Reply | null;
  /** The reads that followed it. */
  reads: Read[];
}

/** Told of each thing that was judged, so that the caller can tell that a rule was put to the test. */
export type Witness = (what: string) => void;

const blockers = ({ faults, stepInput }: Read) => faults.filter((it) => it.stops(stepInput.step));

function checkGate(request: Request, gate: Read | undefined): asserts gate {
  assert(gate?.by === "gate", "a send must come straight after a read by the gate");
  assert.deepEqual(
    blockers(gate).map(({ name }) => name),
    [],
    "sent in spite of a fault",
  );
  assert.deepEqual(request.step, gate.stepInput.step);
  assert(request.sendBy > gate.at && request.sendBy <= gate.at + PASS_MS_MAX, "sendBy must be bound to the read");
}

/**
 * Words from a counterparty are not proof. The SDK passes the Core Node's on as its own, and a wallet that asks its
 * user words a failure after the approval as it does a refusal. Only the policy's refusal names no source.
 */
function mayHaveActed({ request, reply, gate }: Sent): boolean {
  if (reply?.result !== "rejected") return reply?.result !== "unsent";
  if (!reply.source) return false;
  const asksUser = gate.choice.plannerInput === "a wallet that asks its user";
  return asksUser || (reply.source === "sdk" && reachesCoreNode(request.step));
}

/** The proof that a request did nothing and no longer can. Gives the read that completed it. */
function checkProof({ request, reply, reads, gate }: Sent, then: "sent again" | "failed"): Read {
  assert(reply?.result !== "accepted", `${then} after the wallet accepted`);
  const answerable =
    reply?.result === "unknown"
      ? Math.max(reply.sentAt + LIMITS.requestTimeoutMs, reply.askingUntil ?? 0)
      : (reply?.at ?? request.sendBy + LIMITS.requestTimeoutMs);
  const isClean = (read: Read) =>
    leavesNoTrace(request.step, read.choice.phase) && !blockers(read).some((it) => it.spoilsProof);
  const streak = reads.slice(reads.findLastIndex((read) => !isClean(read)) + 1);
  const [from, until] = [streak[0], streak.at(-1)];
  assert(from && until, `${then} although the last read proved nothing`);
  assert(!until.choice.withheld || !negotiated(request.step), `${then} without the Core Node's word`);
  assert.notEqual(gate.choice.plannerInput, "a wallet that asks its user", `${then} while a user could still approve`);
  assert(until.at - Math.max(from.at, answerable) >= LIMITS.settleMs, `${then} before the request had settled`);
  return until;
}

function checkRetry(previous: Sent, gate: Read) {
  assert.notEqual(checkProof(previous, "sent again").choice.plannerInput, "mainnet", "sent again on mainnet");
  assert.equal(gate.advanced, previous.gate.advanced, "sent again on a channel that the proof was not about");
  assert(previous.reply?.result !== "rejected" || previous.reply.transient, "sent again after a refusal that lasts");
}

/** `failed`, `drained` and `blocked` all tell the caller that it is safe to try again. */
function checkNothingMoved({ ending, stepInput }: StepContext, sends: Sent[], personDecided: boolean, saw: Witness) {
  const own = sends.filter(({ gate }) => gate.stepInput.index === stepInput.index);
  const last = own.findLastIndex(mayHaveActed);
  if (last < 0) return;
  assert.notEqual(ending, "blocked", "called a request unsent that may have been carried out");
  if (personDecided) return;
  checkProof({ ...own[last]!, reads: own.slice(last).flatMap(({ reads }) => reads) }, "failed");
  saw(own[last]!.reply?.result === "rejected" ? "a refusal that was proven" : "a loss that was proven");
}

function checkSuccess(read: Read | undefined, reads: Read[], operatorTxid: boolean) {
  assert(read?.by === "follower", "confirmed without a read");
  const step = read.stepInput.step as Step;
  assert(isDone(step, read.choice.phase), "confirmed with no evidence");
  assert(!read.blind || offChain(step), "confirmed while an indexer was down");
  const amountShown = reads.some(({ choice }) => choice.phase !== "amount hidden");
  assert(step.asset === "::" || amountShown || operatorTxid, "confirmed without seeing the amount");
}

/** Only a person can say that a payment which the store does not know is this step. */
function checkAdoption(suspected: Read | undefined, stimulus: RunInput | undefined) {
  assert(suspected, "confirmed without a send, and with no such payment on the chains");
  const named = stimulus?.type === "event" && stimulus.event.decision === "applied" && stimulus.event.txid === EARLIER;
  assert(named, "took a payment for this step that no person named");
}

/** The steps that have ended in one of these ways, whether the root is an operation or a workflow. */
function endedIn({ tree }: Walk, ...endings: Ending[]): StepContext[] {
  const context = tree.root.context as StepContext & { finished?: StepContext[] };
  return (context.finished ?? [context]).filter(({ ending }) => ending && endings.includes(ending));
}

export const confirmedIn = (walk: Walk) => endedIn(walk, "confirmed").length;

/** Throws at the first broken rule. */
export function judgeSends(points: Walk[], saw: Witness) {
  const sends: Sent[] = [];
  let [activation, confirmed, operatorTxid] = [0, 0, false];
  /** What the machine took before this point. A person's decision is acted on at the read that follows it. */
  let before: RunInput | undefined;
  /** The latest read, if it found the payment made before anything was sent, and the steps that a person told apart. */
  let suspected: Read | undefined;
  const [toldApart, adopted] = [new Set<number>(), new Set<number>()];
  for (const point of points) {
    const { stimulus, read, request: answered, stale, taken } = point.last ?? {};
    const latest = sends.at(-1);
    if (stale) assert(!taken, "took a stale stimulus");
    operatorTxid ||= stimulus?.type === "event" && stimulus.event.decision === "applied";
    if (read?.by === "follower") latest?.reads.push(read);
    if (answered && latest && stimulus?.type === "done") latest.reply = stimulus.output as Reply;
    if (read?.by === "gate" && blockers(read).length > 0) saw("a fault at the gate");
    if (read) {
      const { index } = read.stepInput;
      const unsent = !sends.some((it) => it.gate.stepInput.index === index && mayHaveActed(it));
      // A gate that is walked by itself has no operation to stop.
      const paid = read.by === "gate" && point.machine.id !== "gate" && has(read, "the wallet has paid already");
      suspected = paid && unsent && !toldApart.has(index) ? read : undefined;
      const asks = nodesOf(point.tree.root).at(-1)!.value === "possibleDuplicate";
      assert.equal(asks, !!suspected, "a person must be asked exactly when the payment may have been made");
    }
    if (suspected && taken && stimulus?.type === "event" && stimulus.event.decision === "not_applied")
      toldApart.add(suspected.stepInput.index);
    if (confirmedIn(point) > confirmed) {
      if (!read) {
        checkAdoption(suspected, stimulus);
        adopted.add(suspected!.stepInput.index);
        saw("an earlier payment taken for the step");
      } else if (read.by !== "claim") checkSuccess(read, latest?.reads ?? [], operatorTxid);
      confirmed++;
      saw("a confirmation");
    }
    const personDecided = before?.type === "event" && before.event.decision === "not_applied";
    for (const ended of endedIn(point, "failed", "drained", "blocked"))
      checkNothingMoved(ended, sends, personDecided, saw);
    if (taken) before = stimulus;

    const awaited = awaitedBy(point.tree).effects.filter(({ src }) => src === "send");
    assert(awaited.length <= 1, "two sends at once");
    if (!awaited[0] || awaited[0].activation === activation) continue;
    activation = awaited[0].activation;
    const request = awaited[0].input as Request;
    checkGate(request, read);
    assert(!adopted.has(read.stepInput.index), "sent a step that an earlier payment was taken for");
    if (has(read, "the wallet has paid already", "the same payment is in the mempool")) {
      assert(toldApart.has(read.stepInput.index), "paid again without a person's word");
      saw("a second payment that a person allowed");
    }
    assert.equal(nodesOf(point.tree.root).at(-1)!.machine, machineOf(request.step), "sent by another move's machine");
    assert(!sends.some((it) => it.request.id === request.id), "a request's id was used twice");
    const earlier = sends.filter(({ gate }) => gate.stepInput.index === read.stepInput.index);
    assert(earlier.filter(mayHaveActed).length < SENDS_MAX, "sent too often");
    const previous = earlier.at(-1);
    if (!previous) {
      const begun = new Set([...adopted, ...sends.map(({ gate }) => gate.stepInput.index)]);
      assert.equal(confirmed, begun.size, "an earlier step is unconfirmed");
    } else if (!mayHaveActed(previous)) {
      saw("a resend after a refusal");
    } else {
      checkRetry(previous, read);
      saw("a resend after proof");
    }
    sends.push({ request, gate: read, reply: null, reads: [] });
    saw("a send");
  }
}
