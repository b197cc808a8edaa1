import fs from "node:fs";
import { join } from "node:path";
import { EngineError } from "../../common/errors.ts";
import { findState } from "../../core/find-state.ts";
import type { FoundState } from "../../core/pack.ts";
import { stateRoot, usesDatabase } from "../../core/state.ts";
import { packsOf, stpAmong } from "../../packs.ts";
import { connect } from "../../packs/stp/config/connect.ts";
import { findStore } from "../../packs/stp/config/find-store.ts";
import { UnknownOwner } from "../../packs/stp/config/home.ts";
import { locate } from "../../packs/stp/config/location.ts";
import { requireNetwork } from "../../packs/stp/config/owner.ts";
import type { StpConfiguration } from "../../packs/stp/config/services.ts";
import { namesWallet, variablesOf } from "../../packs/stp/config/settings.ts";
import { reading } from "../../packs/stp/evidence/sources.ts";
import type { StpPolicy } from "../../packs/stp/policy.ts";
import type { Setup } from "../../setup.ts";
import { followDirectory, type ReadStore } from "../inspector/follow-directory.ts";

/** A wallet that is down or hung does not hold it up, once it has answered an engine at the same address. */
async function walletDirectory(given: StpConfiguration, policy: () => StpPolicy): Promise<string> {
  const { network } = policy();
  const { dir, home } = locate(given, network);
  if (dir !== undefined) return dir;
  // Wallets that a program reaches in its own way have no address, so the one that is remembered may be another.
  if (!given.wallet && !given.services) {
    try {
      return home({ ok: false, error: "not asked" });
    } catch (error) {
      if (!(error instanceof UnknownOwner)) throw error;
    }
  }
  const { wallet } = await connect(given, policy);
  const identity = await reading(() => wallet.identify());
  requireNetwork(identity, network);
  // `home` would note the answer in a file.
  return identity.ok ? join(stateRoot(network), identity.value.address) : home(identity);
}

async function findWalletState(given: StpConfiguration, policy: () => StpPolicy): Promise<FoundState> {
  if (!usesDatabase(given)) return { dir: await walletDirectory(given, policy) };
  const isEmbedded = !namesWallet(given) && !variablesOf(given.env).STP_WALLET_ADDRESS;
  // Asking the embedded devnet for its wallet would create both.
  if (isEmbedded && !fs.existsSync(join(await walletDirectory(given, policy), "devnet")))
    throw new EngineError(
      "not_configured",
      "No wallet is configured, and no devnet has run in this folder. Name the state with STP_WALLET_ADDRESS.",
    );
  return { store: await findStore(given, policy) };
}

/** The store of a command that only reads it. Where there is no state yet it is empty, and none is made. */
export async function openStore(options: Setup): Promise<ReadStore> {
  const packs = packsOf(options);
  const found = await findState(
    packs.map((pack) => (pack === stpAmong(packs) ? { ...pack, findState: findWalletState } : pack)),
    options,
  );
  return "dir" in found ? { ...followDirectory(found.dir), dir: found.dir } : found.store;
}
