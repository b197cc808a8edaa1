import type { Pack } from "../../core/pack.ts";
import type { Setup } from "../../setup.ts";
import type { FaultInjector } from "../stp/simulation/fault-injector.ts";
import { LEAKY_ERRORS } from "../stp/simulation/secrets.ts";
import type { Balance, Fault, Route, Step } from "./model.ts";

/** What a run lends to its chains. */
export interface Host {
  /** Strikes the faults that are due, and rejects if the engine's process is dead. */
  step: (step: Step) => Promise<void>;
  injector: FaultInjector;
}

/** A devnet as the simulation drives it. It serves one run at a time, with a new account for each. */
export interface Chain {
  routes: Route[];
  faults: Fault[];
  /** Funds a new account, and gives what an engine needs in order to use it. */
  begin: (host: Host) => Promise<Pick<Setup, "env" | "services"> & { packs: Pack[]; policy?: object }>;
  /** The time, on a devnet that keeps its own. */
  now?: () => number;
  /** Makes the blocks of one tick. */
  tick: (ms: number) => Promise<void>;
  /** Called while the engine waits on something other than its clock. */
  idle?: () => Promise<void>;
  heal: () => Promise<void>;
  /** Gives all that was signed a last chance to land, and makes the result final. */
  settle: () => Promise<void>;
  balances: () => Promise<Balance[]>;
  secrets: () => string[];
  signed: () => string[];
  close: () => Promise<void>;
}

/** A hosted RPC's URL holds its key. */
export const API_KEY = "k3yOfTheH0stedRpc7f1c9d";

/** A fault that lasts a while can begin before any call to its chain, and before any block. */
export const whenever =
  (chain: string) =>
  (step: Step): boolean =>
    step.kind === "tick" || step.chain === chain;

type CallFault =
  | { kind: "request_lost" | "reply_lost"; method: string; count: number }
  | { kind: "error_reply"; method: string; message: string; applied: boolean };

/** The engine tries a call three times, so a loss of fewer never reaches its machine. */
const TRIES = 3;

/** The faults of one JSON-RPC call. Its errors quote the call, and so any signed bytes, and hold secrets. */
export function callFaults(chain: string, inject: (fault: CallFault) => Promise<void>): Fault[] {
  const error = (applied: boolean) => (step: Step) => {
    const leak = LEAKY_ERRORS[step.name.length % LEAKY_ERRORS.length] ?? "";
    const message = `${leak}, in ${JSON.stringify(step.params)}`;
    return inject({ kind: "error_reply", method: step.name, message, applied });
  };
  const lost = (kind: "request_lost" | "reply_lost", count: number) => (step: Step) =>
    inject({ kind, method: step.name, count });
  const isCall = (step: Step): boolean => step.chain === chain;
  const isSend = (step: Step): boolean => isCall(step) && step.kind === "send";
  return [
    { name: `${chain} request_lost`, fits: isCall, strike: lost("request_lost", 2 * TRIES) },
    { name: `${chain} reply_lost`, fits: isSend, strike: lost("reply_lost", 2 * TRIES) },
    { name: `${chain} reply_lost once`, fits: isSend, strike: lost("reply_lost", 1) },
    { name: `${chain} error_reply`, fits: isCall, strike: error(false) },
    { name: `${chain} error_reply applied`, fits: isSend, strike: error(true) },
  ];
}

/** After this many ticks with nothing new signed, a chain speeds up, so that waiting for an expiry costs few polls. */
export const QUIET_TICKS = 8;
