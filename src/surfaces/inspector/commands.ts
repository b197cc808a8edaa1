// Finds the commands in a report's sentences. A sentence may quote a wallet, a venue or a seller, and their words must
// not become a button.

const ID = String.raw`op_[\da-f]{20}`;
const CHAIN = String.raw`--chain [a-z][a-z-]*`;
const ADDRESS = String.raw`0x[\da-fA-F]{40}`;
/** Each form that reports give, in full, so that a quoted text can add no amount, URL or `--setup` of its own. */
const FORMS = [
  "resume",
  "watch(?: --once)?",
  `status(?: ${ID})?`,
  String.raw`resolve ${ID} --(?:abandon|not-applied|accept-fees|applied (?:\w+|<[\w ]+>))`,
  `hand-off follow ${ID} <hash>`,
  String.raw`run evm\.transfer ${CHAIN} --to ${ADDRESS} --amount 1`,
  String.raw`run token\.approvals\.revoke ${CHAIN} --token ${ADDRESS} --spender ${ADDRESS}`,
];
/** The lookahead refuses a command that was matched only in part. */
const COMMAND = new RegExp(String.raw`\bstp (?:${FORMS.join("|")})(?=[.,:]?(?:$| (?!--|&&)))`, "g");

/** A command is offered only if each address in it is one of `terms`, and it decides on no operation but `id`. */
export function commandsIn(sentences: string[], id: string, terms: string): string[] {
  const known = terms.toLowerCase();
  const isOwn = (command: string): boolean =>
    [...command.matchAll(/(?:resolve|follow) (op_\w+)/g)].every(([, named]) => named === id) &&
    [...command.replaceAll(/--applied \w+/g, "").matchAll(/[a-z\d]{26,}/gi)].every(([address]) =>
      known.includes(address.toLowerCase()),
    );
  return [...new Set(sentences.flatMap((sentence) => sentence.match(COMMAND) ?? []))].filter(isOwn);
}

/**
 * The command that finishes an STP goal that stopped after a step was done. The engine then ends one sentence with it,
 * so a second is a quotation, and neither is offered.
 */
export function remainderIn(sentences: string[]): string[] {
  const found = sentences.flatMap((sentence) => sentence.split("To finish it, run: ").slice(1));
  return found.length === 1 ? found : [];
}

/** A recording may be of another wallet and another day, so what it told its reader to run is left out. */
export const withoutCommands = (text: string): string =>
  text
    .split(/(?<=[.!?]) (?=[A-Z]|stp )/)
    .filter((sentence) => !/\bstp [a-z]/.test(sentence))
    .join(" ");
