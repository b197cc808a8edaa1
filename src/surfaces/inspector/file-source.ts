import { basename } from "node:path";
import { EngineError, plainText } from "../../common/errors.ts";
import type { Registry } from "../../core/registry.ts";
import type { Recording } from "../../recording/file.ts";
import { changeOfContents, unseal } from "../../recording/seal.ts";
import { ReplayedOperation } from "../../recording/summary.ts";
import { changesOnly } from "./balances.ts";
import { rowOf } from "./report.ts";
import { matcherOf, searchTextOf } from "./search.ts";
import type { Reported, Source } from "./source.ts";
import type { Row } from "./views.ts";

/** Steps replayed for one request, so that a long recording never keeps the server from the next. */
const BATCH = 1000;

function reportedBy(replayed: ReplayedOperation): Reported & { text: string } {
  const { header, report: told, movements } = replayed.summary();
  const { ended, divergence, operation } = replayed;
  const report = told && { ...told, driven: false };
  const isEdited = divergence?.kind === "edited";
  const unverified: Row = {
    ...{ ...header, outcome: null, memo: null, planId: null },
    badge: isEdited
      ? { text: "Edited", tone: "bad" }
      : { text: ended ? "Not replayed" : "Replaying…", tone: "neutral" },
    ...(ended && !divergence && { status: "Its action cannot report on a recording." }),
  };
  const row = report ? rowOf(report, false) : unverified;
  const text = searchTextOf([
    ...[row.id, row.action, row.summary, row.memo, row.outcome, row.badge.text],
    ...(report ? [...report.txIds, ...report.steps.map(({ description }) => description)] : []),
    ...(report ? (operation.outside?.spending.recipients ?? []) : []),
    ...movements.movements.flatMap(({ kind, amount, counterparty }) => (kind === "fee" ? [] : [amount, counterparty])),
  ]);
  const balances = (): Promise<ReturnType<typeof changesOnly>> => Promise.resolve(changesOnly(movements.movements));
  return { row, report, text, balances, terms: "", unrecorded: null, incomplete: !ended };
}

export function fileSource(recording: Recording, path: string, registry: Registry): Source {
  const newestFirst = recording.operations.map((it) => new ReplayedOperation(it, registry)).reverse();
  const settled = new Map<ReplayedOperation, ReturnType<typeof reportedBy>>();

  function reported(replayed: ReplayedOperation): ReturnType<typeof reportedBy> {
    const known = settled.get(replayed) ?? reportedBy(replayed);
    if (replayed.ended) settled.set(replayed, known);
    return known;
  }

  function find(id: string): Promise<ReplayedOperation> {
    const found = newestFirst.find(({ operation }) => operation.about.id === id);
    const absent = (): Error => new EngineError("invalid_input", `This file has no operation "${plainText(id)}".`);
    return found ? Promise.resolve(found) : Promise.reject(absent());
  }

  return {
    ...{ registry, file: basename(path), edit: changeOfContents(recording)?.message ?? null },
    list({ limit, search, outcome }) {
      const isSearch = !!search || !!outcome;
      const needed = isSearch ? newestFirst : newestFirst.slice(0, limit);
      needed.reduce((left, replayed) => left - replayed.advance(left), BATCH);
      const matches = matcherOf(search);
      const found = (isSearch ? needed.filter(({ ended }) => ended) : needed)
        .map(reported)
        .filter(({ row, text }) => matches(text) && (!outcome || row.outcome === outcome));
      return Promise.resolve({
        operations: found.slice(0, limit).map(({ row }) => row),
        total: isSearch ? found.length : newestFirst.length,
        ...{ incomplete: needed.some(({ ended }) => !ended), overview: null },
      });
    },
    async report(id) {
      const replayed = await find(id);
      replayed.advance(BATCH);
      return reported(replayed);
    },
    async load(id, known) {
      const { operation } = await find(id);
      return known ?? { ...operation, entries: [...unseal(operation)] };
    },
    close: () => Promise.resolve(),
  };
}
