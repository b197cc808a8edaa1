import {
  keccak256,
  parseTransaction,
  recoverTransactionAddress,
  serializeTransaction,
  type TransactionSerializableEIP1559,
} from "viem";
import { CHAINS, lower, type Hex } from "../../../../machines/evm/chains.ts";
import { coinOf, quantity } from "../../../../machines/transaction/tokens.ts";
import type { FillRequest, SignRequest } from "../../../../machines/evm/transaction/requests.ts";
import { EngineError } from "../../../common/errors.ts";
import type { EffectCall } from "../../../core/pack.ts";
import type { Transaction } from "../../../store/store.ts";
import type { Connection } from "../connection.ts";
import { firstFreeNonce, scopeOf, transactions, type TransactionRecord } from "../records.ts";
import { sendFill } from "./broadcast.ts";
import { holdersOf, otherHolder } from "./holders.ts";

type Signed = Omit<TransactionRecord["attempts"][number], "kind">;

/** The bytes in their canonical form, if they are exactly what was asked for, from that account. */
async function verified(raw: Hex, asked: TransactionSerializableEIP1559, account: string): Promise<Hex | null> {
  try {
    const { r, s, yParity, ...fields } = parseTransaction(raw);
    if (serializeTransaction(fields as TransactionSerializableEIP1559) !== serializeTransaction(asked)) return null;
    const bytes = serializeTransaction(asked, { r: r as Hex, s: s as Hex, yParity: yParity as number });
    return lower(await recoverTransactionAddress({ serializedTransaction: bytes })) === account ? bytes : null;
  } catch {
    return null;
  }
}

type Asked = Pick<SignRequest, "network" | "account" | "call" | "gas" | "price" | "description">;

export async function signAt(evm: Connection, request: Asked, nonce: number): Promise<Signed> {
  const { network, account, call, gas, price, description } = request;
  const fees = { gas, maxFeePerGas: price.maxFee, maxPriorityFeePerGas: price.tip };
  const asked = { type: "eip1559", chainId: CHAINS[network.chain].id, nonce, ...call, ...fees } as const;
  const summary = `${description}, on ${network.chain}, for up to ${quantity(gas * price.maxFee, coinOf(network.chain))} of gas.`;
  const given = await evm.sign(network, account, (signer) => signer.signTransaction({ ...asked }, { summary }));
  const raw = await verified(given, asked, account);
  if (!raw)
    throw new EngineError(
      "error",
      "The signer returned another transaction than it was given, so that was dropped. Check the signer.",
    );
  return { hash: keccak256(raw), raw, gas, ...price };
}

const taken = (): EngineError => new EngineError("error", "Another process took the nonce while this one was signing.");

/** Signs a transaction's first attempt on the account's next free nonce, or a later one on the same nonce, and saves it. */
export async function sign(request: SignRequest, evm: Connection, { operationId, signal }: EffectCall): Promise<null> {
  const { id, network, account, kind, attempts } = request;
  const [{ store }, scope] = [evm.host, scopeOf(network, account)];
  // Before the turn, for which all of the account's operations wait. The broadcast asks the node again what it is.
  const node = await evm.nodeOf(network);
  const signAndSave = async (): Promise<null> => {
    const pending = attempts === 0 ? await node.nonce(account, "pending") : 0;
    const [earlier, nonce] = await store.transact(async (tx) => {
      const record = await tx.get(transactions, id);
      return [record, record?.nonce ?? (await firstFreeNonce(tx, scope, pending))] as const;
    });
    if ((earlier?.attempts.length ?? 0) !== attempts) return null;
    const attempt = { ...(await signAt(evm, request, nonce)), kind };
    return store.transact(async (tx) => {
      const record = await tx.get(transactions, id);
      if ((record?.attempts.length ?? 0) !== attempts) return null;
      // The turn is a lease, which a process can lose without knowing.
      if (!record && (await firstFreeNonce(tx, scope, nonce)) !== nonce) throw taken();
      const base = record ?? {
        format: "evm.transaction/v1" as const,
        id,
        operationId,
        scope,
        nonce,
        attempts: [],
        fills: [],
      };
      tx.put(transactions, id, { ...base, attempts: [...base.attempts, attempt] });
      return null;
    });
  };
  return attempts === 0 ? evm.inTurn(scope, signal, signAndSave) : signAndSave();
}

/** Uses an earlier nonce, which no other open operation holds, on a self-send. */
export function fillGap(request: FillRequest, evm: Connection, { operationId, signal }: EffectCall): Promise<null> {
  const { id, network, account, nonce, feeLimit, price } = request;
  const [{ store }, scope] = [evm.host, scopeOf(network, account)];
  const isFree = async (tx: Transaction): Promise<boolean> => {
    const holders = await holdersOf(tx, scope, nonce);
    // After a crash this request is repeated, and its fill may be saved already.
    const saved = holders.fills.some((it) => it.operationId === operationId && it.maxFee >= price.maxFee);
    return !saved && otherHolder(holders, operationId) === undefined;
  };
  return evm.inTurn(scope, signal, async () => {
    const node = await evm.nodeOf(network);
    if (!(await store.transact(isFree))) return null;
    const fill = { ...(await signAt(evm, request, nonce)), nonce, feeLimit, underpriced: false };
    await store.transact(async (tx) => {
      const record = await tx.get(transactions, id);
      if (!record || !(await isFree(tx))) throw taken();
      tx.put(transactions, id, { ...record, fills: [...record.fills, fill] });
    });
    await sendFill(evm, node, id, fill.raw);
    return null;
  });
}
