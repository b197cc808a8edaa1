import fs from "node:fs";
import { resolve } from "node:path";
import type { Reading } from "../../machines/model/evidence.ts";
import type { Context } from "../actions/context.ts";
import { limitsOf, type Policy, type PolicyInput } from "../actions/policy.ts";
import { Indexer } from "../chain/indexer.ts";
import { EngineError } from "../errors.ts";
import { reading } from "../evidence/sources.ts";
import type { Database } from "../postgres/database.ts";
import { systemClock, type Clock } from "../runtime/clock.ts";
import { lowdbStore, makeStateDirectory } from "../store/lowdb.ts";
import type { Store } from "../store/store.ts";
import { detectedDialect } from "../wallet/detect.ts";
import type { Identity } from "../wallet/dialect.ts";
import { transcendRpc } from "../wallet/transcend-rpc.ts";
import { transcendDialect } from "../wallet/transcend.ts";
import type { WalletFunction } from "../wallet/transports.ts";
import { databaseOf, storeIn } from "./database.ts";
import { bindStore, homeOf, requireNetwork } from "./home.ts";
import { configuredServices, walletNamedBy, type Services } from "./services.ts";
import { policySource, variablesOf, type Environment, type Variables } from "./settings.ts";

export type { KeyCall } from "../wallet/dialect.ts";

export interface Configuration {
  /** The state directory. By default `STP_DIR`, or else `.stp` for the embedded devnet and a per-user one otherwise. */
  dir?: string;
  /** PostgreSQL, from `connectDatabase`, in place of a directory. By default `STP_DATABASE_URL`. It stays open. */
  database?: Database;
  /** The policy, its file, or what gives it as it stands. By default `STP_POLICY`, or else `policy.json`. */
  policy?: string | PolicyInput | (() => Policy);
  /** In place of `process.env` and `process.cwd()`. */
  env?: Environment;
  cwd?: string;
  /** The wallet, where the host program reaches it in its own way. The indexers still come from the environment. */
  wallet?: WalletFunction;
  /** In place of the ones that the environment names. The engine closes the store. */
  services?: Services;
  store?: Store;
  clock?: Clock;
  /** For a program that only reads the store: an embedded devnet that has run before is not started. */
  storeOnly?: boolean;
}

export const EMBEDDED_DIR = ".stp";

const asleep = (): Promise<never> => Promise.reject(new Error("the devnet is not started"));

function requireEmbedded({ network }: Policy, variables: Variables): void {
  const stray = (["STP_L1_INDEXER_BASE", "STP_L2_INDEXER_BASE", "STP_CORE_NODE_URL"] as const).find(
    (name) => variables[name],
  );
  if (network === "devnet" && !stray) return;
  const why = stray ? `${stray} is set` : `The policy is for ${network}`;
  throw new EngineError(
    "not_configured",
    `${why}, but no wallet is. Set SAT20_ADAPTER_URL, SAT20_CLIENT_CMD or STP_TRANSCEND_RPC_URL.`,
  );
}

interface Connection extends Pick<Context, "wallet" | "indexers" | "coreNode" | "policy" | "limits" | "adapter"> {
  clock: Clock;
  /** The state directory, unless it is the per-user one. */
  dir: string | undefined;
  /** Where the state belongs, given who answers. */
  home: (identity: Reading<Identity>) => string;
}

/** Reaches whatever the configuration names. Only a configuration that names nothing gets the embedded devnet. */
export async function connect(given: Configuration): Promise<Connection> {
  const { cwd = process.cwd(), env = process.env } = given;
  const variables = variablesOf(env);
  const named = walletNamedBy(variables);
  const policy = policySource(given.policy ?? variables.STP_POLICY, cwd, !!(given.services ?? given.wallet ?? named));
  const { network } = policy();
  // A transport asks for its timeout in mid-call, where a policy that has just broken must not look like an outage.
  let limits = limitsOf(policy());
  const timeoutMs = (): number => limits.requestTimeoutMs;
  let dir = given.dir ?? variables.STP_DIR;
  let { clock = systemClock } = given;
  let services = given.services ?? configuredServices({ variables, wallet: given.wallet, env, cwd }, timeoutMs);
  if (!services) {
    requireEmbedded(policy(), variables);
    dir ??= EMBEDDED_DIR;
    makeStateDirectory(resolve(cwd, dir));
    const inDirectory = !given.database && !variables.STP_DATABASE_URL;
    if (given.storeOnly && inDirectory && fs.existsSync(resolve(cwd, dir, "state.json"))) {
      services = { wallet: asleep, l1: asleep, l2: asleep };
    } else {
      const { embeddedDevnet, devnetClock, devnetServices } = await import("./embedded.ts");
      const devnet = await embeddedDevnet(resolve(cwd, dir));
      [services, clock] = [devnetServices(devnet, timeoutMs), devnetClock(devnet)];
    }
  }
  const link = { endpoint: services.wallet, network, now: () => clock.now(), address: variables.STP_WALLET_ADDRESS };
  const node = services.transcend ? transcendRpc(services.wallet) : null;
  // A command's own settings may point it at another wallet.
  const reach = `${named?.at ?? ""} ${variables.STP_TRANSCEND_RPC_URL ?? ""}`;
  return {
    wallet: node ? transcendDialect(link, node) : detectedDialect(link),
    adapter: (request) => (node ? node.call(request) : link.endpoint("/", request)),
    indexers: { btc_l1: new Indexer("btc_l1", services.l1), satoshinet: new Indexer("satoshinet", services.l2) },
    coreNode: services.coreNode ?? null,
    policy,
    limits: () => (limits = limitsOf(policy())),
    clock,
    dir: dir && resolve(cwd, dir),
    home: (identity) => (dir === undefined ? homeOf(network, reach, identity) : resolve(cwd, dir)),
  };
}

/** Connects, and opens the wallet's state. */
export async function openContext(given: Configuration): Promise<{ context: Context; clock: Clock }> {
  let { store } = given;
  const database = await databaseOf(given);
  try {
    const { clock, dir, home, ...connection } = await connect({ ...given, clock: given.clock ?? database?.clock });
    const { network } = connection.policy();
    const identity = await reading(() => connection.wallet.identify());
    requireNetwork(identity, network);
    store ??= database ? await storeIn(database, given, { network, identity, dir }) : lowdbStore(home(identity));
    return {
      context: { ...connection, owner: await bindStore(store, network, identity), store, now: () => clock.now() },
      clock,
    };
  } catch (error) {
    await (store ?? database)?.close();
    throw error;
  }
}
