import { recoverAddress } from "viem";
import { lower, type Hex } from "../../../../machines/evm/chains.ts";
import type { SignedProposal } from "../../../../machines/evm/plan.ts";
import type { ProposalInput, ProposalSighting } from "../../../../machines/evm/safe-proposal.ts";
import { executionOf } from "../../../../machines/evm/safe-executions.ts";
import { refusal, type Refusal } from "../../../../machines/refusal.ts";
import type { Simulation } from "../../../../machines/evm/types.ts";
import { EngineError, refused } from "../../../common/errors.ts";
import type { EffectCall } from "../../../core/pack.ts";
import type { Transaction } from "../../../store/store.ts";
import type { Connection } from "../connection.ts";
import type { Node } from "../node/node.ts";
import { transfersIn } from "../node/logs.ts";
import { depthsAt, receiptOf } from "../node/receipts.ts";
import { simulate } from "../node/simulate.ts";
import { holderOfProposal, proposals, scopeOf, type ProposalRecord } from "../records.ts";
import { executionsIn, logsOfExecution, safeNonce, safeTxHashOf, typedDataOf } from "./contract.ts";
import { isListed, nonceAfterQueue, post } from "./service.ts";

type Plan = ProposalInput["plan"];

const recordOf = (evm: Connection, operationId: string): Promise<ProposalRecord | undefined> =>
  evm.host.store.transact((tx) => tx.get(proposals, operationId));

async function requireRecord(evm: Connection, operationId: string): Promise<ProposalRecord> {
  const record = await recordOf(evm, operationId);
  if (record) return record;
  throw new Error("The store has lost this proposal's signature.");
}

/** After the chain's nonce, the service's queue and this store's own proposals, which a lagging service does not list yet. */
export async function nextNonce(
  evm: Connection,
  plan: Pick<Plan, "network" | "safe" | "call" | "account">,
  onChain: number,
): Promise<number> {
  const { store, operations } = evm.host;
  const own = (await store.transact((tx) => tx.list(proposals))).filter(
    ({ scope }) => scope === scopeOf(plan.network, plan.safe),
  );
  const open = await Promise.all(
    own.map(async ({ operationId, nonce }) => ((await operations.get(operationId)).done ? 0 : nonce + 1)),
  );
  return Math.max(await nonceAfterQueue(evm.settings, plan, onChain), ...open);
}

export async function twinRefusals(
  tx: Transaction,
  { network, safe }: Pick<Plan, "network" | "safe">,
  safeTxHash: Hex,
): Promise<Refusal[]> {
  const twin = await holderOfProposal(tx, scopeOf(network, safe), safeTxHash);
  const message = `${twin} has proposed this call on this nonce, and the Safe can execute it only once. To make the call twice, leave nonce out.`;
  return twin ? [refusal("ALREADY_PROPOSED", "a new proposal", safeTxHash, message)] : [];
}

export async function simulateProposal({ plan }: ProposalInput, evm: Connection): Promise<Simulation> {
  const node = await evm.nodeOf(plan.network);
  return (await simulate(node, [plan.call], plan.bounds, (await node.block()).number)).simulation;
}

async function signed(
  evm: Connection,
  node: Node,
  plan: Plan,
): Promise<Pick<ProposalRecord, "nonce" | "safeTxHash" | "signature" | "afterBlock" | "signedAt">> {
  const { network, account, safe, description } = plan;
  const [{ number: afterBlock }, head] = [await node.finalized(network), await node.block()];
  const onChain = await safeNonce(node, safe, head.number);
  const nonce = plan.nonce ?? (await nextNonce(evm, plan, onChain));
  if (nonce < onChain)
    throw new EngineError("error", `The Safe has already used the nonce ${nonce}. Prepare it again.`);
  const safeTxHash = await safeTxHashOf(node, plan, nonce);
  const summary = `${description}, on ${network.chain}, at the Safe's nonce ${nonce}.`;
  const signature = await evm.sign(network, account, (signer) =>
    signer.signTypedData(typedDataOf(plan, nonce), { summary }),
  );
  const signer = await recoverAddress({ hash: safeTxHash, signature }).catch(() => "");
  if (lower(signer) !== account)
    throw new EngineError(
      "error",
      "The signer signed something else than it was given, so that was dropped. Check the signer.",
    );
  // A Safe reads a last byte of 0 or 1 as another kind of signature.
  const canonical = signature.toLowerCase().replace(/0([01])$/, (_v, parity: string) => (parity === "0" ? "1b" : "1c"));
  return {
    nonce,
    safeTxHash,
    signature: lower(canonical),
    afterBlock,
    signedAt: { block: head.number, nonce: onChain },
  };
}

export function signProposal(
  { operationId, plan }: ProposalInput,
  evm: Connection,
  { signal }: EffectCall,
): Promise<null> {
  const scope = scopeOf(plan.network, plan.safe);
  return evm.inTurn(scope, signal, async () => {
    if (await recordOf(evm, operationId)) return null;
    const record = {
      format: "evm.proposal/v1" as const,
      operationId,
      scope,
      ...(await signed(evm, await evm.nodeOf(plan.network), plan)),
    };
    return evm.host.store.transact(async (tx) => {
      if (await tx.get(proposals, operationId)) return null;
      const refusals = await twinRefusals(tx, plan, record.safeTxHash);
      if (refusals.length > 0) throw refused(refusals);
      tx.put(proposals, operationId, record);
      return null;
    });
  });
}

export async function savedProposal({ operationId }: ProposalInput, evm: Connection): Promise<SignedProposal | null> {
  const record = await recordOf(evm, operationId);
  return record ? { nonce: record.nonce, safeTxHash: record.safeTxHash } : null;
}

export const postProposal = async ({ operationId, plan }: ProposalInput, evm: Connection): Promise<null> =>
  post(evm.settings, plan, await requireRecord(evm, operationId));

export async function trackProposal({ operationId, plan }: ProposalInput, evm: Connection): Promise<ProposalSighting> {
  const [node, record] = await Promise.all([evm.nodeOf(plan.network), requireRecord(evm, operationId)]);
  const depthOf = await depthsAt(node, plan.network);
  const { number: head } = await node.block();
  const [{ nonce, safeTxHash, afterBlock }, nonceNow] = [record, await safeNonce(node, plan.safe, head)];
  if (nonceNow <= nonce)
    return {
      nonceUsed: false,
      execution: null,
      listed: await isListed(evm.settings, plan, safeTxHash).catch(() => false),
    };
  const found = executionOf(record, await executionsIn(node, plan.safe, [afterBlock + 1, head]), nonceNow);
  const logs = found?.safeTxHash === safeTxHash ? (await receiptOf(node, found.hash))?.logs : [];
  if (!found || !logs) return { nonceUsed: true, listed: true, execution: null };
  const transfers = transfersIn(logsOfExecution(logs, plan.safe, safeTxHash));
  return { nonceUsed: true, listed: true, execution: { ...found, ...depthOf(found.block), transfers } };
}
