import type { ClaimRequest } from "../../../../machines/evm/hand-off/model.ts";
import type { PackEffect } from "../../../core/pack.ts";
import { lazyFunctionsOf } from "../../signing/lazy.ts";
import type { Connection } from "../connection.ts";
import { markUsed, scopeOf, userOf } from "../records.ts";

/** Apart from the rest of the pack, which needs none of viem's ERC-4337 code. */
const lazy = lazyFunctionsOf(() => import("./reads.ts"));

export const handOffEffects: Record<string, PackEffect<Connection>> = {
  simulateHandOff: { kind: "read", run: lazy("simulateHandOff") },
  // The caller supplies the means, so that no token is in a machine, and a process with no caller sends nothing.
  deliverCalls: {
    kind: "send",
    run: ({ step }: { step: number }, { deliveries }, { operationId }) =>
      deliveries.get(operationId)?.(step) ?? Promise.resolve({ unsent: "The process that asked for them has gone." }),
  },
  trackHandOff: { kind: "read", run: lazy("trackHandOff") },
  claimExecution: {
    kind: "idempotent",
    run: ({ operationId, plan, id }: ClaimRequest, { host }) =>
      host.store.transact(async (tx) => {
        const scope = scopeOf(plan.network, plan.account);
        const user = await userOf(tx, scope, id);
        if (user === null) markUsed(tx, scope, id, operationId);
        return (user ?? operationId) === operationId;
      }),
  },
};
