/** Far more than any service's reply has, and far less than exhausts the stack or the heap of what reads it. */
export const NESTING_MAX = 256;

/** Throws for JSON that is nested too deeply, without building any of it. */
export function requireShallow(text: string): void {
  let [depth, inString] = [0, false];
  for (let at = 0; at < text.length; at += 1) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += Number(character === "\\");
    else if (character === "]" || character === "}") depth -= 1;
    else if ((character === "[" || character === "{") && (depth += 1) > NESTING_MAX)
      throw new Error(`the reply is nested more than ${NESTING_MAX} deep`);
  }
}
