// A month of a small treasury, on the embedded devnet: node examples/treasury.js
import { approvalText, createEngine, memoryStore } from "stp-engine";
import { createDevnet, devnetClock, devnetServices } from "stp-engine/testing";

const DAY = 86_400_000;
const devnet = await createDevnet();
await devnet.fund({ layer: "satoshinet", amount: "200000" });
const engine = await createEngine({
  // These three stand in for a real wallet and its state directory.
  services: devnetServices(devnet, () => 5_000),
  clock: devnetClock(devnet),
  store: memoryStore(),
  policy: { schema: "stp.policy/v1", max_per_day: { sats: "150000" }, approval_above: { sats: "20000" } },
});
engine.on("approval_required", ({ summary }) => console.log(`Waiting for the owner: ${summary}`));
engine.on("needs_operator", ({ nextCheck }) => console.log(`Stopped: ${nextCheck}`));
engine.on("finished", ({ planId, outcome, intent }) => planId ?? console.log(`${outcome}: ${intent}`));

/** @type {(name: string, amount: string, memo: string, chain?: string) => import("stp-engine").Payment & { memo: string }} */
const to = (name, amount, memo, chain = "satoshinet") => ({
  chain,
  to: devnet.newAddress(name),
  asset: "sats",
  amount,
  memo,
});

// Week 1: a small invoice goes through with nobody asked.
const invoice = await engine.prepare("payments.send", { payments: [to("printer", "4000", "Invoice 17")] });
await engine.execute({ intent_id: invoice.intent_id });

// Week 2: a customer pays in, and the agent withdraws a payment that it had prepared by mistake.
await devnet.advance(7 * DAY);
await devnet.fund({ layer: "satoshinet", amount: "30000" });
const mistake = await engine.prepare("payments.send", { payments: [to("printer", "400", "Invoice 18")] });
console.log((await engine.cancel(mistake.intent_id)).message);

// Week 4: the payroll is large, so it waits for the owner, who answers the next morning.
await devnet.advance(14 * DAY);
const payroll = {
  idempotency_key: "payroll 1",
  payments: [to("a", "25000", "Salary"), to("b", "18000", "Salary"), to("landlord", "40000", "Rent", "bitcoin")],
};
await engine.prepare("payments.send", payroll);
await devnet.advance(DAY / 2);
for (const intent of await engine.approvals()) {
  console.log(approvalText(intent));
  await engine.approve(intent.intent_id);
  await engine.execute({ intent_id: intent.intent_id });
}

// Asking again pays nobody twice.
console.log((await engine.prepare("payments.send", payroll)).already_started?.message);

// The end of the month: look a payment up, make the statement, and drop what is no longer needed.
console.log((await engine.history({ memo: "rent" })).operations.map(({ summary }) => summary));
for (const { place, asset, opening, lines, closing } of (await engine.statement()).accounts) {
  console.log(`${asset} on ${place}: opening ${opening}, closing ${closing}`);
  for (const { at, kind, amount, memo } of lines) console.log(`  ${at.slice(0, 10)} ${kind} ${amount} ${memo ?? ""}`);
}
console.log(await engine.prune({ keepDays: 14 }));
await engine.close();
