import { highestOf } from "../../../../machines/evm/transaction/fees.ts";
import type { Attempt, GasPrice } from "../../../../machines/evm/transaction/model.ts";
import type { Transaction } from "../../../store/store.ts";
import { isOpen, noncesOf, recordsIn, type TransactionRecord } from "../records.ts";

type Fill = TransactionRecord["fills"][number] & { id: string; operationId: string };

/** What the store has signed on one nonce of an account. */
export interface Holders {
  /** The open operation's transaction that has it as its own nonce. */
  transaction: TransactionRecord | undefined;
  /** The latest fill of it by each open operation. */
  fills: Fill[];
  /** The highest price at which abandoned operations signed on it. */
  abandoned: GasPrice | null;
}

export async function holdersOf(tx: Transaction, scope: string, nonce: number): Promise<Holders> {
  const [open, ended]: [TransactionRecord[], TransactionRecord[]] = [[], []];
  for (const record of await recordsIn(tx, scope))
    if (noncesOf(record).includes(nonce)) ((await isOpen(tx, record.operationId)) ? open : ended).push(record);
  const fillsIn = ({ id, operationId, fills }: TransactionRecord): Fill[] =>
    fills.filter((fill) => fill.nonce === nonce).map((fill) => ({ ...fill, id, operationId }));
  const oldestFirst = open.sort((a, b) => a.nonce - b.nonce).flatMap(fillsIn);
  return {
    transaction: open.find((record) => record.nonce === nonce),
    fills: [...new Map(oldestFirst.map((fill) => [fill.operationId, fill])).values()],
    abandoned: highestOf(
      ended.flatMap((record): GasPrice[] => (record.nonce === nonce ? record.attempts : fillsIn(record))),
    ),
  };
}

/** The other open operation whose turn it is on the nonce. A fill that the node has turned down keeps nobody out. */
export const otherHolder = ({ transaction, fills }: Holders, own: string): string | undefined =>
  [...(transaction ? [transaction] : []), ...fills.filter(({ underpriced }) => !underpriced)]
    .map(({ operationId }) => operationId)
    .find((operationId) => operationId !== own);

/** The price of an abandoned transaction on the nonce, where the node is known to hold it against a fill. */
export const contestedPrice = ({ fills, abandoned }: Holders): GasPrice | null =>
  fills.length > 0 && fills.every(({ underpriced }) => underpriced) ? abandoned : null;

/** Without their bytes, which must not reach a machine's context. */
export const attemptsOf = ({ attempts }: TransactionRecord): Attempt[] =>
  attempts.map(({ hash, kind, gas, maxFee, tip }) => ({ hash, kind, gas, maxFee, tip }));
