import fs from "node:fs";
import { resolve } from "node:path";
import { expect, it } from "vitest";
import { newFolder } from "../support/command.ts";

const PRINTS: Record<string, RegExp> = {
  "there-and-back.js": /^confirmed: Bring.*\nconfirmed: Deliver/,
  "own-action.js": /^confirmed confirmed 1\nmax_per_day\n3 receipts/,
  "langchain.js": /Amount: +5,000 sats[^]*It is confirmed/,
};

it.each(fs.readdirSync("examples"))("the example %s runs", async (name) => {
  const folder = newFolder();
  const { stdout, stderr, code } = await folder.finish(
    folder.spawn(process.execPath, [resolve("node_modules/.cache/stp-test/examples", name)]),
  );
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(PRINTS[name]!);
});
