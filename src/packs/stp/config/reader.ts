import { policySource } from "../../../core/policy/source.ts";
import { statedDirectory, usesDatabase } from "../../../core/state.ts";
import { lowdbStore } from "../../../store/file/lowdb.ts";
import type { Store } from "../../../store/store.ts";
import { policyKeys, type StpPolicy } from "../policy.ts";
import { locate } from "./location.ts";
import type { StpConfiguration } from "./services.ts";

/** The policy of an engine that has STP and no other pack. */
export const stpPolicySource = (given: StpConfiguration): (() => StpPolicy) =>
  policySource(given, [{ policy: policyKeys }]) as () => StpPolicy;

function knownDirectory(given: StpConfiguration, policy: () => StpPolicy): string | undefined {
  if (usesDatabase(given)) return undefined;
  const stated = statedDirectory(given);
  if (stated !== undefined) return stated;
  const { home } = locate(given, policy().network);
  try {
    return home({ ok: false, error: "not asked" });
  } catch {
    // No wallet has answered at this address yet.
    return undefined;
  }
}

/** The store that the configuration names, for reading. A wallet that is down or hung does not hold it up. */
export async function openForReading(given: StpConfiguration, policy: () => StpPolicy): Promise<Store> {
  const dir = knownDirectory(given, policy);
  return dir === undefined ? (await import("./find-store.ts")).findStore(given, policy) : lowdbStore(dir);
}
