import type { Parsed } from "../../machines/amount.ts";
import { EngineError, plainText } from "./errors.ts";

/** The value of an input field, or else an error that quotes what was typed. */
export function take<T>(field: string, typed: string | number, parsed: Parsed<T>): T {
  if (parsed.ok) return parsed.value;
  // Pasted in the wrong place, 32 bytes may as well be a private key as a txid.
  const shown = plainText(String(typed)).replace(/([\da-f]{6})[\da-f]{58}/gi, "$1…");
  throw new EngineError("invalid_input", `${field}: "${shown}" ${parsed.reason}.`);
}
