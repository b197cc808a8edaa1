import fs from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parse } from "lossless-json";
import { plainText } from "./errors.ts";
import { requireShallow } from "./nesting.ts";

/** By the text at which parsing stopped. */
const HINTS: [RegExp, string][] = [
  [/^(\/[/*]|#)/, "JSON has no comments"],
  [/^[}\]]/, "a value is missing, or the comma before this is one too many"],
  [/^['“”„‘’]/, 'JSON needs straight double quotes (")'],
  [/^\\/, "a backslash must be doubled"],
  [/^[^\S \t\r\n]|^\p{Cf}/u, "there is an invisible character or a special space"],
  [/^```/, "a Markdown fence was copied along"],
  [/^[A-Za-z]/, "text needs double quotes, and a number needs digits"],
  [/^$/, "the file ends too soon"],
];

/** The parser's own words quote the text around the fault, which may be a password. */
function faultIn(text: string, { message }: SyntaxError): string {
  const at = Number(/position (\d+)$/.exec(message)?.[1] ?? text.length);
  const lines = text.slice(0, at).split(/\r\n?|\n/);
  const cause = /^Duplicate key '.*'/.exec(message)?.[0] ?? HINTS.find(([form]) => form.test(text.slice(at)))?.[1];
  const where = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return cause ? `${where}: ${plainText(cause)}` : where;
}

/** A file that a person edits, in UTF-8 or UTF-16. A `SyntaxError` says where it is wrong. */
export function readJsonFile(path: string): unknown {
  const text = legacyHookDecode(fs.readFileSync(path));
  requireShallow(text);
  try {
    // JSON.parse would quietly drop the first of two keys, which could be a cap.
    return parse(text, null, Number);
  } catch (error) {
    throw error instanceof SyntaxError ? new SyntaxError(faultIn(text, error)) : error;
  }
}
