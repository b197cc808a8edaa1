import fs from "node:fs";
import { join } from "node:path";
import { EngineError } from "../../../common/errors.ts";
import type { FoundState } from "../../../core/pack.ts";
import { stateRoot, usesDatabase } from "../../../core/state.ts";
import { reading } from "../evidence/sources.ts";
import type { StpPolicy } from "../policy.ts";
import { connect } from "./connect.ts";
import { findStore } from "./find-store.ts";
import { UnknownOwner } from "./home.ts";
import { locate } from "./location.ts";
import { requireNetwork } from "./owner.ts";
import type { StpConfiguration } from "./services.ts";
import { namesWallet, variablesOf } from "./settings.ts";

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

/** Where the wallet's state is. It writes nothing. */
export async function findWalletState(given: StpConfiguration, policy: () => StpPolicy): Promise<FoundState> {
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
