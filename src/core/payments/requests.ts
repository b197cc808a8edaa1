import pMap from "p-map";
import { canonical } from "../../common/digest.ts";
import { EngineError, redactingErrors } from "../../common/errors.ts";
import type { EngineCore } from "../core.ts";
import type { Pack, Payer } from "../pack.ts";
import { draftOf, requestOf, type Draft } from "../proposal.ts";
import { labelOf, type MemoPayment } from "./model.ts";

/** Public RPCs and indexers limit how fast they are asked. */
const AT_ONCE = 4;
const FAULTS_SHOWN = 10;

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

function requireNone(faults: string[]): void {
  if (faults.length === 0) return;
  const more = faults.length > FAULTS_SHOWN ? [`And ${faults.length - FAULTS_SHOWN} more.`] : [];
  throw new EngineError("invalid_input", [...faults.slice(0, FAULTS_SHOWN), ...more, "Nothing was sent."].join("\n"));
}

/** Does `work` for each payment. All the bad ones are named at once, so that a list is corrected in one go. */
export async function forEachPayment<T>(
  payments: MemoPayment[],
  work: (payment: MemoPayment, index: number) => Promise<T>,
): Promise<T[]> {
  const faults: string[] = [];
  const results = await pMap(
    payments,
    (payment, index) =>
      work(payment, index).catch((error: unknown) => {
        if (!(error instanceof EngineError)) throw error;
        const message = `${labelOf(index)}: ${error.message}`;
        if (error.code !== "invalid_input") throw new EngineError(error.code, message, error.refusals);
        faults[index] = message;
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
      const advice = "Remove one or, if both are meant, give each its own memo.";
      return first === index ? [] : `${labelOf(index)} repeats ${labelOf(first).toLowerCase()}. ${advice}`;
    }),
  );
  return payments;
}
