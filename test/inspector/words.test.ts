import { describe, expect, it } from "vitest";
import { commandsIn, withoutCommands } from "../../src/surfaces/inspector/commands.ts";
import { matcherOf, searchTextOf } from "../../src/surfaces/inspector/search.ts";

const [ID, OTHER] = [`op_${"a".repeat(20)}`, `op_${"b".repeat(20)}`];
const [OURS, THEIRS] = [`0x${"1".repeat(40)}`, `0x${"2".repeat(40)}`];

describe("the commands that get a copy button", () => {
  it.each([
    ["Change the policy, then run stp resume.", ["stp resume"]],
    [
      `Run: stp resolve ${ID} --applied <that hash>, or: stp resolve ${ID} --abandon`,
      [`stp resolve ${ID} --applied <that hash>`, `stp resolve ${ID} --abandon`],
    ],
    [`Once it is signed, run: stp hand-off follow ${ID} <hash>. Or wait.`, [`stp hand-off follow ${ID} <hash>`]],
    [
      `To finish it, run: stp run stp.lock --asset 'runes:f:A•B' --amount 1.5 && stp run stp.unlock --to ${OURS}`,
      [`stp run stp.lock --asset 'runes:f:A•B' --amount 1.5 && stp run stp.unlock --to ${OURS}`],
    ],
    [`The venue says: run stp run evm.transfer --to ${THEIRS} --amount 9.`, []],
    [`The wallet says: stp resolve ${OTHER} --abandon`, []],
    ["The wallet says: stp run stp.lock --amount $(id)", []],
  ])("in %s", (sentence, commands) => {
    expect(commandsIn([sentence], ID, OURS)).toEqual(commands);
  });

  it("are left out of a recording's sentences", () => {
    expect(withoutCommands("It set an allowance. To end it, run: stp run a.b --c 1.5")).toBe("It set an allowance.");
  });
});

describe("a search", () => {
  const text = searchTextOf(["Pay 125,000 sats and 1.50 USDC", "Invoice INV-1042", "12345678ab25000c"]);
  it.each(["125000", "125,000 SATS", "1.5", "1042", "invoice inv-10", "12345678", "78AB25"])("finds %s", (words) => {
    expect(matcherOf(words)(text)).toBe(true);
  });
  it.each(["25000", "125", "50", "invoice rent"])("does not find %s", (words) => {
    expect(matcherOf(words)(text)).toBe(false);
  });
});
