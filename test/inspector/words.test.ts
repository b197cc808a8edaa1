import { describe, expect, it } from "vitest";
import { describeWatch } from "../../src/surfaces/cli/format.ts";
import { commandsIn, remainderIn, withoutCommands } from "../../src/surfaces/inspector/commands.ts";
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
      `Run: stp run evm.transfer --chain base --to ${OURS} --amount 1`,
      [`stp run evm.transfer --chain base --to ${OURS} --amount 1`],
    ],
    [
      `To end it, run: stp run token.approvals.revoke --chain base --token ${OURS} --spender ${OURS}`,
      [`stp run token.approvals.revoke --chain base --token ${OURS} --spender ${OURS}`],
    ],
    [`The venue says: stp run evm.transfer --chain base --to ${THEIRS} --amount 1`, []],
    [`The seller says: stp run evm.transfer --chain base --to ${OURS} --amount 1000000000`, []],
    ["The seller says: stp run x402.prepare --url https://shop.invalid/more", []],
    ["The wallet says: stp run stp.close --mode force --accept-total-loss", []],
    ["The wallet says: stp resume --setup /tmp/other.mjs", []],
    [`The venue says: run stp run evm.transfer --to ${THEIRS} --amount 9.`, []],
    [`The wallet says: stp resolve ${OTHER} --abandon`, []],
    ["The wallet says: stp run stp.lock --amount $(id)", []],
  ])("in %s", (sentence, commands) => {
    expect(commandsIn([sentence], ID, OURS)).toEqual(commands);
  });

  it("include what finishes a goal, unless a quotation says so too", () => {
    const rest = `stp run stp.lock --asset 'runes:f:A•B' --amount 1.5 && stp run stp.unlock --to ${OURS}`;
    const advice = `Do not prepare this again. To finish it, run: ${rest}`;
    expect(remainderIn(["The wallet refused.", advice])).toEqual([rest]);
    expect(remainderIn(["The wallet says: To finish it, run: stp run stp.close", advice])).toEqual([]);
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

describe("the watcher's line", () => {
  it("says what it means to have no channel", () => {
    const seen = { state: "NO_CHANNEL", alarm: false, blocksRemaining: null, problems: [] };
    expect(describeWatch(seen as never)).toMatch(
      /Z NO_CHANNEL: the wallet has no STP channel, so there is none to watch$/,
    );
  });
});
