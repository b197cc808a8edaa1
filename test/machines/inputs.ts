import type { Attempt, Reply } from "../../machines/model/attempt.ts";
import type { MoveKind } from "../../machines/model/move.ts";
import { baselineOf } from "../../machines/rules/gate.ts";
import { evidenceOf, healthyWorld, KINDS, LIMITS, moveOf, orderOf, START, TERMS } from "./world.ts";

const plans = (...kinds: MoveKind[][]) => kinds.map((it) => ({ terms: TERMS, moves: it.map(moveOf) }));

const REPLIES: (Reply | null)[] = [
  null,
  { at: START, result: "unknown", error: "timeout", sentAt: START - 5000, askingUntil: null },
  { at: START, result: "accepted", reservationId: "ours", txs: [] },
];

const watches = KINDS.flatMap((kind) =>
  REPLIES.map((reply) => {
    const attempt: Attempt = {
      request: { id: "op/0/1", move: moveOf(kind), channelId: "channel", sendBy: START, expiresAt: START + 5000 },
      baseline: baselineOf(evidenceOf(healthyWorld(kind, START), false))!,
      limits: LIMITS,
      reply,
      sighting: null,
      vouched: null,
      watchedMs: 0,
      quietMs: 0,
    };
    return { order: orderOf(kind), attempt };
  }),
);

const INPUTS: Record<string, unknown[]> = {
  enter: plans(["splicing_in"], ["splicing_in", "unlock"], ["open", "splicing_in", "unlock"]),
  exit: plans(
    ["splicing_out"],
    ["lock", "splicing_out"],
    ["lock_with_expand", "splicing_out"],
    ["unlock", "lock_with_expand", "splicing_out"],
  ),
  ...Object.fromEntries(
    KINDS.map((kind) => [kind.replaceAll("_", "-"), [orderOf(kind), { ...orderOf(kind), step: 1 }]]),
  ),
  gate: KINDS.flatMap((kind) => [true, false].map((begun) => ({ order: orderOf(kind), begun }))),
  "unknown-result": watches,
  tracking: watches.map((watch) => ({ ...watch, milestone: "booked" })),
};

export function inputFor(machineId: string, pick: number): unknown {
  const inputs = INPUTS[machineId];
  if (!inputs) throw new Error(`Add inputs for the "${machineId}" machine to test/machines/inputs.ts.`);
  return inputs[pick % inputs.length];
}
