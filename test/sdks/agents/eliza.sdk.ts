import { stubbed } from "./offline.ts";
import { AgentRuntime, ChannelType, createMessageMemory, stringToUuid, type Content } from "@elizaos/core";
import { bootstrapPlugin } from "@elizaos/plugin-bootstrap";
import sqlPlugin from "@elizaos/plugin-sql";
import { randomUUID } from "node:crypto";
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { stpPlugin } from "../../../src/surfaces/hosts/eliza.ts";
import { codesIn } from "../../hosts/support.ts";
import { sats, worldWithChannel } from "../../support/world.ts";

const [ENTER, EXECUTE] = ["STP_ENGINE_STP_ENTER", "STP_ENGINE_EXECUTE"];

/** A model that knows only what its prompt says. */
function inputFor(prompt: string): object {
  if (prompt.includes("the tool execute.")) return { intent_id: /"intent_id":"(si_[\w-]+)"/.exec(prompt)?.[1] };
  const [, amount] = /Move (\d+) sats/.exec(prompt) ?? [];
  return amount ? sats(amount) : { asset: "sats" };
}

// The SQL plugin keeps one database for the process.
let database: { close(): Promise<void> } | undefined;
afterAll(() => database?.close());
afterEach(() => expect(stubbed).toEqual([]));

async function newAgent({ answer = true, objectModel = true } = {}) {
  const world = await worldWithChannel({ chain: "mainnet" });
  const approve = vi.fn<(summary: string) => boolean>(() => answer);
  const replies: string[] = [];
  async function TEXT_LARGE(_runtime: unknown, { prompt }: { prompt: string }) {
    if (prompt.includes("You are calling the tool")) return `\`\`\`json\n${JSON.stringify(inputFor(prompt))}\n\`\`\``;
    return `<response><thought>As asked.</thought>${replies.shift() ?? "<text>Done.</text>"}</response>`;
  }
  const OBJECT_LARGE = async (_runtime: unknown, { prompt }: { prompt: string }) => inputFor(prompt);
  const runtime = new AgentRuntime({
    character: { name: `Treasurer ${randomUUID()}`, bio: "Pays.", settings: { PGLITE_DATA_DIR: "memory://" } },
    plugins: [
      sqlPlugin,
      { ...bootstrapPlugin, evaluators: [] },
      { name: "scripted", description: "A model.", models: { TEXT_LARGE, ...(objectModel && { OBJECT_LARGE }) } },
      stpPlugin(world.engine, { approve }),
    ],
  });
  await runtime.registerPlugin(sqlPlugin);
  await runtime.runPluginMigrations();
  await runtime.initialize();
  database = runtime.adapter;
  onTestFinished(() => runtime.stop());
  const [entityId, roomId, worldId] = [1, 2, 3].map(() => stringToUuid(randomUUID()));
  await runtime.ensureConnection({
    entityId,
    roomId,
    worldId,
    userName: "Owner",
    source: "test",
    type: ChannelType.DM,
  });

  /** Gives the envelopes that reached the user. */
  async function say(text: string, script: string[], useMultiStep = false) {
    replies.push(...script);
    const message = createMessageMemory({
      id: randomUUID(),
      entityId,
      roomId,
      content: { text, channelType: ChannelType.DM },
    });
    const shown: Content[] = [];
    await runtime.messageService!.handleMessage(runtime, message, async (content) => (shown.push(content), []), {
      useMultiStep,
    });
    return shown.filter(({ actions }) => actions?.[0]?.startsWith("STP_")).map(({ text }) => JSON.parse(text!));
  }
  return { say, approve, sent: async () => (await world.requests("stp.splicing_in")).received };
}

const choosing = (...actions: string[]) => [`<actions>${actions.join(",")}</actions><text>On it.</text>`];

describe("an agent in elizaOS", () => {
  it.each([true, false])(
    "prepares and executes from one message, with a model for objects: %s",
    async (objectModel) => {
      const { say, approve, sent } = await newAgent({ objectModel });
      expect(await say("Move 5000 sats into the channel.", choosing(ENTER, EXECUTE))).toMatchObject([
        { tool: "stp_enter", result: { asset: { amount: "5000" } } },
        { tool: "execute", result: { outcome: "confirmed" } },
      ]);
      expect([await sent(), approve.mock.calls.map(([summary]) => summary)]).toEqual([
        1,
        [expect.stringMatching(/5,000 sats/)],
      ]);
    },
  );

  it("executes in a later message what an earlier one prepared, once", async () => {
    const { say, sent } = await newAgent();
    await say("Move 5000 sats into the channel.", choosing(ENTER));
    expect(await sent()).toBe(0);
    const [[first], [again]] = [await say("Go ahead.", choosing(EXECUTE)), await say("Again.", choosing(EXECUTE))];
    expect([first.result.outcome, again.result.operationId, await sent()]).toEqual([
      "confirmed",
      first.result.operationId,
      1,
    ]);
  });

  it("prepares and executes in its multi-step mode", async () => {
    const { say, sent } = await newAgent();
    const steps = [`<action>${ENTER}</action>`, `<action>${EXECUTE}</action>`, "<isFinish>true</isFinish>"];
    await say("Move 5000 sats into the channel.", steps, true);
    expect(await sent()).toBe(1);
  });

  it("tells the user of a missing amount and of a person's no, and sends nothing", async () => {
    const { say, sent } = await newAgent({ answer: false });
    const answers = [await say("Move some.", choosing(ENTER)), await say("Move 5000 sats.", choosing(ENTER, EXECUTE))];
    expect([codesIn(answers), await sent()]).toEqual([["invalid_input", "approval_denied"], 0]);
  });
});
