import { z } from "zod";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import { refusal, type Refusal } from "../../../../machines/refusal.ts";
import { digestOf, sha256 } from "../../../common/digest.ts";
import { findRun, type Run } from "../../../runtime/tables.ts";
import { table, type Transaction } from "../../../store/store.ts";
import type { Connection } from "../connection.ts";
import { callsLifecycle } from "../operations.ts";
import type { CallsProposal } from "../planning/calls.ts";

// Where an allowance is short, Sato Kit prepares only the approval, and its callers then prepare the same request again
// for the swap or the bridge. One operation of ours does both. That second request looks exactly like a deliberate
// second swap, so carrying it out may pay twice, and answering with the first may report a swap that was never made.
// It is refused, and each retry of it too.

/** By `keyOf`: the latest operations that began with an approval. */
const exchanges = table(
  "approved_exchanges",
  z.object({ format: z.literal("stp.exchanges/v1"), operationIds: z.array(z.string()) }),
);
/** More than one, so that an equal operation that fails does not hide one that went through. */
const OPERATIONS_KEPT = 10;

/** Such a caller prepares again as soon as its approval is mined. */
const SOON_MS = 600_000;

/** How the engine's own calls and a hand-off end when they have not swapped. */
const NOTHING_MOVED: unknown[] = ["failed", "refused"];

/** What is sold for what, and for whom. A caller may quote again in between, so venue, slippage and minimum are left out. */
function keyOf({ network, account, bounds, delivery }: CallsPlan): string {
  const sold = bounds.spends.map(({ token, amount }) => [token.address, String(amount)]);
  const bought = (delivery ? [delivery] : bounds.receives).map(({ token }) => [token.chain, token.address]);
  return sha256(digestOf({ network, account, sold, bought, recipient: delivery?.recipient ?? account }));
}

const idsUnder = async (tx: Transaction, key: string): Promise<string[]> =>
  (await tx.getArchived(exchanges, key))?.operationIds ?? [];

export const exchangeLifecycle: typeof callsLifecycle = {
  ...callsLifecycle,
  async onCommit(tx, operation, before) {
    if (before === null && operation.plan.steps.length > 1) {
      const key = keyOf(operation.plan);
      const operationIds = [operation.id, ...(await idsUnder(tx, key))].slice(0, OPERATIONS_KEPT);
      tx.archive(exchanges, key, { format: "stp.exchanges/v1", operationIds });
    }
    return callsLifecycle.onCommit(tx, operation, before);
  },
};

const mayBeFirstHalf = ({ tree: { root }, updatedAt }: Run, now: number): boolean =>
  !NOTHING_MOVED.includes(root.value) && (!root.done || now < updatedAt + SOON_MS);

async function repeatRefusals(tx: Transaction, plan: CallsPlan, now: number): Promise<Refusal[]> {
  const what = plan.delivery ? "bridge" : "swap";
  for (const id of await idsUnder(tx, keyOf(plan))) {
    const run = await findRun(tx, id);
    if (!run || !mayBeFirstHalf(run, now)) continue;
    const message =
      `The operation ${id} is both the approval and this same ${what}, so there is no need to prepare it again. ` +
      `See how it stands: stp status ${id}. Only if you mean a second ${what}, give a new idempotency_key.`;
    return [refusal("POSSIBLE_REPEAT", `one such ${what} with no idempotency_key`, id, message)];
  }
  return [];
}

/** It applies to requests with no key under a `sato.policy/v1` file, which is how a caller is known to be Sato Kit's. */
export const refusingRepeats =
  <Input>(propose: (input: Input, evm: Connection) => Promise<CallsProposal>) =>
  async (input: Input, evm: Connection, idempotencyKey: string | null): Promise<CallsProposal> => {
    const [proposal, { policy, store, clock }] = [await propose(input, evm), evm.host];
    if (idempotencyKey !== null || policy().schema !== "sato.policy/v1") return proposal;
    const repeats = await store.transact((tx) => repeatRefusals(tx, proposal.plan, clock.now()));
    return { ...proposal, refusals: [...repeats, ...(proposal.refusals ?? [])] };
  };
