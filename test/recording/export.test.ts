import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { exportRecording, readRecording, replay, stringifyRecording } from "../../src/index.ts";
import { FILE_BYTES_MAX } from "../../src/recording/file.ts";
import { newFolder } from "../support/command.ts";
import { inState, sats, worldWithChannel } from "../support/world.ts";
import { fixture } from "./fixtures.ts";

describe("exportRecording", () => {
  it("gives every operation in order, finished or not, and nothing that can act", async () => {
    const world = await worldWithChannel();
    const first = await world.run("stp.unlock", sats(1000));
    const second = await world.runUntil("stp.unlock", sats(2000), inState("awaitingUnlock"));
    const text = stringifyRecording(await exportRecording(world.store));
    expect(replay(text)).toMatchObject({
      ok: true,
      operations: [
        { id: first.operationId, outcome: "confirmed" },
        { id: second.operationId, outcome: "pending" },
      ],
    });
    expect(text).not.toContain(first.intentId);
    expect((await exportRecording(world.store, second.operationId)).operations).toHaveLength(1);
    await expect(exportRecording(world.store, "op_1")).rejects.toThrow('no operation "op_1"');
  });
});

describe("readRecording", () => {
  const good = stringifyRecording(fixture("recover"));
  const saved = (content: string | Buffer) => {
    const path = join(newFolder().cwd, "run.json");
    fs.writeFileSync(path, content);
    return path;
  };

  it.each([
    ["PowerShell's UTF-16", Buffer.from(`\uFEFF${good}`, "utf16le")],
    ["the envelope of --json", `{"ok":true,"tool":"export","result":${good}}`],
  ])("takes %s", async (_, content) => {
    expect(await readRecording(saved(content))).toEqual(fixture("recover"));
  });

  it("reads back text that was escaped so that it cannot steer a terminal", async () => {
    const recording = { ...fixture("recover"), engine: "a\u202Eb\u009B\u{E0041}" };
    const text = stringifyRecording(recording);
    expect(text).not.toMatch(/[\p{Cf}\u009B]/u);
    expect(await readRecording(saved(text))).toEqual(recording);
  });

  it.each([
    ["is cut short, or is not JSON", good.slice(0, 500)],
    ["is cut short, or is not JSON", ""],
    ["is not a recording", '{"schema": "stp.policy/v1"}'],
    ["is stp.export/v3, and this release reads", good.replace("stp.export/v2", "stp.export/v3")],
    ["operations.0.steps.0.digest: is required", good.replace(/"digest"(?=:"\w+"},\n)/, '"other"')],
  ])("says that a file %s", async (message, content) => {
    await expect(readRecording(saved(content))).rejects.toThrow(message);
  });

  it("refuses a folder, and a file over the limit", async () => {
    const path = saved("");
    await expect(readRecording(join(path, ".."))).rejects.toThrow("Cannot read");
    fs.truncateSync(path, FILE_BYTES_MAX + 1);
    await expect(readRecording(path)).rejects.toThrow("is over 256 MiB");
  });
});

describe("stp export and stp replay", () => {
  it("export with the wallet gone, replay with nothing, and exit 1 on an edit", async () => {
    const folder = newFolder();
    const { result } = await folder.json("run stp.open --amount-sats 100000");
    fs.rmSync(join(folder.cwd, ".stp/devnet"), { recursive: true });
    folder.env.STP_DIR = ".stp";
    const { stdout } = await folder.stp(`export ${result.operationId}`);

    const elsewhere = newFolder();
    fs.writeFileSync(join(elsewhere.cwd, "run.json"), stdout);
    fs.writeFileSync(join(elsewhere.cwd, "edited.json"), stdout.replace('"result":"accepted"', '"result":"unsent"'));
    expect(await elsewhere.stp("replay run.json")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Request accepted[^]*Outcome: confirmed[^]*decide the same/),
    });
    expect(await elsewhere.stp("replay edited.json")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Step 3 of op_\w+ differs[^]*Recorded:[^]*\[accepted][^]*Today:[^]*\[passExpired]/),
    });
    expect(fs.readdirSync(elsewhere.cwd)).toEqual(["edited.json", "run.json"]);
  });
});
