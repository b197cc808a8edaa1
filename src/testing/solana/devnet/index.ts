import { address } from "@solana/kit";
import { serve } from "../../evm/devnet/http.ts";
import { Accounts } from "./accounts.ts";
import { TOKENS } from "./addresses.ts";
import { answerControl, type SolanaControl } from "./control.ts";
import { Faults, type SolanaFault, solanaFaultSchema } from "./faults.ts";
import { createMints, deployPrograms } from "./genesis.ts";
import { Ledger } from "./ledger.ts";
import { loadPackages } from "./packages.ts";
import { answerRpc, type BroadcastWatch } from "./rpc/server.ts";
import { openMarket, USDC_PER_SOL } from "./services/market.ts";
import { serveServices, type SolanaServiceRequest } from "./services/server.ts";
import { Tokens } from "./tokens.ts";

export { ACCOUNTS as SOLANA_ACCOUNTS, PROGRAMS as SOLANA_PROGRAMS } from "./addresses.ts";
export { connectSolanaDevnet } from "./control.ts";
export { type SolanaFault, solanaFaultSchema, type SolanaServiceRequest };

export interface SolanaDevnetOptions {
  /** Starts with 10 SOL and 10,000 USDC. */
  account: string;
  /** Of the RPC, on 127.0.0.1. By default, any free one. */
  port?: number;
  /** The time between blocks: 400 by default. With null, only `mine` makes them. */
  blockMs?: number | null;
  /** `finalized` is this many blocks behind `processed`, and `confirmed` is one. 4 by default. */
  finalityDepth?: number;
}

export interface SolanaDevnet extends SolanaControl, BroadcastWatch {
  url: string;
  /** Someone else's node on the same cluster: past the faults of the node at `url`, and not in `broadcasts`. */
  directUrl: string;
  account: string;
  /** All that the engine needs in order to sign and send here. */
  env: Record<string, string>;
  /** All but wrapped SOL have 6 decimals. */
  tokens: typeof TOKENS;
  /** In the newest block, past the faults: lamports, or the sum of the owner's accounts of a mint. */
  balanceOf: (owner: string, mint?: string) => Promise<bigint>;
  /** With null, only `mine` makes blocks. */
  setBlockMs: (ms: number | null) => void;
  /** Every request that reached a hosted service. */
  requests: SolanaServiceRequest[];
  close: () => Promise<void>;
}

/** Does the work at once, and turns a throw into a rejection, as the remote control does. */
const promised = <Value>(work: () => Value): Promise<Value> => new Promise((resolve) => resolve(work()));

/** Starts a cluster with devnet's genesis hash, and imitations of Jupiter and Sato around it, all on loopback. */
export async function createSolanaDevnet(options: SolanaDevnetOptions): Promise<SolanaDevnet> {
  const { account, port = 0, blockMs = 400, finalityDepth = 4 } = options;
  if (!Number.isInteger(finalityDepth) || finalityDepth < 1) throw new Error("finalityDepth is a whole number from 1.");
  const { litesvm, token2022 } = await loadPackages();
  // The ledger checks signatures and blockhashes itself, since a simulation may skip the one and litesvm knows no ages.
  const svm = new litesvm.LiteSVM().withSigverify(false).withBlockhashCheck(false);
  const accounts = new Accounts(svm);
  const tokens = new Tokens(accounts, token2022);
  const faults = new Faults();
  const ledger = new Ledger(svm, accounts, faults, finalityDepth);
  deployPrograms(svm);
  createMints(tokens);
  const market = await openMarket(svm, accounts, tokens);

  async function fund(owner: string, units: bigint, mint?: string): Promise<void> {
    if (mint) await tokens.fund(address(owner), units, address(mint));
    else accounts.credit(address(owner), units);
  }
  await fund(account, 10_000_000_000n);
  await fund(account, 10_000_000_000n, TOKENS.USDC);

  function balanceOf(owner: string, mint?: string): bigint {
    const state = accounts.at(Infinity);
    if (!mint) return state(address(owner))?.lamports ?? 0n;
    const holdings = tokens.holdings(state, address(owner)).filter(({ token }) => token.mint === mint);
    return holdings.reduce((sum, { token }) => sum + token.amount, 0n);
  }

  function addFault(input: SolanaFault): void {
    const fault = solanaFaultSchema.parse(input);
    if (fault.kind === "fork") ledger.fork(fault.depth);
    else if (fault.kind === "price") market.setPrice(fault.usdc_per_sol);
    else if (fault.kind === "index_stalled") faults.add({ ...fault, height: fault.height ?? ledger.head.height });
    else faults.add(fault);
  }

  const node = { ledger, tokens, faults };
  const requests: SolanaServiceRequest[] = [];
  const services = await serveServices({ ...node, market }, requests);
  const server = await serve(port, async ({ method, url, body }) => {
    if (method !== "POST") return { status: 405 };
    if (url.pathname === "/direct") return answerRpc({ ...node, faults: new Faults() }, { broadcasts: [] }, body);
    return url.pathname === "/devnet" ? answerControl(devnet, body) : answerRpc(node, devnet, body);
  }).catch(async (error: unknown) => {
    await services.close();
    throw error;
  });

  const devnet: SolanaDevnet = {
    url: server.url,
    directUrl: `${server.url}/direct`,
    account,
    env: {
      SATO_RPC_URL_SOLANA_DEVNET: server.url,
      SATO_SIGNER: "viem-local-fork",
      STP_JUPITER_URL: services.url,
      STP_SATO_URL: services.url,
    },
    tokens: TOKENS,
    broadcasts: [],
    requests,
    fund,
    balanceOf: (owner, mint) => promised(() => balanceOf(owner, mint)),
    mine: (blocks = 1) => promised(() => ledger.mine(blocks)),
    setBlockMs: (ms) => ledger.setBlockMs(ms),
    fault: (fault) => promised(() => addFault(fault)),
    heal() {
      faults.clear();
      market.setPrice(USDC_PER_SOL);
      return Promise.resolve();
    },
    async close() {
      ledger.setBlockMs(null);
      await Promise.all([server.close(), services.close()]);
    },
  };
  ledger.setBlockMs(blockMs);
  return devnet;
}
