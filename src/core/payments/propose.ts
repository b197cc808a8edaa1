import { grouped, positive, saturatingSub } from "../../../machines/amount.ts";
import type { Refusal } from "../../../machines/refusal.ts";
import type { Proposal } from "../action.ts";
import { lastingRefusals } from "../intents.ts";
import type { OpenCore } from "../open.ts";
import { sumOf, type Amounts } from "../policy/evaluate.ts";
import type { Draft } from "../proposal.ts";
import { fundsRefusals } from "./funds.ts";
import { aboutPayment, describePayment, firstFew, labelOf, type MemoPayment, type PaymentsPlan } from "./model.ts";
import { isMade, latestFor, planKeyOf, repeatRefusals, repeatRisks, standingOf } from "./once.ts";
import { draftFor, forEachPayment, packFor } from "./requests.ts";

export interface PaymentsPreview {
  /** The payments that this run makes. */
  steps: { description: string }[];
  /** What they come to, and the most that their fees may, by the policy's name for each asset. */
  totals: Amounts;
  fee_limits: Amounts;
  /** How many an earlier run has paid or started. */
  made_earlier: number;
}

interface Due {
  index: number;
  payment: MemoPayment;
  draft: Draft;
  principal: Amounts;
  fees: Amounts;
}

const nonzero = (amounts: Amounts): Amounts =>
  Object.fromEntries(Object.entries(amounts).filter(([, it]) => positive(it)));
const listOf = (amounts: Amounts): string =>
  Object.entries(amounts)
    .map(([asset, amount]) => `${grouped(amount)} ${asset}`)
    .join(", ") || "nothing";

function dueOf(index: number, payment: MemoPayment, draft: Draft): Due {
  const { amounts, assets } = draft.spending;
  const principal = { [assets[0] ?? payment.asset]: payment.amount };
  const rest = Object.entries(amounts).map(
    ([asset, most]) => [asset, saturatingSub(most, principal[asset] ?? "0")] as const,
  );
  return { index, payment, draft, principal, fees: nonzero(Object.fromEntries(rest)) };
}

/** Each payment is planned again when its turn comes, which may be hours later, so its fees have room to double. */
const shareOf = ({ principal, fees }: Due): Amounts => sumOf([principal, fees, fees]);

const needsOf = (due: Due[]): PaymentsPlan["needs"] =>
  [...new Set(due.map(({ payment }) => payment.chain))].map((chain) => ({
    chain,
    amounts: sumOf(due.filter(({ payment }) => payment.chain === chain).map(({ draft }) => draft.spending.amounts)),
  }));

/** A busy lock is no refusal here, since each payment waits its turn. */
async function refusalsOf(core: OpenCore, planKey: string, { index, payment, draft }: Due): Promise<Refusal[]> {
  const pack = packFor(core, payment);
  const refusals = [
    ...(await core.store.transact((tx) => repeatRefusals(core, tx, planKey, payment))),
    ...lastingRefusals(draft),
    ...(pack.policy?.check?.(core.policy().file, { action: draft.action, plan: draft.plan as never }) ?? []),
  ];
  return refusals.map((it) => aboutPayment(index, it));
}

async function risksOf(core: OpenCore, due: Due[]): Promise<string[]> {
  const rows = new Map<string, number[]>();
  for (const { index, payment, draft } of due)
    for (const risk of [
      ...((draft.preview.risks ?? []) as string[]),
      ...(await core.store.transact((tx) => repeatRisks(core, tx, payment))),
    ])
      rows.set(risk, [...(rows.get(risk) ?? []), index]);
  return [...rows].map(
    ([risk, [first = 0, ...rest]]) => `${labelOf(first)}${rest.length > 0 ? ` and ${rest.length} more` : ""}: ${risk}`,
  );
}

export async function proposePayments(
  { payments }: { payments: MemoPayment[] },
  core: OpenCore,
  idempotencyKey: string | null,
): Promise<Proposal<PaymentsPlan, PaymentsPreview>> {
  const key = planKeyOf(idempotencyKey ?? "");
  let checked = 0;
  const rows = await forEachPayment(payments, async (payment, index) => {
    const earlier = await core.store.transact((tx) => latestFor(core, tx, key, payment));
    const row =
      earlier && isMade(earlier)
        ? { payment, earlier: standingOf(earlier) }
        : dueOf(index, payment, await draftFor(core, payment));
    core.emit("planning", { checked: ++checked, total: payments.length });
    return row;
  });
  const due = rows.filter((row) => "draft" in row);
  const [drafts, madeEarlier] = [due.map(({ draft }) => draft), rows.length - due.length];
  const each = <T>(pick: (draft: Draft) => T[]): T[] => [...new Set(drafts.flatMap(pick))];
  const [totals, feeLimits] = [
    sumOf(due.map(({ principal }) => principal)),
    sumOf(due.flatMap(({ fees }) => [fees, fees])),
  ];
  const refusals = (await Promise.all(due.map((row) => refusalsOf(core, key, row)))).flat();
  const chains = each(({ chain }) => [chain]);
  const [[only], needs] = [payments, needsOf(due)];
  const count =
    madeEarlier > 0 ? `the ${due.length} of ${rows.length} payments that are not yet made` : `${rows.length} payments`;
  return {
    summary: only && rows.length === 1 ? describePayment(only) : `Make ${count}`,
    ...{
      chains,
      chain: chains.length === 1 ? chains[0] : "multiple",
      locks: [],
      live: drafts.some(({ live }) => live),
    },
    plan: {
      key,
      needs,
      payments: rows.map((row) =>
        "draft" in row
          ? { payment: row.payment, locks: row.draft.locks ?? [], share: shareOf(row), approval: row.draft.approval }
          : { ...row, locks: [], share: {}, approval: [] },
      ),
    },
    spending: {
      amounts: sumOf(due.map(shareOf)),
      assets: each(({ spending }) => spending.assets),
      recipients: each(({ spending }) => spending.recipients),
      companions: each(({ spending }) => spending.companions ?? []),
    },
    // A payment that is refused may have no price, so the sum would say nothing.
    refusals: refusals.length > 0 ? firstFew(refusals) : await fundsRefusals(needs, core),
    approval: due.flatMap(({ index, draft }) => draft.approval.map((reason) => `${labelOf(index)}: ${reason}`)),
    risks: await risksOf(core, due),
    review: [
      ["Total", listOf(totals)],
      ["Fees", `up to ${listOf(feeLimits)}`],
    ],
    preview: {
      steps: due.map(({ payment }) => ({ description: describePayment(payment) })),
      ...{ totals, fee_limits: feeLimits, made_earlier: madeEarlier },
    },
  };
}
