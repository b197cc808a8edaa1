import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { rememberingReads, type Reply } from "../../src/testing/evm/devnet/ipc.ts";
import { overTheWire } from "../../src/testing/stp/devnet/wire.ts";

describe("the STP devnet's copy of a message", () => {
  it("is what JSON would carry", () => {
    const values = fc.anything({ withDate: true, withMap: true, withSparseArray: true, withTypedArray: true });
    const isAsJson = (value: unknown) => {
      expect(overTheWire({ value })).toStrictEqual(JSON.parse(JSON.stringify({ value })));
    };
    fc.assert(fc.property(values, isAsJson), { seed: 1, examples: [[JSON.parse('{"__proto__":1}')], [-0]] });
    expect(() => overTheWire({ amount: 1n })).toThrow(/BigInt/);
  });
});

describe("the EVM devnet's memory of anvil's replies", () => {
  it("lasts until a write begins or ends, and holds nothing of the pending block", async () => {
    let [sent, endWrite] = [0, (): void => undefined];
    const send = rememberingReads((method) =>
      method === "evm_mine"
        ? new Promise<Reply>((resolve) => (endWrite = () => resolve({ id: 0 })))
        : Promise.resolve({ id: ++sent }),
    );
    const read = async (block = "latest") => (await send("eth_getBlockByNumber", [block])).id;
    expect([await read(), await read(), await read("pending"), await read("pending")]).toEqual([1, 1, 2, 3]);
    const write = send("evm_mine", []);
    expect(await read()).toBe(4);
    endWrite();
    await write;
    expect(await read()).toBe(5);
  });
});
