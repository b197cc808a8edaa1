export type Counts = Record<string, number>;

export interface Tally {
  operations: number;
  refused: number;
  restarts: number;
  fullDisks: number;
  clockSteps: number;
  breaches: number;
  punished: number;
  /** The breaches that could not be punished, by reason. */
  excused: Counts;
  /** By the operation that was under way, and whether its request had gone. */
  breachesDuring: Counts;
  /** The stopped operations whose L1 transaction was replaced or evicted, by wallet, transaction and fate. */
  displaced: Counts;
  lateArrivals: number;
  /** How the walks from stopped states ended: `free`, or the rule of the alarm. */
  walks: Counts;
  outcomes: Counts;
  actions: Counts;
  /** Why a person was asked, by rule. */
  asked: Counts;
}

export const emptyTally = (): Tally => ({
  operations: 0,
  refused: 0,
  restarts: 0,
  fullDisks: 0,
  clockSteps: 0,
  breaches: 0,
  punished: 0,
  excused: {},
  breachesDuring: {},
  displaced: {},
  lateArrivals: 0,
  walks: {},
  outcomes: {},
  actions: {},
  asked: {},
});

export const count = (counts: Counts, key: string): void => void (counts[key] = (counts[key] ?? 0) + 1);
