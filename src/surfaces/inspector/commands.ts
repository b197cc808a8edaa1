// Finds the commands in a report's sentences.

const VALUE = String.raw`(?:'[^'\n]*'|<[\w ]+>|[\w:•@/][\w:.•@/-]*(?<![.:]))`;
const SWITCH = String.raw`--(?:abandon|not-applied|accept-fees|accept-total-loss|unlock|once)`;
const FLAGS = String.raw`(?: (?:${SWITCH}|--[a-z][a-z\d-]*[ =]${VALUE}))*`;
const ID = String.raw`op_[\da-f]{20}`;
const HEAD = String.raw`(?:resume|watch|status(?: ${ID})?|resolve ${ID}|hand-off follow ${ID} <hash>|run [a-z]\w*(?:\.\w+)+)`;
const ONE = `stp ${HEAD}${FLAGS}`;
/** The lookaheads refuse a command that was matched only in part. */
const COMMAND = new RegExp(String.raw`\b${ONE}(?: && ${ONE})*(?=[.,:]?(?:$| (?!--|&&)))`, "g");

/**
 * A sentence may quote a wallet, a venue or a seller, and their words must not become a button. So a command is offered
 * only if each address in it is one of `terms`, and it decides on no operation but `id`.
 */
export function commandsIn(sentences: string[], id: string, terms: string): string[] {
  const known = terms.toLowerCase();
  const isOwn = (command: string): boolean =>
    [...command.matchAll(/(?:resolve|follow) (op_\w+)/g)].every(([, named]) => named === id) &&
    [...command.replaceAll(/--applied \w+/g, "").matchAll(/[a-z\d]{26,}/gi)].every(([address]) =>
      known.includes(address.toLowerCase()),
    );
  return [...new Set(sentences.flatMap((sentence) => sentence.match(COMMAND) ?? []))].filter(isOwn);
}

/** A recording may be of another wallet and another day, so what it told its reader to run is left out. */
export const withoutCommands = (text: string): string =>
  text
    .split(/(?<=[.!?]) (?=[A-Z]|stp )/)
    .filter((sentence) => !/\bstp [a-z]/.test(sentence))
    .join(" ");
