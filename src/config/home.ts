import { join } from "node:path";
import envPaths from "env-paths";
import { z } from "zod";
import type { Place, Reading } from "../../machines/model/evidence.ts";
import type { Network } from "../../machines/model/move.ts";
import { placeOf } from "../chain/addresses.ts";
import { EngineError } from "../errors.ts";
import { sha256 } from "../kit/digest.ts";
import { makeDirectory, readIfPresent, writeSynced } from "../store/files.ts";
import { table, type Store } from "../store/store.ts";
import type { Identity } from "../wallet/dialect.ts";

export const owners = table("owner", z.object({ network: z.string(), address: z.string() }));
const pointerSchema = z.object({ format: z.literal("stp.pointer/v1"), address: z.string().regex(/^\w+$/) });

const unreachable = (error: string): EngineError =>
  new EngineError("error", `The wallet could not be read (${error}). Check that it is running, and its address.`);

export function requireNetwork(identity: Reading<Identity>, network: Network): void {
  if (!identity.ok || identity.value.network === network) return;
  const message = `The wallet is on ${identity.value.network}, and the policy says ${network}. Make them agree.`;
  throw new EngineError("policy_refused", message, [
    { rule: "CHAIN_MISMATCH", limit: network, observed: identity.value.network, message },
  ]);
}

export const homesOf = (network: Network): string => join(envPaths("stp-engine", { suffix: "" }).data, network);

/** One directory a user, network and wallet, so that changing folder loses no hold. `reach` names the connection. */
export function homeOf(network: Network, reach: string, identity: Reading<Identity>): string {
  const root = homesOf(network);
  // Remembers which wallet answered there, so that the state can be found while the wallet is down.
  const pointer = join(root, `${sha256(reach).slice(0, 32)}.json`);
  const saved = readIfPresent(pointer);
  if (!identity.ok) {
    if (!saved) throw unreachable(identity.error);
    return join(root, pointerSchema.parse(JSON.parse(saved)).address);
  }
  const text = JSON.stringify({ format: "stp.pointer/v1", address: identity.value.address });
  makeDirectory(root);
  if (saved !== text) writeSynced(pointer, text);
  return join(root, identity.value.address);
}

/** The wallet that a store belongs to. A new store takes the one that answers, and refuses any other from then on. */
export function bindStore(store: Store, network: Network, identity: Reading<Identity>): Promise<Place> {
  return store.transact(async (tx) => {
    let owner = await tx.get(owners, "owner");
    if (!owner) {
      if (!identity.ok) throw unreachable(identity.error);
      owner = { network, address: identity.value.address };
      tx.put(owners, "owner", owner);
    }
    if (owner.network !== network || (identity.ok && identity.value.address !== owner.address)) {
      const message = `This state belongs to the wallet ${owner.address} on ${owner.network}. Use that wallet, or another STP_DIR.`;
      throw new EngineError("not_configured", message);
    }
    const { address, script } = placeOf(owner.address);
    return { address, script };
  });
}
