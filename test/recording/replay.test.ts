import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { createMachine } from "xstate";
import { machines, parseRecording, replay, stringifyRecording, type Recording } from "../../src/index.ts";
import { sideOf } from "../../src/recording/compare.ts";
import { fixture, NAMES, relabelled, stepThat, withGuards } from "./fixtures.ts";

const RELEASED = "test/fixtures/0.1.0-recordings";

const gistOf = ({ summary, outcome }: { summary: string; outcome: string }) => [summary, outcome];
const stepsOf = (recording: Recording) => recording.operations[0]!.steps;
const outputAt = (recording: Recording, step: number) =>
  (stepsOf(recording)[step - 1]!.stimulus as { output: Record<string, unknown> }).output;

describe("replay", () => {
  it("has a recording of each workflow", () => {
    const roots = NAMES.map((name) => stepsOf(fixture(name))[0]!.states[0]!.machine);
    expect(roots).toEqual(expect.arrayContaining(["enter", "exit", "recover", "force-close", "punish-drill"]));
  });

  it.each(NAMES)("decides %s as it was recorded (after a deliberate change: npm run record)", (name) => {
    const recording = fixture(name);
    const { divergence, operations } = replay(recording);
    expect(divergence).toBeNull();
    expect(operations.map(({ story }) => story.length)).toEqual(recording.operations.map(({ length }) => length));
    expect(operations.map(gistOf)).toEqual(recording.operations.map(({ about }) => gistOf(about)));
    expect(operations[0]!.story.map(({ tone }) => tone)).toContain("trouble");
  });

  // Release 0.1.0 made these, and users hold files like them, so they are never recorded again.
  it.each(fs.readdirSync(RELEASED))("decides %s of 0.1.0 as that release did", (file) => {
    const recording = parseRecording(fs.readFileSync(`${RELEASED}/${file}`, "utf8"));
    const { divergence, operations } = replay(recording);
    expect(divergence).toBeNull();
    expect(operations.map(({ story }) => story.length)).toEqual(recording.operations.map(({ length }) => length));
    expect(operations.map(gistOf)).toEqual(recording.operations.map(({ about }) => gistOf(about)));
  });

  it("does not credit the wallet with a penalty that the engine broadcast", () => {
    const recording = fixture("punish-drill");
    const { story } = replay(recording).operations[0]!;
    expect(story[stepThat(recording, "punish: dryRun →") - 1]!.event).toBe("The wallet did as asked");
    expect(story[stepThat(recording, "punish: relaying →") - 1]!.event).toBe("The saved penalty was broadcast");
  });

  it("stops where a changed guard decides otherwise, and gives both decisions", () => {
    const recording = fixture("enter");
    const enter = withGuards(machines.enter!, "unknown-result", { oursFound: () => false });
    const { ok, divergence, operations } = replay(recording, { machines: { enter } });
    const step = stepThat(recording, "[oursFound]");
    expect({ ok, ...divergence }).toMatchObject({ ok: false, kind: "decided", step });
    expect(divergence?.recorded?.taken).toContain("unknown-result: judging → applied [oursFound]");
    expect(divergence?.today?.taken).toContain("unknown-result: judging → waiting [mayYetShow]");
    expect(operations[0]!.story).toHaveLength(step - 1);
  });

  it("notices another guard leading to the same state", () => {
    const recording = fixture("operator");
    recording.operations.shift();
    const changed = withGuards(machines["splicing-in"]!, "tracking", { wrongEffect: () => true });
    const { divergence } = replay(recording, { machines: { "splicing-in": changed } });
    expect(divergence).toMatchObject({ kind: "decided", step: stepThat(recording, "[reservationFailed]") });
    expect(divergence?.today?.states).toEqual(divergence?.recorded?.states);
  });

  it("accepts a new version of a machine that decides the same", () => {
    const { config, implementations } = machines.recover!;
    const recover = createMachine({ ...config, version: "99" }, implementations as never);
    expect(replay(fixture("recover"), { machines: { recover } }).ok).toBe(true);
  });

  it("stops at each edited read, even where the decision is the same", () => {
    const reads = stepsOf(fixture("recover")).flatMap(({ taken }, index) =>
      taken[0]?.includes("reading →") ? index + 1 : [],
    );
    expect(reads.length).toBeGreaterThan(1);
    for (const step of reads) {
      const recording = fixture("recover");
      outputAt(recording, step).at = Number(outputAt(recording, step).at) + 1;
      const { divergence } = replay(recording);
      expect(divergence).toMatchObject({ kind: "edited", step });
      expect(divergence?.today?.taken).toEqual(divergence?.recorded?.taken);
    }
  });

  it("shows what the machines make of edited evidence", () => {
    const recording = fixture("enter");
    outputAt(recording, 2).wallet = { ok: false, error: "down" };
    const { divergence } = replay(recording);
    expect(divergence).toMatchObject({ kind: "edited", step: 2 });
    expect(divergence?.today?.taken).toContain("gate: services → held [walletUnavailable]");
    const verdicts = sideOf(divergence!.today!, divergence!.recorded).filter((it) => it.startsWith("checks"));
    expect(verdicts).toEqual(["checks: wallet: missing"]);
  });

  it.each<[string, number, (recording: Recording) => unknown]>([
    ["evidence that is not evidence", 2, (it) => Object.assign(stepsOf(it)[1]!.stimulus!, { output: 7 })],
    ["a removed step", 5, (it) => stepsOf(it).splice(4, 2)],
    ["a removed end", 7, (it) => stepsOf(it).splice(6)],
    ["another outcome", 1, (it) => (it.operations[0]!.about.outcome = "failed")],
  ])("stops at %s", (_, step, edit) => {
    const recording = fixture("enter");
    edit(recording);
    expect(replay(recording).divergence).toMatchObject({ kind: "edited", step });
  });

  it("takes the outcome and the amount from the steps, whatever the label says", () => {
    const forged = relabelled(fixture("operator"), { outcome: "confirmed", summary: "Unlock 9,000,000 sats" });
    const [operation] = replay(forged).operations;
    expect(operation).toMatchObject({ outcome: "failed", summary: expect.stringContaining("5,000 sats") });
  });

  it.each<[string, (recording: Recording) => unknown]>([
    ["removed", (it) => it.operations.pop()],
    ["removed from the contents too", (it) => [it.operations.pop(), it.contents!.ids.pop()]],
    [
      "removed, in a file that claims the first format",
      (it) => [it.operations.pop(), Object.assign(it, { format: "stp.export/v1", contents: undefined })],
    ],
    ["moved", (it) => it.operations.reverse()],
    ["added", (it) => it.operations.push(...fixture("recover").operations)],
  ])("notices an operation that was %s", (_, edit) => {
    const recording = fixture("operator");
    edit(recording);
    expect(replay(recording)).toMatchObject({ ok: false, divergence: { kind: "edited", step: 0 } });
  });

  it("names a machine that this release lacks", () => {
    const { divergence } = replay(fixture("recover"), { machines: { recover: undefined as never } });
    expect(divergence).toMatchObject({
      kind: "broke",
      step: 1,
      message: expect.stringContaining('no "recover" machine'),
    });
  });

  it("reads a file that was reformatted, or saved on Windows", () => {
    const text = JSON.stringify(JSON.parse(stringifyRecording(fixture("recover"))), null, 2);
    expect(replay(`\uFEFF${text.replaceAll("\n", "\r\n")}`).ok).toBe(true);
  });
});
