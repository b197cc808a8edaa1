import { describe, expect, it } from "vitest";
import { hasTerminal, newFolder } from "../support/command.ts";
import { textsUnder } from "../support/stored-files.ts";

describe("the commands for a person", () => {
  it.each(["wallet export-mnemonic", "approve si_x"])("refuse a pipe: %s", async (line) => {
    expect(await newFolder().stp(line)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("person at a terminal"),
    });
  });

  it.runIf(hasTerminal)("show the mnemonic on the screen, and keep neither it nor the password", async () => {
    const folder = newFolder();
    const changed = await folder.atTerminal(
      "wallet change-password",
      ["Password:", "devnet"],
      ["New password:", "hunter22"],
      ["again:", "hunter22"],
    );
    expect([changed.code, changed.stdout.includes("hunter22")]).toEqual([0, false]);
    const { stdout } = await folder.atTerminal(
      "wallet export-mnemonic",
      ["Type yes:", "yes"],
      ["Password:", "hunter22"],
    );
    const [mnemonic] = /([a-z]{3,8} ){11}[a-z]{3,8}/.exec(stdout) ?? [""];
    expect(mnemonic).not.toBe("");
    expect(textsUnder(folder.root).join()).not.toMatch(new RegExp(`hunter22|${mnemonic}`));
  });

  it.runIf(hasTerminal)("approve a force close, which the watcher then sees", async () => {
    const folder = newFolder();
    await folder.stp("run stp.open --amount-sats 50000");
    const { intent_id } = (await folder.json("prepare stp.close --mode force")).result;
    expect(await folder.json(`execute --intent ${intent_id}`)).toMatchObject({
      exit: 2,
      error: { code: "approval_required" },
    });
    expect((await folder.atTerminal(`approve ${intent_id}`, ["Type yes:", "yes"])).code).toBe(0);
    expect((await folder.json(`execute --intent ${intent_id} --no-wait`)).exit).toBe(3);
    expect((await folder.json("watch --once")).result.state).toBe("FORCE_CLOSING");
  });
});
