import { onTestFinished, vi } from "vitest";
import { Agent, emptyTally, Stage, type Goal, type Setting } from "../../src/testing.ts";

/** An agent on a stage with full evidence and a ready channel. Mocks end with the test. */
export async function newAgent(setting: Partial<Setting> = {}) {
  const stage = await Stage.create({
    dialect: "contract",
    signed: true,
    startsWithChannel: true,
    caps: [],
    ...setting,
  });
  onTestFinished(async () => {
    vi.restoreAllMocks();
    await stage.engine.close();
  });
  return new Agent(stage, emptyTally());
}

export const moving = (action: string, amount: number, more: object = {}): Goal => ({
  action,
  input: { asset: "sats", amount: `${amount}`, ...more },
});

export const timesApplied = async ({ stage }: Agent, op: string) =>
  (await stage.devnet.ledger()).requests.filter((it) => it.op === op && it.applied).length;
