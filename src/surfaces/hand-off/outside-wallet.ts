import { z } from "zod";
import type { Address, ChainName, Hex } from "../../../machines/evm/chains.ts";
import type { HandOffContext } from "../../../machines/evm/hand-off/model.ts";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { AnyEngine, Wait } from "../../engine.ts";
import { isHandOff } from "../../packs/evm/operations.ts";
import type { CallsPreview } from "../../packs/evm/planning/preview.ts";
import { returnedHashes } from "../../packs/evm/records.ts";
import type { CallsReport } from "../../packs/evm/reports/calls.ts";
import { release } from "./release.ts";

export type HandOffReport = BaseReport & Omit<CallsReport, keyof BaseReport>;

export interface WalletCalls {
  /** In the form of Base MCP's `send_calls` and EIP-5792. `null` unless this call gave them out: `report` says why. */
  request: {
    chain: ChainName;
    chainId: Hex;
    from: Address;
    calls: { to: Address; data: Hex; value: Hex }[];
  } | null;
  report: HandOffReport;
}

const optionsSchema = z.strictObject({ again: z.boolean().optional(), fork: z.boolean().optional() });

const hexOf = (value: string | number): Hex => `0x${BigInt(value).toString(16)}`;

function requestOf({ steps, unsigned: { chain, chain_id, from } }: CallsPreview): WalletCalls["request"] {
  const calls = steps.map(({ unsigned: { to, data, value } }) => ({ to, data, value: hexOf(value) }));
  return { chain, chainId: hexOf(chain_id), from, calls };
}

/**
 * Starts an EVM intent's operation, and gives its unsigned calls for another wallet to sign. They are given once, since
 * a wallet that got them twice would pay twice. `again` is your word that it never got them.
 *
 * @example
 * ```ts
 * import { handToWallet } from "stp-engine/evm";
 *
 * const { request, report } = await handToWallet(engine, intentId);
 * console.log(report.operationId, request?.calls);
 * ```
 * @throws As `execute` does, and `invalid_input` for an intent that is not made of EVM transactions.
 */
export async function handToWallet(
  engine: AnyEngine,
  intentId: string,
  options: { again?: boolean; fork?: boolean } = {},
): Promise<WalletCalls> {
  const { again, fork } = parseOrExplain(optionsSchema, options, "invalid_input", "The options are not valid");
  let request: WalletCalls["request"] = null;
  const id = await release(engine.core, intentId, {
    ...{ to: "wallet", again, fork },
    deliver({ preview }) {
      request = requestOf(preview as unknown as CallsPreview);
      return Promise.resolve({ proposal: null });
    },
  });
  return { request, report: (await engine.status(id)) as HandOffReport };
}

/** Each is read at every look. The oldest make way, so that wrong ones cannot keep the right one out. */
const HASHES_MAX = 16;

const hashesSchema = z
  .array(
    z
      .string()
      .trim()
      .regex(/^0x[\da-f]{64}$/i, "must be a transaction's hash: 0x and 64 hex digits")
      .transform((text) => text.toLowerCase() as Hex),
  )
  .min(1, "give at least one")
  .max(HASHES_MAX, `give at most ${HASHES_MAX}`);

/**
 * Takes the hashes of the transactions that an outside wallet or Sato OS sent for a hand-off, holds them to the intent,
 * and waits as `execute` does. A hash that does not fit changes nothing, so an agent may call this.
 *
 * @example
 * ```ts
 * import { followHashes } from "stp-engine/evm";
 *
 * const hash = "0x5c504ed432cb51138bcf09aa5e8a410dd4a1e204ef84bfed1be16dfba1b22060";
 * console.log((await followHashes(engine, operationId, [hash], { timeout: 60_000 })).outcome);
 * ```
 * @throws `invalid_input` when the operation is no hand-off, or its calls have not left.
 */
export async function followHashes(
  engine: AnyEngine,
  operationId: string,
  hashes: string | string[],
  wait: Wait = {},
): Promise<HandOffReport> {
  const { core } = engine;
  core.operations.requireOpen();
  const given = parseOrExplain(hashesSchema, [hashes].flat(), "invalid_input", "The hashes are not valid");
  const operation = await core.control.get(operationId);
  const { id, done, context, value } = operation;
  if (!isHandOff(operation) || !((context as HandOffContext).left || value === "delivering"))
    throw new EngineError("invalid_input", `${id} has given no calls to another wallet. See: stp status ${id}`);
  if (done) return (await engine.status(id)) as HandOffReport;
  await core.store.transact(async (tx) => {
    const earlier = (await tx.getArchived(returnedHashes, id))?.hashes.filter((it) => !given.includes(it)) ?? [];
    const all = [...new Set([...earlier, ...given])].slice(-HASHES_MAX);
    tx.archive(returnedHashes, id, { format: "evm.hashes/v1", hashes: all });
  });
  const deadline = performance.now() + (wait.timeout ?? Infinity);
  const look = async (timeout: number | undefined): Promise<HandOffReport> => {
    await (
      await core.operations.drive(id, { type: "RECHECK" })
    )?.taken;
    return (await engine.follow(id, { ...wait, timeout })) as HandOffReport;
  };
  const report = await look(wait.timeout);
  // A look that was already under way has not read these, and may have brought the operation to rest without them.
  const { sightings } = (await core.control.get(id)).context as HandOffContext;
  if (given.every((hash) => sightings.some((it) => it.hash === hash))) return report;
  return look(wait.timeout && Math.max(0, deadline - performance.now()));
}
