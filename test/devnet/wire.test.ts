import fc from "fast-check";
import { expect, it } from "vitest";
import { overTheWire } from "../../src/devnet/wire.ts";

it("copies a reply as JSON would carry it", () => {
  const anything = fc.anything({ withDate: true, withMap: true, withNullPrototype: true, withSparseArray: true });
  const sameAsJson = fc.property(anything, (data) => {
    expect(overTheWire({ data })).toStrictEqual(JSON.parse(JSON.stringify({ data })));
  });
  fc.assert(sameAsJson, { seed: 1, numRuns: 500 });
});
