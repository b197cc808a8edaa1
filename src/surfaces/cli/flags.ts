import { ALL_CHAINS } from "../../../machines/transaction/networks.ts";
import { EngineError } from "../../common/errors.ts";
import { coreVariables } from "../../core/variables.ts";
import { databaseUrlOf, statedDirectory } from "../../core/state.ts";
import { namesRpc } from "../../packs/signing/settings.ts";
import { namesWallet } from "../../packs/stp/config/settings.ts";
import { loadSetup, type Setup } from "../../setup.ts";
import { lowdbStore } from "../../store/file/lowdb.ts";
import { StateFile } from "../../store/file/state-file.ts";
import { accounts, owners } from "../../store/owner.ts";
import { withSatoKitRpc } from "../sato-kit/variables.ts";

export interface Flags {
  json?: boolean;
  policy?: string;
  setup?: string;
  rpc?: string;
  /** False with `--no-wait`. */
  wait?: boolean;
  timeout?: number;
  queue?: boolean;
  env?: NodeJS.ProcessEnv;
  quiet?: boolean;
  /** `meanwhile` punishes and sweeps for as long as the command runs. With `itself`, the command prints what it sees. */
  watches?: "meanwhile" | "itself";
}

/** The user's setup module, where a flag or the environment names one. None is ever loaded unasked. */
export const setupPathOf = ({ setup }: Pick<Flags, "setup">): string | undefined => setup ?? coreVariables().STP_SETUP;

/**
 * With no setup and no wallet, a command would start the embedded devnet in `STP_DIR`. Where that holds an account's
 * state, the command gets an engine with no actions instead, which can only report, export, approve and abandon.
 */
async function accountInDirectory({ env }: Flags): Promise<Setup | undefined> {
  const dir = statedDirectory({ env });
  if (dir === undefined || namesWallet({ env }) || databaseUrlOf({ env }) || !new StateFile(dir).stamp())
    return undefined;
  const store = lowdbStore(dir);
  const [[owner], [own]] = await store
    .transact((tx) => Promise.all([tx.list(owners), tx.list(accounts)]))
    .finally(() => store.close());
  if (owner || !own) return undefined;
  const packs = [{ id: "none", chains: [], actions: [] }];
  return { packs, env, account: own.account, policy: { schema: "stp.policy/v1", network: own.network } };
}

/** The engine's options for a command. A flag outranks the setup module. */
export async function optionsOf(flags: Flags): Promise<Setup> {
  const path = setupPathOf(flags);
  // A module's own RPCs would outrank the flag, and one of them may be a mainnet's where the flag names a fork.
  if (path !== undefined && flags.rpc !== undefined)
    throw new EngineError("invalid_input", "--rpc does not apply to a setup module. Give the RPC in that module.");
  if (flags.rpc !== undefined && !/^https?:\/\/\S+$/.test(flags.rpc.trim()))
    throw new EngineError("invalid_input", "--rpc must be a URL that starts with http: or https:.");
  const env = path === undefined ? withSatoKitRpc(flags.env ?? process.env, flags.rpc) : undefined;
  if (env) return { packs: undefined, policy: flags.policy, env };
  if (path === undefined && !namesRpc(ALL_CHAINS, flags.env))
    return (await accountInDirectory(flags)) ?? { policy: flags.policy, env: flags.env };
  const setup = path === undefined ? {} : await loadSetup(path);
  return { packs: undefined, ...setup, policy: flags.policy ?? setup.policy, env: flags.env ?? setup.env };
}

/** Whether the options are those of a command with no setup, on STP alone. */
export const isPlainStp = (options: Setup): boolean => !("packs" in options);
