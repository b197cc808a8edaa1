import fs from "node:fs";
import { expect, it } from "vitest";
import { machines } from "../../machines/stp/index.ts";
import { newPage, useBrowser } from "./browser.ts";

useBrowser();

/** Runs in the browser, on the text as it is really set. */
function faultsOfChart(): string[] {
  const boxOf = (element: Element) => element.getBoundingClientRect();
  const within = (a: DOMRect, b: DOMRect) =>
    a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  const overlap = (a: DOMRect, b: DOMRect) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const labels = [...document.querySelectorAll(".node, .cluster > text, .graph > text")];
  const clipped = [...document.querySelectorAll("text")].filter(
    (text) => !within(boxOf(text), boxOf(text.parentElement!.querySelector(":scope > :is(path, polygon)")!)),
  );
  const covered = labels.filter((a) =>
    labels.some(
      (b) => a !== b && (b.matches(".node") || a.parentElement !== b.parentElement) && overlap(boxOf(a), boxOf(b)),
    ),
  );
  // A happy arrow is drawn from its tail, so its ends give its direction.
  const happy = [...document.querySelectorAll<SVGPathElement>('.edge > path[stroke-width="2.2"]')].map((path) => {
    const [from, to] = [path.getPointAtLength(0), path.getPointAtLength(path.getTotalLength())];
    return { down: to.y > from.y, right: to.x > from.x };
  });
  const oneWay = happy.length > 2 && (happy.every(({ down }) => down) || happy.every(({ right }) => right));
  return [
    ...clipped.map((it) => `clipped: ${it.textContent}`),
    ...covered.map((it) => `overlapping: ${it.textContent}`),
    ...(oneWay ? [] : ["the happy path turns back"]),
  ];
}

it("clips and overlaps no label of any chart, and runs each happy path one way", async () => {
  const page = await newPage();
  for (const id of Object.keys(machines)) {
    await page.setContent(fs.readFileSync(`visualizations/${id}.svg`, "utf8"));
    expect(await page.evaluate(faultsOfChart), id).toEqual([]);
  }
});
