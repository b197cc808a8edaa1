import { expect, it } from "vitest";
import { newReceiver, SECRET } from "../treasury/support.ts";
import { emptyDatabase, eventually, liveWallet, noServer, open, workerOn } from "./support.ts";

it.skipIf(noServer)("workers carry a plan out and deliver its events, and its history outlives pruning", async () => {
  const [database, wallet, receiver] = [await open(await emptyDatabase()), await liveWallet(), await newReceiver()];
  await wallet.devnet.fund({ layer: "satoshinet", amount: "50000" });
  await database.enrol([wallet.id]);
  await workerOn(database, () => ({ ...wallet.configuration, webhook: { url: receiver.url, secret: SECRET } }));
  const engine = await wallet.engine({ database, handOff: true, webhook: { url: receiver.url, secret: SECRET } });
  const payments = ["a", "b", "c"].map((name) => ({
    chain: "satoshinet",
    to: wallet.devnet.newAddress(name),
    asset: "sats",
    amount: "1000",
  }));
  const report = await engine.execute({ intent_id: (await engine.prepare("payments.send", { payments })).intent_id });
  expect([report.currentStatus, await wallet.received("wallet.send_assets")]).toEqual(["3 of 3 paid", 3]);
  await eventually(() => expect(new Set(receiver.heard.map(({ data }) => data.operationId)).size).toBe(4));
  expect(await engine.prune({ keepDays: 0 })).toEqual({ recordings: 4, intents: 0 });
  expect((await engine.history({ txid: report.txIds[0] })).operations).toMatchObject([{ planId: report.operationId }]);
});
