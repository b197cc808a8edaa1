import { z } from "zod";

/** ISO times in UTC. `since` is in it, and `until` is not. */
export interface Period {
  since?: string;
  until?: string;
}

const FORMS = "must be a month, a date, or a time with its zone: 2026-12, 2026-12-31 or 2026-12-31T09:00:00Z";

/** A month or a date stands for all of it, in UTC, so as an `until` it means its end. */
const bound = (isEnd: boolean): z.ZodOptional<z.ZodType<string, string | Date>> =>
  z
    .union(
      [
        z.date(),
        z.iso.datetime({ offset: true }),
        z.iso.datetime({ offset: true, precision: -1 }),
        z.iso.date(),
        z.string().regex(/^\d{4}-(0[1-9]|1[0-2])$/, FORMS),
      ],
      FORMS,
    )
    .transform((given) => {
      const date = new Date(given);
      const length = isEnd && typeof given === "string" ? given.length : 0;
      if (length === "2026-12".length) date.setUTCMonth(date.getUTCMonth() + 1);
      if (length === "2026-12-31".length) date.setUTCDate(date.getUTCDate() + 1);
      return date.toISOString();
    })
    .optional();

export const periodSchema = z
  .strictObject({ since: bound(false), until: bound(true) })
  .refine(({ since, until }) => !since || !until || since < until, "since must be before until");

export const isWithin = ({ since, until }: Period, at: string): boolean =>
  at >= (since ?? "") && (!until || at < until);
