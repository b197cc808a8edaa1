import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { appendResult, FORMAT, readResults, type SeedResult } from "./long/results.ts";
import { summaryOf } from "./long/summary.ts";
import { Supervisor } from "./long/supervisor.ts";

const dir = fs.mkdtempSync(path.join(os.tmpdir(), "long-"));
afterAll(() => fs.rmSync(dir, { recursive: true }));

const result = (seed: number, operations: number, neededPerson = 0): SeedResult => ({
  ...{ format: FORMAT, pack: "evm", seed, commit: "abc", node: "v24", operations, cpuMs: 1, wallMs: 1, failure: null },
  counts: { operations, neededPerson, outcomes: { confirmed: 1 }, healing: { operations, neededPerson } },
});

describe("a long run", () => {
  it("counts a seed once, keeps its earlier violation, and never rounds a share up", () => {
    const failed = { ...result(1, 7), failure: { violation: "paid twice" } };
    const summary = summaryOf([failed, result(1, 998), result(2, 500, 2), result(9, 500)]);
    expect(summary).toContain("| evm | 1 to 2, 9 | 1,998 | 3 | 0 | 0 | 2 | 1,998 | 99.89% |");
    expect(summary).toMatch(/paid twice\n.*--pack evm --runs 1 --seed 1\n\nViolations: 1, in 3 seeds/);
  });

  it("names the line of a file that is not a result", () => {
    const file = path.join(dir, "results.jsonl");
    appendResult(file, result(1, 7));
    expect(readResults(file)).toEqual([result(1, 7)]);
    fs.appendFileSync(file, '{"format":');
    expect(() => readResults(file)).toThrow(/Line 2 of .*results.jsonl is not a seed's result/);
  });

  it("records a process that ends or never yields as a failure, and goes on", async () => {
    const script = path.join(dir, "worker.mjs");
    const answer = "if (seed === 1) process.exit(7); while (seed === 2); process.send({ operations: seed })";
    fs.writeFileSync(script, `process.on("message", (seed) => { ${answer} });`);
    const [patient, hasty] = [new Supervisor(script, "stp", 60_000), new Supervisor(script, "stp", 300)];
    expect((await patient.run(1)).failure?.violation).toBe("its process ended with code 7");
    expect((await hasty.run(2)).failure?.violation).toBe("its process has not answered after 0.3 s");
    expect(await patient.run(3).finally(() => patient.stop())).toEqual({ operations: 3 });
  });
});
