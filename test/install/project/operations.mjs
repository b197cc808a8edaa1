import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createEngine, stp } from "stp-engine";
import { evm } from "stp-engine/evm";
import { connectDatabase } from "stp-engine/postgres";
import { solana } from "stp-engine/solana";
import { x402 } from "stp-engine/x402";

/** Runs each of `OPERATIONS` in a new state directory, and then asks for a database without `pg`. */
export async function operate() {
  const cwd = mkdtempSync(join(process.env.HOME, "state-"));
  const engine = await createEngine({ packs: [stp(), evm(), solana(), x402()], cwd });
  const outcomes = {};
  try {
    for (const [action, input] of Object.entries(JSON.parse(process.env.OPERATIONS))) {
      const { intent_id } = await engine.prepare(action, input);
      outcomes[action] = (await engine.execute({ intent_id })).outcome;
    }
  } finally {
    await engine.close();
  }
  const database = await connectDatabase(`postgres://stp@/stp?host=${cwd}`).catch((error) => error.message);
  return { outcomes, database };
}
