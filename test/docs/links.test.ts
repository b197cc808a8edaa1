import fs from "node:fs";
import { describe, expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { anchorsOf, linksOf, PAGES } from "./pages.ts";

/** The README, and all that a reader can reach from it. */
function reachable(): string[] {
  const found = new Set(["README.md"]);
  for (const file of found) if (PAGES.includes(file)) for (const { path } of linksOf(file)) found.add(path);
  return [...found];
}

describe("the docs", () => {
  it.each(PAGES)("have no broken link or anchor in %s", (page) => {
    const broken = linksOf(page).filter(
      ({ path, anchor }) => !fs.existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor)),
    );
    expect(broken).toEqual([]);
  });

  it("can all be reached from the README", () => {
    expect(reachable()).toEqual(expect.arrayContaining(PAGES));
  });

  it("are in the package, with their pictures and examples", () => {
    const packed = ["README.md", "LICENSE", ...manifest.files];
    const wanted = reachable().filter((path) => /\.(md|svg|png)$|^examples\//.test(path));
    expect(wanted.filter((path) => !packed.includes(path.split("/")[0]!))).toEqual([]);
  });
});
