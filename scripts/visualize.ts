import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { bridgeMachine } from "../machines/evm/bridge.ts";
import { callsMachine } from "../machines/evm/calls.ts";
import { handOffMachine } from "../machines/evm/hand-off/machine.ts";
import { safeProposalMachine } from "../machines/evm/safe-proposal.ts";
import { transactionMachine } from "../machines/evm/transaction/machine.ts";
import { paymentsMachine } from "../machines/payments/plan.ts";
import { purchaseMachine } from "../machines/x402/purchase.ts";
import { machines } from "../machines/stp/index.ts";
import { differences, updateFolder } from "./visualize/folder.ts";
import { pagesOf } from "./visualize/pages.ts";

const { values } = parseArgs({ options: { check: { type: "boolean" } } });
const dir = fileURLToPath(new URL("../visualizations", import.meta.url));
const pages = await pagesOf(Object.values(machines), [
  transactionMachine,
  callsMachine,
  bridgeMachine,
  safeProposalMachine,
  handOffMachine,
  purchaseMachine,
  paymentsMachine,
]);

if (values.check) {
  const found = differences(dir, pages);
  for (const { name, problem } of found) console.error(`visualizations/${name} is ${problem}. Run: npm run visualize`);
  process.exitCode = found.length > 0 ? 1 : 0;
} else {
  updateFolder(dir, pages);
  console.log(`visualizations/ is up to date, with ${pages.size} files.`);
}
