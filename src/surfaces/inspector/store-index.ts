import type { Outcome } from "../../core/action.ts";
import { entryOf } from "../../core/history/finished.ts";
import { endOfHistory, recordsBelow } from "../../core/history/pages.ts";
import type { HistoryEntry } from "../../core/history/records.ts";
import { reportOf, requireRun } from "../../core/operation-status.ts";
import type { Registry } from "../../core/registry.ts";
import type { Run } from "../../runtime/tables.ts";
import type { Store } from "../../store/store.ts";
import { matcherOf, searchTextOf } from "./search.ts";
import type { Search } from "./source.ts";

interface Indexed {
  text: string;
  outcome: Outcome;
}

function indexed(entry: HistoryEntry): Indexed {
  const { operationId, action, summary, outcome, memo, assets, recipients, txIds, movements } = entry;
  const moved = movements.flatMap(({ kind, amount, counterparty }) => (kind === "fee" ? [] : [amount, counterparty]));
  const fields = [operationId, action, summary, outcome, memo, ...assets, ...recipients, ...txIds, ...moved];
  return { outcome, text: searchTextOf(fields) };
}

/**
 * The searchable text of a store's finished operations, in memory. History's own index finds only whole terms, and
 * completing it for a store that is older than history is a write.
 */
export class StoreIndex {
  private readonly finished = new Map<string, Indexed>();
  private position = -Infinity;

  constructor(
    private readonly store: Store,
    private readonly registry: Registry,
  ) {}

  async filter(ids: string[], unfinished: Map<string, Run>, { search, outcome }: Search): Promise<string[]> {
    await this.catchUp();
    const [matches, found] = [matcherOf(search), [] as string[]];
    for (const id of ids) {
      const run = unfinished.get(id);
      const it = run ? this.ofRun(run) : (this.finished.get(id) ?? (await this.addEarlier(id)));
      if (matches(it.text) && (!outcome || it.outcome === outcome)) found.push(id);
    }
    return found;
  }

  private async catchUp(): Promise<void> {
    const [from, end] = [this.position, await this.store.transact(endOfHistory)];
    if (end === from) return;
    for await (const record of recordsBelow(this.store, end, {})) {
      if (record.position < from) break;
      if ("entry" in record) this.finished.set(record.entry.operationId, indexed(record.entry));
    }
    this.position = end;
  }

  private ofRun(run: Run): Indexed {
    return indexed(entryOf(run, reportOf(this.registry, run)));
  }

  private async addEarlier(id: string): Promise<Indexed> {
    const it = this.ofRun(await this.store.transact((tx) => requireRun(tx, id)));
    this.finished.set(id, it);
    return it;
  }
}
