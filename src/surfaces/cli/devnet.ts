import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { quantity } from "../../../machines/stp/model/asset.ts";
import { amountIn, assetNameIn } from "../../packs/stp/actions/fields.ts";
import { embeddedDevnet } from "../../packs/stp/config/embedded.ts";
import { DEVNET_DIR } from "../../core/state.ts";
import { coreVariables } from "../../core/variables.ts";
import { variablesOf } from "../../packs/stp/config/settings.ts";
import {
  connectDevnet,
  createDevnet,
  faultSchema,
  serveDevnet,
  withheldSchema,
  type Chain,
  type DevnetControl,
  type DialectName,
} from "../../testing/stp/devnet/index.ts";
import { failureOf } from "../envelope.ts";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import { describeLedger } from "./ledger.ts";
import { fail, note, respond, say, type CommandResult } from "./output.ts";
import { withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

const embeddedDir = (): string => coreVariables().STP_DIR ?? DEVNET_DIR;

function servedAt(): string | undefined {
  const { STP_TRANSCEND_RPC_URL, SAT20_ADAPTER_URL, STP_ADAPTER_URL } = variablesOf(process.env);
  return STP_TRANSCEND_RPC_URL ?? SAT20_ADAPTER_URL ?? STP_ADAPTER_URL;
}

function control(name: string, flags: Flags, work: (devnet: DevnetControl) => Promise<CommandResult>): Promise<void> {
  return respond(`devnet.${name}`, flags, async () => {
    const url = servedAt();
    if (url) return work(connectDevnet(url));
    // An engine sets the directory up, and refuses one that belongs to a real wallet.
    return withEngine(flags, async () => work(await embeddedDevnet(embeddedDir())));
  });
}

export async function serve(
  flags: Flags & { port: number; chain: Chain; dialect: DialectName; blockMs: number; withhold?: string[] },
): Promise<void> {
  try {
    const { chain, dialect, port, blockMs } = flags;
    const withhold = parseOrExplain(
      z.array(withheldSchema).optional(),
      flags.withhold,
      "invalid_input",
      "--withhold is not valid",
    );
    const devnet = await createDevnet({ chain, dialect, withhold, time: "flowing", l1BlockMs: blockMs });
    const server = await serveDevnet(devnet, { port });
    if (flags.json) console.log(JSON.stringify({ env: server.env }));
    else
      say(
        Object.entries(server.env)
          .map(([name, value]) => `export ${name}=${value}`)
          .join("\n"),
      );
    note(
      `This is a devnet${chain === "devnet" ? "" : ` that only imitates ${chain}'s addresses`}. Never send it real money. Stop it with Ctrl-C.`,
    );
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await server.close();
  } catch (error) {
    fail(failureOf("devnet.serve", error), flags.json);
  }
}

export function fund(
  flags: Flags & { amount: string; asset?: string; layer: "btc_l1" | "satoshinet"; address?: string },
): Promise<void> {
  return control("fund", flags, async (devnet) => {
    const [asset, amount] = [assetNameIn(flags.asset ?? "sats"), amountIn("amount", flags.amount, 38)];
    const txid = await devnet.fund({ layer: flags.layer, asset, amount, address: flags.address?.trim() });
    return { result: { txid }, text: `Paid ${quantity(amount, asset)} in ${txid}.` };
  });
}

export function mine(blocks: number, flags: Flags): Promise<void> {
  return control("mine", flags, async (devnet) => {
    await devnet.mine(blocks);
    return { result: { blocks }, text: `Mined ${blocks} L1 ${blocks === 1 ? "block" : "blocks"}.` };
  });
}

function fieldOf(pair: string): [string, unknown] {
  const [, name = pair, value = ""] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
  return [name, /^(\d+(\.\d+)?|true|false)$/.test(value) ? JSON.parse(value) : value];
}

export function fault(kind: string, pairs: string[], flags: Flags): Promise<void> {
  return control("fault", flags, async (devnet) => {
    if (kind === "heal")
      return devnet.heal().then(() => ({
        result: { healed: true },
        text: "Every fault of the STP devnet has ended. Another devnet needs --pack.",
      }));
    const result = parseOrExplain(
      faultSchema,
      { ...Object.fromEntries(pairs.map(fieldOf)), kind },
      "invalid_input",
      "The fault is not valid for the STP devnet, and another devnet needs --pack",
    );
    await devnet.fault(result);
    return { result, text: `Injected ${kind}.` };
  });
}

export function ledger(flags: Flags): Promise<void> {
  return control("ledger", flags, async (devnet) => {
    const result = await devnet.ledger();
    return { result: { ...result, l1Transactions: undefined }, text: describeLedger(result) };
  });
}

/** Only what the engine itself keeps, in case the folder holds something else too. */
const STATE = ["state.json", "state.journal", "receipts.jsonl", "history", "locks", "devnet"];

export function reset(flags: Flags): Promise<void> {
  return respond("devnet.reset", flags, () => {
    const dir = embeddedDir();
    if (servedAt()) throw new EngineError("invalid_input", "A served devnet is reset by starting it again.");
    if (fs.existsSync(join(dir, "state.json")) && !fs.existsSync(join(dir, "devnet"))) {
      throw new EngineError("invalid_input", `${dir} is not an embedded devnet's state, so it is left as it is.`);
    }
    if (fs.existsSync(join(dir, "devnet")))
      for (const name of STATE) fs.rmSync(join(dir, name), { recursive: true, force: true });
    return Promise.resolve({ result: { dir }, text: "The next command starts a new devnet." });
  });
}
