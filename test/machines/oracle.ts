import assert from "node:assert/strict";
import type { Reply, Request } from "../../machines/model/attempt.ts";
import { awaitedBy, nodesOf } from "../../src/runtime/tree.ts";
import type { Move } from "../../machines/model/move.ts";
import { machineOf, negotiated, offChain } from "./moves.ts";
import { isDone, leavesNoTrace } from "./phases.ts";
import type { Read } from "./reads.ts";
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

const blockers = ({ faults, order }: Read) => faults.filter((it) => it.stops(order.move));

function checkGate(request: Request, gate: Read | undefined): asserts gate {
  assert(gate?.by === "gate", "a send must come straight after a read by the gate");
  assert.deepEqual(
    blockers(gate).map(({ name }) => name),
    [],
    "sent in spite of a fault",
  );
  assert.deepEqual(request.move, gate.order.move);
  assert(request.sendBy > gate.at && request.sendBy <= gate.at + PASS_MS_MAX, "sendBy must be bound to the read");
}

function checkProof({ request, reply, reads, gate: first }: Sent, gate: Read) {
  assert(reply === null || reply.result === "unknown", "sent again after the wallet accepted");
  const answerable =
    reply?.result === "unknown"
      ? Math.max(reply.sentAt + LIMITS.requestTimeoutMs, reply.askingUntil ?? 0)
      : request.sendBy + LIMITS.requestTimeoutMs;
  const isClean = (read: Read) =>
    leavesNoTrace(request.move, read.choice.phase) && !blockers(read).some((it) => it.spoilsProof);
  const streak = reads.slice(reads.findLastIndex((read) => !isClean(read)) + 1);
  const [from, until] = [streak[0], streak.at(-1)];
  assert(from && until, "sent again although the last read proved nothing");
  assert(!until.choice.withheld || !negotiated(request.move), "sent again without the Core Node's word");
  assert.notEqual(until.choice.setting, "mainnet", "sent again on mainnet");
  assert.notEqual(first.choice.setting, "a wallet that asks its user", "sent again while a user could still approve");
  assert(until.at - Math.max(from.at, answerable) >= LIMITS.settleMs, "sent again before the request had settled");
  assert.equal(gate.advanced, first.advanced, "sent again on a channel that the proof was not about");
}

function checkSuccess(read: Read | undefined, reads: Read[], vouched: boolean) {
  assert(read?.by === "follower", "confirmed without a read");
  const move = read.order.move as Move;
  assert(isDone(move, read.choice.phase), "confirmed with no evidence");
  assert(!read.blind || offChain(move), "confirmed while an indexer was down");
  const amountShown = reads.some(({ choice }) => choice.phase !== "amount hidden");
  assert(move.asset === "::" || amountShown || vouched, "confirmed without seeing the amount");
}

/** How many steps have confirmed, whether the root is an operation or a workflow. */
export function confirmedIn({ tree }: Walk): number {
  const context = tree.root.context as { ending?: string; finished?: { ending: string }[] };
  return (context.finished ?? [context]).filter(({ ending }) => ending === "confirmed").length;
}

/** Throws at the first broken rule. */
export function judgeSends(points: Walk[], saw: Witness) {
  const sends: Sent[] = [];
  let [activation, confirmed, vouched] = [0, 0, false];
  for (const point of points) {
    const { stimulus, read, request: answered, stale, taken } = point.last ?? {};
    const latest = sends.at(-1);
    if (stale) assert(!taken, "took a stale stimulus");
    vouched ||= stimulus?.type === "event" && stimulus.event.decision === "applied";
    if (read?.by === "follower") latest?.reads.push(read);
    if (answered && latest && stimulus?.type === "done") latest.reply = stimulus.output as Reply;
    if (read?.by === "gate" && blockers(read).length > 0) saw("a fault at the gate");
    if (confirmedIn(point) > confirmed) {
      if (read?.by !== "claim") checkSuccess(read, latest?.reads ?? [], vouched);
      confirmed++;
      saw("a confirmation");
    }

    const awaited = awaitedBy(point.tree).effects.filter(({ src }) => src === "send");
    assert(awaited.length <= 1, "two sends at once");
    if (!awaited[0] || awaited[0].activation === activation) continue;
    activation = awaited[0].activation;
    const request = awaited[0].input as Request;
    checkGate(request, read);
    assert.equal(nodesOf(point.tree.root).at(-1)!.machine, machineOf(request.move), "sent by another move's machine");
    assert(!sends.some((it) => it.request.id === request.id), "a request's id was used twice");
    const earlier = sends.filter(({ gate }) => gate.order.step === read.order.step);
    const mayHaveActed = earlier.filter(({ reply }) => reply?.result !== "rejected" && reply?.result !== "unsent");
    assert(mayHaveActed.length < SENDS_MAX, "sent too often");
    const previous = earlier.at(-1);
    if (!previous) {
      assert.equal(confirmed, new Set(sends.map(({ gate }) => gate.order.step)).size, "an earlier step is unconfirmed");
    } else if (previous.reply?.result === "rejected" || previous.reply?.result === "unsent") {
      saw("a resend after a refusal");
    } else {
      checkProof(previous, read);
      saw("a resend after proof");
    }
    sends.push({ request, gate: read, reply: null, reads: [] });
    saw("a send");
  }
}
