/** Far more than any service's reply has, and far less than exhausts the stack or the heap of what reads it. */
export const NESTING_MAX = 256;

/** Throws for JSON that is nested too deeply, without building any of it. Gives about how many values it has. */
export function requireShallow(text: string, what = "it", depthMax = NESTING_MAX): number {
  let [depth, values, inString] = [0, 1, false];
  for (let at = 0; at < text.length; at += 1) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += Number(character === "\\");
    else if (character === ",") values += 1;
    else if (character === "]" || character === "}") depth -= 1;
    else if (character === "[" || character === "{") {
      if ((depth += 1) > depthMax) throw new RangeError(`${what} is nested more than ${depthMax} deep`);
      values += 1;
    }
  }
  return values;
}

/** `JSON.parse` for a caller's text, whose size is already bounded. Too deep is a `RangeError`. */
export function parseShallow(text: string): unknown {
  requireShallow(text);
  return JSON.parse(text);
}
