import pino from "pino";
import { messageOf } from "../errors.ts";

/** The part of pino's interface that a worker uses. */
export type Log = Record<"info" | "warn" | "error", (fields: object, message: string) => void>;

/** One JSON object a line on stdout, written at once so that a kill loses none. */
export const standardLog = (): Log =>
  pino(
    { timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    pino.destination({ sync: true }),
  );

/** An error's words without its URLs, whose login or path may be the key to a wallet. */
export const loggable = (error: unknown): string => messageOf(error).replace(/\b[a-z][a-z+]*:\/\/\S+/gi, "<url>");
