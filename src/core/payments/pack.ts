import { setTimeout } from "node:timers/promises";
import { paymentsMachine } from "../../../machines/payments/plan.ts";
import type { PlanInput } from "../../../machines/payments/rules.ts";
import type { OperationAction } from "../action.ts";
import { PAYMENTS_SEND } from "../intents.ts";
import type { OpenCore } from "../open.ts";
import type { Pack } from "../pack.ts";
import { fundsRefusals } from "./funds.ts";
import { look } from "./look.ts";
import { inputFor, type MemoPayment, type PaymentsInput, type PaymentsPlan } from "./model.ts";
import { identifyPlan } from "./once.ts";
import { proposePayments, type PaymentsPreview } from "./propose.ts";
import { paymentsReporter, type PaymentsReport } from "./report.ts";
import { normalizePayments } from "./requests.ts";
import { preparePayments, startPayments } from "./start.ts";

export type PaymentsAction = OperationAction<
  typeof PAYMENTS_SEND,
  PaymentsInput,
  PaymentsPlan,
  PaymentsPreview,
  PaymentsReport,
  OpenCore,
  { payments: MemoPayment[] }
>;

interface Recorded {
  payments: MemoPayment[];
}

const actionFor = (chains: string[]): PaymentsAction => ({
  id: PAYMENTS_SEND,
  kind: "operation",
  title: "Pay one recipient or many",
  description:
    "Pays a list of recipients, on any chains, under one intent. Preparing the same list again pays only those who are not yet paid.",
  keywords: ["transfer", "send", "payroll", "batch", "invoice"],
  featured: true,
  input: inputFor(chains),
  normalize: async ({ payments }, core) => ({ payments: await normalizePayments(core, payments) }),
  identify: ({ payments }, key, core) => identifyPlan(core, payments, key),
  propose: proposePayments,
  start: ({ payments, needs }) => ({
    machine: paymentsMachine.id,
    input: {
      needs,
      rows: payments.map(({ payment: { chain }, locks, earlier }) => ({ state: "waiting", ...earlier, chain, locks })),
      // The machine does not read these. They are here so that a recording says who is paid.
      payments: payments.map(({ payment }) => payment),
    } satisfies PlanInput & Recorded,
  }),
  ...paymentsReporter,
  movements: () => ({ movements: [] }),
});

const EVENTS: Record<string, string> = {
  checkFunds: "Read the balances",
  sleep: "Waited",
  look: "Looked at the payments",
  preparePayments: "Prepared payments",
  startPayments: "Started payments",
};

const packFor = (chains: string[]): Pack<readonly [PaymentsAction], OpenCore> => ({
  id: "payments",
  chains,
  connect: (_host, core) => core as OpenCore,
  actions: [actionFor(chains)],
  machines: [paymentsMachine],
  effects: {
    checkFunds: { kind: "read", run: fundsRefusals },
    sleep: { kind: "read", run: (ms: number, _core, { signal }) => setTimeout(ms, null, { signal }) },
    look: { kind: "read", run: look },
    preparePayments: { kind: "idempotent", run: preparePayments },
    startPayments: { kind: "idempotent", run: startPayments },
  },
  explain: {
    planIn: ({ payments }: Recorded) => ({ payments: payments.map((payment) => ({ payment })) }),
    event: ({ effect, stimulus }) =>
      stimulus?.type === "done" ? { event: EVENTS[effect ?? ""] ?? "", tone: "plain" } : undefined,
  },
  cancelEvent: () => ({ type: "RECHECK" }),
  // Its pauses must not make a devnet's time pass under the payments that are under way.
  waitsInRealTime: true,
});

/** By their chains. A worker opens an engine for each job, and a pack's machines are checked once. */
const made = new Map<string, Pack>();

/** The pack of `payments.send`, where any of these packs can pay. */
export function paymentsFor(packs: readonly Partial<Pack>[]): Pack[] {
  const chains = packs.flatMap(({ payer }) => payer?.chains ?? []);
  if (chains.length === 0) return [];
  const pack = made.get(chains.join()) ?? packFor(chains);
  made.set(chains.join(), pack);
  return [pack];
}
