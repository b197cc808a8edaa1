import { join } from "node:path";
import { fromUnits } from "../../../../machines/amount.ts";
import { EngineError } from "../../../common/errors.ts";
import type { BaseReport } from "../../../core/operation-status.ts";
import { createEngine } from "../../../engine.ts";
import { evm } from "../../../packs/evm/index.ts";
import { forkSigner } from "../../../packs/evm/signers.ts";
import { createEvmDevnet, type EvmDevnet } from "../../../testing/evm/devnet/index.ts";
import { startRun } from "./crash.ts";
import { confirmed, type Tell } from "./narrator.ts";

export interface EvmDemo {
  operations: BaseReport[];
  /** What the chain shows at the end: the payee's USDC in base units, and how many transactions the account made. */
  chain: { received: string; transactions: number };
  /** The rules that refused the dishonest swap. */
  refused: string[];
}

const PAYEE = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";
const ETH_CAP = "0.01";
const SWAP = { chain: "base", sell_token: "USDC", buy_token: "WETH", sell_amount: "100000000", venue: "lifi" } as const;

export const startDevnet = (): Promise<EvmDevnet> => createEvmDevnet({ account: forkSigner().address, blockMs: 100 });

/** Pays in another process, and kills it once the node has taken the transaction but before it has answered. */
async function killMidBroadcast(devnet: EvmDevnet, dir: string): Promise<number | undefined> {
  const args = ["evm.transfer", "--chain", "base", "--to", PAYEE, "--token", "USDC", "--amount", "5000000"];
  const child = startRun(args, dir, { ...devnet.env, STP_DIR: join(dir, "evm") });
  const taken = new Promise<void>((resolve) => {
    devnet.onBroadcast = async (_raw, when) => {
      if (when === "before") return;
      resolve();
      await child.exited;
    };
  });
  await Promise.race([taken, child.exited]);
  devnet.onBroadcast = undefined;
  return child.kill();
}

export async function evmDemo(devnet: EvmDevnet, dir: string, tell: Tell): Promise<EvmDemo> {
  const sentBy = (): Promise<number> => devnet.client.getTransactionCount({ address: devnet.account });
  const before = await sentBy();

  tell("5. On a local Base chain it pays 5 USDC, in a process that is killed as the node takes the transaction.");
  tell(`Process ${(await killMidBroadcast(devnet, dir)) ?? ""} got SIGKILL. Resuming from the store:`);
  const engine = await createEngine({
    ...{ packs: [evm()], cwd: dir, dir: "evm", env: devnet.env, watch: false, resume: false },
    policy: { schema: "stp.policy/v1", max_per_day: { "base:USDC": "500", "base:ETH": ETH_CAP } },
  });
  try {
    const operations = (await engine.resume()).operations.map((report) => confirmed(report, tell));

    tell(`6. It asks to swap 100 USDC, under a cap of ${ETH_CAP} ETH a day.`);
    tell("The venue's quote is honest, and its transaction also takes 0.1 ETH.");
    await devnet.fault({ kind: "venue_lies", how: "extra_value" });
    const { policy } = await engine.prepare("swap.prepare", SWAP);
    if (policy.ok) throw new EngineError("error", "The demo stopped: the dishonest swap was not refused.");
    tell(
      [
        "Refused before anything was signed:",
        ...policy.refusals.map((it) => `  - (${it.rule}) ${it.message}`),
        "",
      ].join("\n"),
    );

    const [received, after] = await Promise.all([devnet.balanceOf(PAYEE, devnet.tokens.USDC), sentBy()]);
    const chain = { received: String(received), transactions: after - before };
    tell(
      `By the chain itself, the payee has ${fromUnits(received, 6)} USDC. Transactions from the account: ${chain.transactions}.`,
    );
    return { operations, chain, refused: policy.refusals.map(({ rule }) => rule) };
  } finally {
    await engine.close();
  }
}
