import { grouped } from "../../../machines/amount.ts";
import { unanswered } from "../../core/approvals.ts";
import { raisedAlarms } from "../../core/events/alarms.ts";
import type { Fact } from "../../core/explanation.ts";
import { books, type Book } from "../../core/history/books.ts";
import { chainsChangedBy } from "../../core/history/differences.ts";
import type { IntentRecord } from "../../core/intents.ts";
import { intentOf } from "../../core/operation-status.ts";
import { CLOCK_KEY, clocks } from "../../runtime/stored-clock.ts";
import { runs } from "../../runtime/tables.ts";
import type { Transaction } from "../../store/store.ts";
import { amountsIn } from "../report-words.ts";
import { nameOfAsset, nameOfPlace } from "./balances.ts";
import type { OverviewView } from "./views.ts";

function whyStale({ stale, chain, unitemized }: Book, unfinished: IntentRecord[]): string | null {
  const [changedBy] = Object.values(unitemized);
  if (stale) return stale;
  if (unfinished.flatMap(chainsChangedBy).includes(chain)) return "An unfinished operation may have changed it.";
  return changedBy ? `${changedBy} may have changed it by more than is counted here.` : null;
}

/** What the store holds of balances, alarms and approvals. No wallet or chain is asked. */
export async function overviewOf(tx: Transaction): Promise<OverviewView> {
  const [kept, live, alarms, clock] = await Promise.all([
    tx.list(books),
    tx.list(runs),
    raisedAlarms(tx),
    tx.get(clocks, CLOCK_KEY),
  ]);
  // An intent expires by the engine's clock, which a correction or a devnet may have put ahead of the date.
  const { correction = 0, at = 0 } = clock ?? {};
  const waiting = await unanswered(tx, Math.max(Date.now() + correction, at));
  const unfinished = live.map(intentOf);
  const placeOrder = ({ chain, place }: Book): string => `${chain} ${place}`;
  return {
    balances: kept
      .sort((a, b) => placeOrder(a).localeCompare(placeOrder(b)))
      .map((book) => ({
        ...{ place: nameOfPlace(book.place), address: book.address, stale: whyStale(book, unfinished) },
        readAt: Object.values(book.readAt).sort()[0] ?? null,
        amounts: Object.entries(book.amounts).flatMap(([asset, amount]): Fact[] =>
          amount === "0" ? [] : [[nameOfAsset(asset, book.place), grouped(amount)]],
        ),
      })),
    alarms: alarms.map(({ problems, ...alarm }) => ({ ...alarm, problems: problems.map(({ message }) => message) })),
    // An intent's id is left out, since it is what `execute` takes.
    approvals: waiting.map(({ summary, review, spending, expiresAt }) => ({
      ...{ summary, expiresAt: expiresAt - correction },
      // Not the review, which may show a request's headers. The command shows that to whoever approves.
      terms: [
        ["At most", amountsIn(spending.amounts) || "nothing"],
        ...(review ?? []).filter(([label]) => label === "Destination"),
      ],
    })),
  };
}
