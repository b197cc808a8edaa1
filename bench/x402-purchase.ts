import { strict as assert } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { z } from "zod";
import { evm } from "../src/evm.ts";
import { createEngine } from "../src/index.ts";
import { connectEvmDevnet } from "../src/testing/evm/devnet/control.ts";
import { x402 } from "../src/x402.ts";
import { hardware, rounded } from "./support/measure.ts";
import { race } from "./support/race.ts";
import { report } from "./support/report.ts";
import { scratch } from "./support/timing.ts";

// One purchase after another from the devnet's shop, against the official client. The shop answers once the payment is mined.

const [WARM_UP, ROUNDS] = [10, 40];
const PRICE = 10_000n;
/** Under the 150 ms after which the facilitator looks for its receipt. Slower blocks would hide what a buyer costs. */
const BLOCK_MS = 100;

const servedSchema = z.object({
  env: z.object({ SATO_RPC_URL_BASE: z.string(), SATO_SIGNER: z.string() }),
  tokens: z.object({ USDC: z.templateLiteral(["0x", z.string()]) }),
  shop: z.string(),
});

// In a process of its own, so that its work is in neither side's CPU time.
const devnet = spawn(
  process.execPath,
  [resolve("dist/stp.cjs"), "devnet", "serve", "--pack", "evm", "--block-ms", String(BLOCK_MS), "--json"],
  { cwd: scratch(), env: {}, stdio: ["ignore", "pipe", "ignore"] },
);

async function compare({ env, tokens, shop }: z.infer<typeof servedSchema>): Promise<void> {
  const buyer = privateKeyToAccount(generatePrivateKey());
  await connectEvmDevnet(env.SATO_RPC_URL_BASE).fund(buyer.address, BigInt(WARM_UP + ROUNDS) * PRICE, tokens.USDC);
  const paying = wrapFetchWithPayment(fetch, new x402Client().register("eip155:8453", new ExactEvmScheme(buyer)));
  const engine = await createEngine({
    packs: [evm(), x402()],
    ...{ dir: scratch(), env, policy: { schema: "stp.policy/v1", max_per_day: { "base:USDC": "10" } } },
  });
  const sides = {
    async official(): Promise<void> {
      const response = await paying(shop);
      assert.equal(response.status, 200, await response.text());
    },
    async engine(): Promise<void> {
      const { intent_id } = await engine.prepare("x402.prepare", { url: shop, max_amount_base_units: PRICE });
      const { outcome, resource } = await engine.execute({ intent_id });
      assert.deepEqual([outcome, resource?.status], ["confirmed", 200]);
    },
  };
  const costs = await race(WARM_UP, 1, sides)
    .then(() => race(ROUNDS, 1, sides))
    .finally(() => engine.close());
  console.table(costs);
  console.log(hardware());
  report([{ name: "x402-purchase", measured: rounded(costs.engine["ms each"] / costs.official["ms each"]) }]);
}

try {
  const [line] = (await once(createInterface(devnet.stdout), "line")) as [string];
  await compare(servedSchema.parse(JSON.parse(line), { error: () => `The devnet said: ${line}` }));
} finally {
  devnet.kill();
}
