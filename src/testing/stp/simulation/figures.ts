import { NO_OPERATION } from "./breach.ts";
import type { Counts, Stats } from "./stats.ts";

const OUTCOMES = ["confirmed", "failed", "blocked", "needs_operator"];

export const total = (counts: Counts): number => Object.values(counts).reduce((sum, count) => sum + count, 0);
export const percent = (part: number, { operations }: Pick<Stats, "operations">): string =>
  ((100 * part) / (operations || 1)).toFixed(2);
const among = (counts: Counts, wanted: (key: string) => boolean): number =>
  total(Object.fromEntries(Object.entries(counts).filter(([key]) => wanted(key))));

type Row = [name: string, valueIn: (stats: Stats) => number | string];

const ROWS: Row[] = [
  ["Operations", (it) => it.operations],
  ...OUTCOMES.map((outcome): Row => [`  ${outcome}`, (it) => it.outcomes[outcome] ?? 0]),
  ["Ended without a person, %", (it) => percent(it.operations - (it.outcomes.needs_operator ?? 0), it)],
  ["Confirmed, %", (it) => percent(it.outcomes.confirmed ?? 0, it)],
  ["Refused at the start", (it) => it.refused],
  ["Crashes and failed writes", (it) => it.restarts],
  ["Full disks", (it) => it.fullDisks],
  ["Steps of the clock", (it) => it.clockSteps],
  ["Operations from over 100 coins", (it) => it.byCoins["101 to 500"] ?? 0],
  ["Moves of the fee rate", (it) => it.feeMoves],
  ["Fees reported to the sat", (it) => it.exactFees],
  ["Overcharges flagged", (it) => it.overcharges.flagged ?? 0],
  ["Overcharges in an unproven step", (it) => it.overcharges.unproven ?? 0],
  ["Backups restored", (it) => total(it.restores)],
  ["Concurrent callers", (it) => it.callers],
  ["Errors with secrets", (it) => it.leakyErrors],
  ["Late duplicates noticed", (it) => it.lateArrivals],
  ["Transactions replaced or evicted", (it) => total(it.displaced)],
  ["Walks that ended free", (it) => it.walks.free ?? 0],
  ["Walks that ended with an alarm", (it) => among(it.walks, (end) => end !== "free")],
  ["Breaches", (it) => it.breaches],
  ["  during an operation", (it) => among(it.breachesDuring, (during) => during !== NO_OPERATION)],
  ["  during a splice", (it) => among(it.breachesDuring, (during) => during.includes("splicing"))],
  ["  punished", (it) => it.punished],
];
/** Each figure's name, and then its value in each column. */
export const figuresOf = (columns: Stats[]): (number | string)[][] =>
  ROWS.map(([name, valueIn]) => [name, ...columns.map(valueIn)]);
