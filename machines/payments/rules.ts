import type { Cleared, PaymentState, Standing, Turn } from "./turn.ts";

export interface Row extends Standing {
  chain: string;
  /** Those that its operation takes. */
  locks: string[];
  /** How often it could not be started for a reason that may pass. */
  setbacks?: number;
}

/** A row's new standing, by its index. */
export type Change = Standing & { index: number };

/** The locks that some operation holds. A `stuck` holder waits for a person. */
export type HeldLocks = Record<string, { operationId: string; stuck: boolean }>;

export interface Look {
  changes: Change[];
  held: HeldLocks;
  cancelled: boolean;
}

export interface LookRequest extends Omit<Look, "changes"> {
  /** The rows whose operations have not ended. */
  open: (Pick<Change, "index" | "state"> & { operationId: string })[];
  /** Those that the waiting rows need. */
  locks: string[];
  /** Whether to wait a while for something to differ from the above. */
  patient: boolean;
  /** Whether operations that wait for a person are to look again. */
  recheck: boolean;
}

export interface PlanInput {
  /** What the payments on each chain need together, with their highest fees. */
  needs: { chain: string; amounts: Record<string, string> }[];
  rows: Row[];
}

export interface PlanContext extends PlanInput, Omit<Look, "changes"> {
  recheck: boolean;
  /** The rows whose turn came last. Of those, `turns` are yet to be judged, and `cleared` to be started. */
  due: number[];
  turns: Turn[];
  cleared: Cleared[];
}

/** For each chain. Nodes keep only so many unmined transactions of one account, by default 16 for certain. */
const SENDING_MAX = 16;
/** For each chain. A block can take many minutes to be final, and each unfinished operation is live state. */
const UNDER_WAY_MAX = 200;
const SETBACKS_MAX = 5;

export const countOf = (rows: Standing[], ...states: PaymentState[]): number =>
  rows.filter(({ state }) => states.includes(state)).length;

/** The rows that may start now, in order: each needs its locks free, and no two may share one. */
export function dueRows({ rows, held, cancelled }: Pick<PlanContext, "rows" | "held" | "cancelled">): number[] {
  const roomOn = (chain: string): number => {
    const there = rows.filter((row) => row.chain === chain);
    return Math.min(SENDING_MAX - countOf(there, "sending"), UNDER_WAY_MAX - countOf(there, "sending", "settling"));
  };
  const rooms = new Map([...new Set(rows.map(({ chain }) => chain))].map((chain) => [chain, roomOn(chain)]));
  const taken = new Set(Object.keys(held));
  const due: number[] = [];
  for (const [index, { state, chain, locks }] of rows.entries()) {
    const room = rooms.get(chain) ?? 0;
    if (cancelled || room <= 0 || state !== "waiting" || locks.some((lock) => taken.has(lock))) continue;
    for (const lock of locks) taken.add(lock);
    rooms.set(chain, room - 1);
    due.push(index);
  }
  return due;
}

const waitingRows = ({ rows, cancelled }: PlanContext): Row[] =>
  cancelled ? [] : rows.filter(({ state }) => state === "waiting");

/** Whether something will change with nobody acting. */
export const goesOnByItself = (context: PlanContext): boolean =>
  countOf(context.rows, "sending", "settling") > 0 ||
  waitingRows(context).some(({ locks }) => locks.every((lock) => !context.held[lock]?.stuck));

export const needsPerson = (context: PlanContext): boolean =>
  countOf(context.rows, "stopped") + waitingRows(context).length > 0;

export const lookRequestOf = (context: PlanContext, patient: boolean): LookRequest => ({
  open: context.rows.flatMap(({ state, operationId }, index) =>
    operationId && ["sending", "settling", "stopped"].includes(state) ? { index, state, operationId } : [],
  ),
  locks: [...new Set(waitingRows(context).flatMap(({ locks }) => locks))],
  ...{ held: context.held, cancelled: context.cancelled, recheck: context.recheck, patient },
});

/** A change to `waiting` with a refusal is a setback. After too many the row ends, with nothing sent. */
export function withChanges(rows: Row[], changes: Change[]): Row[] {
  const changed = [...rows];
  for (const { index, ...standing } of changes) {
    const { chain = "", locks = [], setbacks = 0 } = rows[index] ?? {};
    const isSetback = standing.state === "waiting" && !!standing.refusal;
    const state = isSetback && setbacks + 1 >= SETBACKS_MAX ? "unpaid" : standing.state;
    changed[index] = {
      ...standing,
      state,
      chain,
      locks,
      ...(state === "waiting" && { setbacks: setbacks + Number(isSetback) }),
    };
  }
  return changed;
}
