import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readPayroll } from "../../src/surfaces/cli/payroll.ts";
import { newFolder } from "../support/command.ts";

function read(content: string | Buffer) {
  const path = join(newFolder().cwd, "payroll.csv");
  fs.writeFileSync(path, content);
  return readPayroll(path);
}

const CLEAN = "chain,to,asset,amount,memo\nbase,0xA,USDC,1250.5,José\nsatoshinet,tb1b,sats,25000,\n";
const PAYMENTS = [
  { chain: "base", to: "0xA", asset: "USDC", amount: "1250.5", memo: "José" },
  { chain: "satoshinet", to: "tb1b", asset: "sats", amount: "25000" },
];

describe("a payroll file", () => {
  it.each<[string, string | Buffer]>([
    ["as it is", CLEAN],
    ["with a BOM and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["in UTF-16 with tabs", Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["with exponents that show every digit", CLEAN.replace("1250.5", "1.2505E+03").replace("25000", "2.5000E+04")],
    ["in Windows-1252", Buffer.from(CLEAN, "latin1")],
    [
      "with a title, blank rows and a total",
      `Payroll, "December\n\n${CLEAN.replace("\nsat", "\n,,,,\n\nsat")}Total,,,26250.5,\n`,
    ],
    [
      "with semicolons and decimal commas",
      "sep=;\nChain;To;Asset;AMOUNT;Memo\nbase;0xA;USDC;1.250,5;José\nsatoshinet;tb1b;sats;25.000;\n",
    ],
    [
      "with grouped thousands",
      'chain,to,asset,amount,memo\nbase,0xA,USDC,"1,250.5",José\nsatoshinet,tb1b,sats,"25,000",\n',
    ],
    [
      "with other columns, in another order",
      "Name, Amount ,memo,asset,to,chain\nA,1 250.5,José,USDC,0xA,base\nB,25'000,,sats,tb1b,satoshinet",
    ],
  ])("reads the same %s", (_name, content) => {
    expect(read(content).payments).toEqual(PAYMENTS);
  });

  it("gives the line on which each payment begins", () => {
    expect(read('Title\n\nchain,to,asset,amount,memo\n\nbase,a,USDC,1,"two\r\nlines"\nbase,b,USDC,2\n').lines).toEqual([
      5, 7,
    ]);
  });

  it.each([
    ["chain;to;asset;amount\nbase;a;USDC;1.500", /^Line 2: The amount "1.500" could mean 1500 or a number below 2/],
    ['chain,to,asset,amount\nbase,a,USDC,"1,500"', /^Line 2: The amount "1,500" could mean/],
    [
      'chain,to,asset,amount\nbase,a,USDC,2.5\nbase,b,USDC,"2,5"\nbase,c,USDC,1.500',
      /^Line 4: The amount "1.500" could mean/,
    ],
    ["chain,to,asset,amount\nbase,a,USDC,1,500", /^Line 2: It has more cells/],
    ["chain,to,asset,amount,memo\nbase,a,USDC,1,500,", /^Line 2: It has more cells/],
    ["chain,to,asset,amount,memo\nbase,a,USDC,1,500", /^Line 2: The amount may go on in the next cell/],
    ["chain,to,asset,amount\nbase,,USDC,1", /^Line 2: It has no to/],
    ["chain,to,asset,amount,amount\nbase,a,USDC,1,2", /two columns named amount/],
    ['chain,to,asset,amount,memo\nbase,a,USDC,1,"open\nbase,b,USDC,2,x', /quoted cell/],
    ['chain,to,asset,amount,memo\nbase,a,USDC,1,"open\nbase,b,USDC,2,"x"', /quoted cell/],
    ["chain;to;asset;amount\nbitcoin;a;sats;1.000.000\nbase;b;ETH;1.125", /^Line 3: The amount "1.125" could mean/],
    ["chain,to,asset,amount,memo\nbase,a,USDC,12,50", /^Line 2: The amount may go on/],
    [
      "chain,to,asset,amount,memo\nbase,a,USDC,1,x\nchain,to,asset,memo,amount\nbase,b,USDC,20261231,2",
      /^Line 3: It is a second header/,
    ],
    [`base,0x${"a".repeat(40)},USDC,1\nchain,to,asset,amount\nbase,b,USDC,1`, /^Line 1: It looks like a payment/],
    ["name,chain,to,asset,amount\nTotal Energies,base,,USDC,1", /^Line 2: It has no to/],
    ["chain,to,asset,amount\nbitcoin,a,sats,1.23E+08", /^Line 2: .* may have rounded it/],
    ["base,a,USDC,1", /No line names the columns/],
    ["chain,to,asset,amount\n", /no payment/],
  ])("refuses %j", (content, message) => {
    expect(() => read(content)).toThrow(message);
  });
});
