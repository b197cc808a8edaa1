import assert from "node:assert/strict";
import type { Reply, Request } from "../../machines/model/attempt.ts";
import { awaitedBy } from "../../src/runtime/tree.ts";
import { isMined } from "./phases.ts";
import type { Read, Walk } from "./walk.ts";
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

export interface Tally {
  sends: number;
  resendsAfterRefusal: number;
  resendsAfterProof: number;
  stoppedByFault: number;
  confirmations: number;
}

const blockers = ({ faults, order }: Read) => faults.filter((it) => !it.spares.includes(order.move.kind));

function checkGate(request: Request, gate: Read | undefined): asserts gate {
  assert(gate?.phase === null, "a send must come straight after a read by the gate");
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
  const isClean = ({ phase, faults }: Read) => phase === "nothing" && !faults.some((it) => it.spoilsProof);
  const streak = reads.slice(reads.findLastIndex((read) => !isClean(read)) + 1);
  const [from, until] = [streak[0], streak.at(-1)];
  assert(from && until, "sent again although the last read proved nothing");
  assert(!until.withheld, "sent again without the Core Node's word");
  assert(until.at - Math.max(from.at, answerable) >= LIMITS.settleMs, "sent again before the request had settled");
  assert.equal(gate.advanced, first.advanced, "sent again on a channel that the proof was not about");
}

/** How many steps have confirmed, whether the root is an operation or a workflow. */
function confirmedIn({ tree }: Walk): number {
  const context = tree.root.context as { ending?: string; finished?: { ending: string }[] };
  return (context.finished ?? [context]).filter(({ ending }) => ending === "confirmed").length;
}

/** Throws at the first broken rule, and counts what it saw, so that the caller can tell that it saw anything. */
export function judge(points: Walk[], tally: Tally) {
  const sends: Sent[] = [];
  let [activation, confirmed] = [0, 0];
  for (const point of points) {
    const { stimulus, read, request: answered, stale, taken } = point.last ?? {};
    const latest = sends.at(-1);
    if (stale) assert(!taken, "took a stale stimulus");
    if (read?.phase) latest?.reads.push(read);
    if (answered && latest && stimulus?.type === "done") latest.reply = stimulus.output as Reply;
    if (read?.phase === null && blockers(read).length > 0) tally.stoppedByFault++;
    if (confirmedIn(point) > confirmed) {
      assert(read?.phase && isMined(read.order.move, read.phase), "confirmed with no evidence");
      confirmed++;
      tally.confirmations++;
    }

    const awaited = awaitedBy(point.tree).effects.filter(({ src }) => src === "send");
    assert(awaited.length <= 1, "two sends at once");
    if (!awaited[0] || awaited[0].activation === activation) continue;
    activation = awaited[0].activation;
    const request = awaited[0].input as Request;
    checkGate(request, read);
    assert(!sends.some((it) => it.request.id === request.id), "a request's id was used twice");
    const earlier = sends.filter(({ gate }) => gate.order.step === read.order.step);
    const mayHaveActed = earlier.filter(({ reply }) => reply?.result !== "rejected" && reply?.result !== "unsent");
    assert(mayHaveActed.length < SENDS_MAX, "sent too often");
    const previous = earlier.at(-1);
    if (!previous) {
      assert.equal(confirmed, new Set(sends.map(({ gate }) => gate.order.step)).size, "an earlier step is unconfirmed");
    } else if (previous.reply?.result === "rejected" || previous.reply?.result === "unsent") {
      tally.resendsAfterRefusal++;
    } else {
      checkProof(previous, read);
      tally.resendsAfterProof++;
    }
    sends.push({ request, gate: read, reply: null, reads: [] });
    tally.sends++;
  }
}
