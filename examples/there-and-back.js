// Takes sats to SatoshiNet and back to L1 on the embedded devnet: node examples/there-and-back.js
import { createEngine } from "stp-engine";

const engine = await createEngine();
const { address } = await engine.read("stp.locate");

for (const [action, input] of [
  ["stp.enter", { asset: "sats", amount: "25000", unlock: true }],
  ["stp.exit", { asset: "sats", amount: "20000", to_l1_address: address }],
]) {
  const intent = await engine.prepare(action, input);
  const report = await engine.execute({ intent_id: intent.intent_id });
  console.log(`${report.outcome}: ${report.intent}`);
}
await engine.close();
