import { strict as assert } from "node:assert";
import {
  createWalletClient,
  http,
  nonceManager,
  parseEther,
  publicActions,
  ripemd160,
  toHex,
  type Address,
} from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { evm, viemLocalSigner } from "../src/evm.ts";
import { createEngine } from "../src/index.ts";
import { startAnvil } from "../src/testing/evm/devnet/anvil.ts";
import { hardware, rounded } from "./support/measure.ts";
import { freePort } from "./support/postgres.ts";
import { race } from "./support/race.ts";
import { report } from "./support/report.ts";
import { scratch } from "./support/timing.ts";

// 200 transfers of the coin from one account, all begun at once, against viem with its nonce manager. anvil mines each as
// it arrives, so no block time hides what either side costs.

const [TRANSFERS, WARM_UP, ROUNDS] = [200, 20, 2];
const AMOUNT = parseEther("0.001");
/** As often as the engine looks at a fork. viem's default of four seconds would be most of its time. */
const POLL_MS = 100;

const port = await freePort();
const [anvil, url] = [await startAnvil(8453, 1, port), `http://127.0.0.1:${port}`];
const { chain } = anvil.client;
const [theirKey, ourKey] = [generatePrivateKey(), generatePrivateKey()];
const viem = createWalletClient({
  ...{ chain, transport: http(url), pollingInterval: POLL_MS },
  account: privateKeyToAccount(theirKey, { nonceManager }),
}).extend(publicActions);
const signer = viemLocalSigner({ privateKey: ourKey, fork: true });
const engine = await createEngine({
  packs: [evm({ rpc: { base: url }, signer })],
  ...{ dir: scratch(), env: {}, policy: { schema: "stp.policy/v1", max_per_day: { "base:ETH": "10" } } },
});

async function byViem(to: Address): Promise<void> {
  const hash = await viem.sendTransaction({ to, value: AMOUNT });
  assert.equal((await viem.waitForTransactionReceipt({ hash })).status, "success");
}

async function byEngine(to: Address): Promise<void> {
  const { intent_id } = await engine.prepare("evm.transfer", { chain: "base", to, amount: AMOUNT });
  assert.equal((await engine.execute({ intent_id })).outcome, "confirmed");
}

const paid: Address[] = [];
const atOnce = (count: number, transfer: (to: Address) => Promise<void>) => async (): Promise<void> => {
  // The same in every run, since among random ones two may look alike, which the engine refuses.
  const payees = Array.from({ length: count }, (_, index) => ripemd160(toHex(paid.length + index)));
  paid.push(...payees);
  await Promise.all(payees.map(transfer));
};
const sides = (count: number): Record<"viem" | "engine", () => Promise<void>> => ({
  viem: atOnce(count, byViem),
  engine: atOnce(count, byEngine),
});

try {
  for (const { address } of [viem.account, signer]) await anvil.client.setBalance({ address, value: parseEther("10") });
  await anvil.client.setAutomine(true);
  await race(1, WARM_UP, sides(WARM_UP));
  const costs = await race(ROUNDS, TRANSFERS, sides(TRANSFERS));
  for (const address of paid) assert.equal(await anvil.client.getBalance({ address }), AMOUNT);
  console.table(costs);
  console.log(hardware());
  report([{ name: "evm-transfers", measured: rounded(costs.viem["ms each"] / costs.engine["ms each"]) }]);
} finally {
  await engine.close();
  await anvil.close();
}
