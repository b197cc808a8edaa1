import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { txidOf } from "../../machines/stp/model/evidence.ts";
import type { LedgerRow, StoredRows } from "../../machines/stp/model/observation.ts";
import { checkAgainstLedger, onFirstMeeting, revokedBelowIn } from "../../machines/stp/rules/generations.ts";
import { updateRows, type RowsRead } from "../../machines/stp/rules/stored-rows.ts";
import { ledgerRowsOf } from "../../src/packs/stp/evidence/ledger-rows.ts";
import { NO_ROWS } from "../../src/packs/stp/evidence/stored-rows.ts";
import { REQUESTS, START, txid, WALLET } from "./moves.ts";
import { evidenceOf, healthyWorld, ledgerEntry, makeDormant } from "./world.ts";
import { SEED } from "../support/seed.ts";

/** One generation of a channel, and how much of it the engine saw. */
const generation = fc.record({
  lastHeight: fc.nat(40),
  /** The engine sent its opening. */
  opened: fc.boolean(),
  /** The height at which the engine read it while it was ready, unless that is past `lastHeight`. */
  readAt: fc.option(fc.nat(40), { freq: 4 }),
  /** The engine read the wallet's record of it after its close. */
  readClosed: fc.boolean(),
  /** A request at its last height was lost, and the Core Node kept the revocation secret. */
  leaked: fc.boolean(),
  /** The ledger could be read. */
  ledgerUp: fc.boolean(),
});
type Generation = typeof generation extends fc.Arbitrary<infer T> ? T : never;

const pointOf = (index: number) => `${txid(`point ${index} `)}:0`;

const rowOf = (operation: string, index: number, l2Height: number, legacy = false): LedgerRow => ({
  direction: operation === "ascending" ? "ascending" : "descending",
  ...{ operation, l2Height, legacy },
  l1TxIds: operation === "ascending" ? [txidOf(pointOf(index))] : [],
  outpoints: operation === "ascending" ? [pointOf(index)] : [],
});

function readOf(index: number, height: number, closed: boolean, ledger: LedgerRow[] | null): RowsRead {
  const world = healthyWorld(REQUESTS.unlock, START);
  const state = { point: pointOf(index), height };
  Object.assign(world.channel, state);
  Object.assign(world.safety, state, { remoteCommitment: `remote ${index} ${height}` });
  world.l1.spent = Array.from({ length: index + Number(closed) }, (_, earlier) => pointOf(earlier));
  if (closed) {
    makeDormant(world, 0, state.point);
    world.wallet.inactiveChannel!.height = height;
  }
  return { ...evidenceOf(world), owner: WALLET.address, ledger };
}

/** For each read of a ready channel: what the rules say, and the heights that earlier generations really revoked. */
function play(generations: Generation[]): { said: number | null; real: number }[] {
  const answers = [];
  const ledger: LedgerRow[] = [];
  let [rows, real]: [StoredRows, number] = [NO_ROWS, 0];
  for (const [index, { lastHeight, opened, readAt, readClosed, leaked, ledgerUp }] of generations.entries()) {
    const read = (height: number, closed: boolean) =>
      updateRows(rows, readOf(index, height, closed, ledgerUp ? [...ledger] : null));
    // The engine notes an opening, and a request, before it sends one, and reads the channel just before that.
    if (opened && index > 0) rows = updateRows(rows, readOf(index - 1, generations[index - 1]!.lastHeight, true, null));
    if (opened && rows.earlierGenerations)
      rows = { ...rows, earlierGenerations: { ...rows.earlierGenerations, succeeded: true } };
    ledger.push(rowOf("ascending", index, ledger.length + 1));
    for (const height of [
      ...(readAt === null ? [] : [Math.min(readAt, lastHeight)]),
      ...(leaked ? [lastHeight] : []),
    ]) {
      rows = read(height, false);
      answers.push({ said: revokedBelowIn(rows, true), real });
    }
    if (leaked)
      rows = { ...rows, possibleRevocations: [...rows.possibleRevocations, { requestId: "lost", height: lastHeight }] };
    ledger.push(rowOf("close", index, ledger.length + 1));
    if (readClosed) rows = read(lastHeight, true);
    real = Math.max(real, lastHeight + Number(leaked));
  }
  return answers;
}

const histories = fc.array(generation, { minLength: 1, maxLength: 5 });

describe("revokedBelow", () => {
  it("is unknown, or no lower than what earlier generations revoked, whatever the engine missed", () => {
    fc.assert(
      fc.property(histories, (generations) => {
        expect(play(generations).filter(({ said, real }) => said !== null && said < real)).toEqual([]);
      }),
      { seed: SEED, numRuns: 1000 },
    );
  });

  it("is exact when the engine opened and read every generation", () => {
    fc.assert(
      fc.property(histories, (generations) => {
        const answers = play(
          generations.map((it) => ({ ...it, opened: true, readAt: it.readAt ?? 0, ledgerUp: true })),
        );
        expect(answers.map(({ said }) => said)).toEqual(answers.map(({ real }) => real));
      }),
      { seed: SEED, numRuns: 300 },
    );
  });
});

describe("the part of a ledger that is recorded", () => {
  const operation = fc.constantFrom("ascending", "splicing_out", "close", "force_close", "unknown");
  const ledgers = fc.array(fc.tuple(operation, fc.nat(2), fc.nat(30), fc.boolean()), { maxLength: 80, size: "max" });

  it("is short, and gives the same answers as the whole", () => {
    fc.assert(
      fc.property(ledgers, fc.nat(3), fc.boolean(), (drawn, stored, opening) => {
        const whole = drawn.map((it) => rowOf(...it));
        const world = healthyWorld(REQUESTS.unlock, START);
        if (opening) makeDormant(world, 1, pointOf(1));
        const wallet = { ...world.wallet, channel: opening ? null : { ...world.channel, point: pointOf(1) } };
        const checkpoint = { ...world.memory.channel!, point: pointOf(0), generation: stored };
        const crossings = whole.map((row) => ({ ...row, entry: ledgerEntry(row.direction, row) }));
        const part = ledgerRowsOf(crossings, wallet, checkpoint);
        expect(part.length).toBeLessThanOrEqual(4 + 8 * (stored + 2));
        expect(onFirstMeeting(wallet, part)).toEqual(onFirstMeeting(wallet, whole));
        const earlierGenerations = { revokedBelow: 3, sealed: false, succeeded: false };
        const next = { ...checkpoint, point: pointOf(1), generation: stored + 1 };
        for (const now of opening ? [checkpoint] : [checkpoint, next]) {
          const rows = { ...NO_ROWS, earlierGenerations, checkpoint: now };
          expect(checkAgainstLedger(rows, part)).toEqual(checkAgainstLedger(rows, whole));
        }
      }),
      { seed: SEED, numRuns: 300 },
    );
  });
});
