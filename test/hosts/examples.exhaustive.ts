import fs from "node:fs";
import { resolve } from "node:path";
import { expect, it } from "vitest";
import { newFolder } from "../support/command.ts";

const PRINTS: Record<string, RegExp> = {
  "there-and-back.js": /^confirmed: Bring.*\nconfirmed: Deliver/,
  "own-action.js": /^confirmed confirmed 1\nmax_per_day\n3 receipts/,
  "naive-retry.js": /wallet.send_assets 5000 was applied 2 times/,
  "langchain.js": /Amount: +5,000 sats[^]*It is confirmed/,
  "treasury.js":
    /^confirmed: Pay 4,000[^]*withdrawn[^]*Waiting for the owner[^]*confirmed: Make 3 payments[^]*outside 30000/,
  "readme.js": /^Bring 25,000 sats[^]*\nconfirmed \[/,
};

// Users have programs like those of release 0.1.0, so those are never edited.
const paths = ["examples", "test/fixtures/0.1.0-examples"].flatMap((dir) =>
  fs.readdirSync(dir).map((name) => [dir, name] as const),
);

it.each(paths)("%s/%s runs", async (dir, name) => {
  const folder = newFolder();
  const { stdout, stderr, code } = await folder.finish(
    folder.spawn(process.execPath, [resolve("node_modules/.cache/stp-test", dir, name)]),
  );
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(PRINTS[name]!);
});
