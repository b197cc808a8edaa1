import { z } from "zod";
import { grouped } from "../../../machines/amount.ts";
import type { PlanInput } from "../../../machines/payments/rules.ts";
import type { Standing } from "../../../machines/payments/turn.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { redact } from "../../common/redaction/redact.ts";
import type { Payment } from "../pack.ts";
import type { Amounts } from "../policy/evaluate.ts";

export const PAYMENTS_MAX = 1_000;

export interface MemoPayment extends Payment {
  memo?: string;
}

const paymentSchema = (
  chains: string[],
): z.ZodType<MemoPayment, Omit<MemoPayment, "amount"> & { amount: string | number }> =>
  z.strictObject({
    chain: z
      .string()
      .trim()
      .toLowerCase()
      .refine((chain) => chains.includes(chain), `must be one of ${chains.join(", ")}`)
      .meta({ enum: chains }),
    to: z.string().trim().min(1).max(4_000).meta({ description: "The recipient's address.", pattern: "^\\S+$" }),
    asset: z
      .string()
      .trim()
      .min(1)
      .max(200)
      .describe('"sats", a symbol such as USDC, protocol:f:ticker, or a token\'s address.'),
    amount: z
      .preprocess(
        (amount: string | number) => (Number.isSafeInteger(amount) ? String(amount) : amount),
        z.string("must be a decimal string, so that no digit is lost").max(200),
      )
      .meta({ description: "In the asset's own unit: 1.5 is one and a half USDC.", pattern: "^[0-9]+(\\.[0-9]+)?$" }),
    memo: z
      .string()
      .trim()
      .max(200)
      .refine((text) => redact(text) === text, "seems to hold a password, a key or a recovery phrase; leave that out")
      .optional()
      .describe("A note for your own records. It is not sent."),
  });

export type PaymentsInput = z.ZodObject<{ payments: z.ZodArray<ReturnType<typeof paymentSchema>> }, z.core.$strict>;

export const inputFor = (chains: string[]): PaymentsInput =>
  z.strictObject({
    payments: z
      .array(paymentSchema(chains))
      .min(1, "must have a payment")
      .max(PAYMENTS_MAX, `may have at most ${PAYMENTS_MAX}; split the list`),
  });

export interface PlannedPayment {
  payment: MemoPayment;
  locks: string[];
  /** The most that it may take of each asset, fees included. */
  share: Amounts;
  /** The reasons of its own for which a person was asked. */
  approval: string[];
  /** How it stood, if an earlier run of the plan has started it and it may not be made again. */
  earlier?: Standing;
}

export interface PaymentsPlan {
  /** The idempotency key that all runs of the plan share. */
  key: string;
  needs: PlanInput["needs"];
  payments: PlannedPayment[];
}

export const describePayment = ({ chain, to, asset, amount, memo }: MemoPayment): string =>
  `Pay ${grouped(amount)} ${asset} to ${to} on ${chain}${memo ? ` (${memo})` : ""}`;

/** Counted from 1, as a person would. */
export const labelOf = (index: number): string => `Payment ${index + 1}`;

/** A refusal of one payment of a list. Its message begins with the payment's label. */
export const aboutPayment = (index: number, own: Refusal): Refusal => ({
  ...own,
  message: `${labelOf(index)}: ${own.message}`,
  payment: index,
});

export const REPEATED_PAYMENT = "REPEATED_PAYMENT";

/** Its `observed` is the index of the first of the two. */
export const repeatOf = (index: number, first: number, label = labelOf): Refusal => ({
  ...{ rule: REPEATED_PAYMENT, limit: "once", observed: String(first), payment: index },
  message: `${label(index)} repeats ${label(first).toLowerCase()}. Remove one or, if both are meant, give each its own memo.`,
});

/** Of the refusals or risks of a list. */
export const SHOWN_MAX = 10;

export function firstFew(refusals: Refusal[]): Refusal[] {
  const more = refusals.length - SHOWN_MAX;
  const rest = refusal(refusals[SHOWN_MAX]?.rule ?? "", "none", String(more), `And ${more} more.`);
  return more > 0 ? [...refusals.slice(0, SHOWN_MAX), rest] : refusals;
}
