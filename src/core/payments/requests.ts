import pMap from "p-map";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { canonical } from "../../common/digest.ts";
import { EngineError, redactingErrors } from "../../common/errors.ts";
import type { EngineCore } from "../core.ts";
import type { Pack, Payer } from "../pack.ts";
import { draftOf, requestOf, type Draft } from "../proposal.ts";
import { aboutPayment, firstFew, labelOf, repeatOf, type MemoPayment } from "./model.ts";

/** Public RPCs and indexers limit how fast they are asked. */
export const AT_ONCE = 4;

export const packFor = ({ registry }: EngineCore, { chain }: { chain: string }): Pack & { payer: Payer } =>
  registry.packs.find(({ payer }) => payer?.chains.includes(chain)) as Pack & { payer: Payer };

async function requestFor(core: EngineCore, { memo: _memo, ...payment }: MemoPayment): ReturnType<Payer["request"]> {
  const pack = packFor(core, payment);
  return redactingErrors(async () => pack.payer.request(payment, await core.contextOf(pack)));
}

/** Has the payment's pack plan it, as it would be sent now. */
export async function draftFor(core: EngineCore, payment: MemoPayment): Promise<Draft> {
  const { action, input } = await requestFor(core, payment);
  return { ...(await draftOf(core, await requestOf(core, action, input))).draft, memo: payment.memo };
}

function requireNone(faults: Refusal[]): void {
  if (faults.length === 0) return;
  const shown = firstFew(faults);
  throw new EngineError(
    "invalid_input",
    [...shown.map(({ message }) => message), "Nothing was sent."].join("\n"),
    shown,
  );
}

/** Does `work` for each payment. All the bad ones are named at once, so that a list is corrected in one go. */
export async function forEachPayment<T>(
  payments: MemoPayment[],
  work: (payment: MemoPayment, index: number) => Promise<T>,
): Promise<T[]> {
  const faults: Refusal[] = [];
  const results = await pMap(
    payments,
    (payment, index) =>
      work(payment, index).catch((error: unknown) => {
        if (!(error instanceof EngineError)) throw error;
        const { code, message, refusals } = error;
        const own = refusals?.map((it) => aboutPayment(index, it));
        if (code !== "invalid_input") throw new EngineError(code, `${labelOf(index)}: ${message}`, own);
        faults[index] = aboutPayment(index, refusal("INVALID_PAYMENT", "valid", "not valid", message));
      }),
    { concurrency: AT_ONCE },
  );
  requireNone(faults.filter(Boolean));
  return results as T[];
}

/** The payments in their one spelling. Two that are equal are more often a slip than meant, and could not be told apart. */
export async function normalizePayments(core: EngineCore, typed: MemoPayment[]): Promise<MemoPayment[]> {
  const payments = await forEachPayment(typed, async (it) => ({
    ...(await requestFor(core, it)).payment,
    ...(it.memo && { memo: it.memo.normalize() }),
  }));
  const spelt = payments.map(canonical);
  requireNone(
    spelt.flatMap((text, index) => {
      const first = spelt.indexOf(text);
      return first === index ? [] : repeatOf(index, first);
    }),
  );
  return payments;
}
