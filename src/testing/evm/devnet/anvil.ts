import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import {
  type Chain,
  createTestClient,
  custom,
  type CustomTransport,
  defineChain,
  type PublicActions,
  publicActions,
  RpcRequestError,
  type TestClient,
  type WalletActions,
  walletActions,
} from "viem";
import { connectIpc, rememberingReads, type Send } from "./ipc.ts";
import { anvilBinary } from "./packages.ts";

/** Base's floor. */
export const BASE_FEE = 5_000_000n;
export const BLOCK_GAS_LIMIT = 375_000_000n;

export type AnvilClient = TestClient<"anvil", CustomTransport, Chain, undefined> &
  PublicActions<CustomTransport, Chain, undefined> &
  WalletActions<Chain, undefined>;

export interface Anvil {
  client: AnvilClient;
  /** Throws anvil's own refusal as an RpcError. */
  request: (method: string, ...params: unknown[]) => Promise<unknown>;
  close: () => Promise<void>;
}

/** An error that goes to the caller as a JSON-RPC error. geth gives most of its own the code -32000. */
export class RpcError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(message: string, code = -32000, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

const START_MS_MAX = 60_000;
const START_POLL_MS = 10;

/** anvil makes its socket some time after it starts. `complaint` is set once it has ended. */
async function connectWhenReady(socket: string, complaint: () => string | undefined): Promise<Send> {
  for (const until = performance.now() + START_MS_MAX; ;) {
    try {
      return await connectIpc(socket);
    } catch (cause) {
      if (complaint() !== undefined) throw new Error(`anvil ended before it listened: ${complaint()}`, { cause });
      if (performance.now() > until) throw new Error(`anvil did not listen on ${socket} within a minute.`, { cause });
    }
    await setTimeout(START_POLL_MS);
  }
}

/** `port` is for a caller that also reaches it over HTTP. */
export async function startAnvil(chainId: number, epochSlots: number, port = 0): Promise<Anvil> {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "anvil-"));
  const ipc = process.platform === "win32" ? `\\\\.\\pipe\\${path.basename(dir)}` : path.join(dir, "ipc");
  const settings = {
    ipc,
    // It serves HTTP too, whether or not that is used.
    host: "127.0.0.1",
    port,
    accounts: 0,
    "chain-id": chainId,
    "slots-in-an-epoch": epochSlots,
    "base-fee": BASE_FEE,
    "gas-limit": BLOCK_GAS_LIMIT,
    // Without a limit, anvil writes old states to the home directory.
    "prune-history": 512 + 2 * epochSlots,
  };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = spawn(anvilBinary(), [...flags, "--no-mining", "--auto-impersonate", "--no-cors", "--quiet"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  let [complaint, hasEnded] = ["", false];
  child.stderr.on("data", (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-2000)));
  child.once("error", ({ message }) => (complaint = message));
  const ended = new Promise((resolve) => child.once("close", resolve)).then(() => {
    hasEnded = true;
    process.off("exit", kill);
  });
  const connection = await connectWhenReady(ipc, () => (hasEnded ? complaint : undefined))
    .catch((error: unknown) => {
      kill();
      throw error;
    })
    .finally(() => fs.rmSync(dir, { recursive: true }));
  const send = rememberingReads(connection);

  const chain: Chain = defineChain({
    id: chainId,
    name: `Devnet ${chainId}`,
    nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
    rpcUrls: { default: { http: [] } },
  });
  async function request({ method, params = [] }: { method: string; params?: unknown[] }): Promise<unknown> {
    const { result, error } = await send(method, params);
    if (error) throw new RpcRequestError({ body: { method, params }, error, url: "anvil" });
    return result ?? null;
  }
  const transport = custom({ request }, { retryCount: 0 });
  return {
    client: createTestClient({ mode: "anvil", chain, transport, cacheTime: 0, pollingInterval: 50 })
      .extend(publicActions)
      .extend(walletActions),
    async request(method, ...params) {
      const { result, error } = await send(method, params);
      if (error) throw new RpcError(error.message, error.code, error.data);
      return result ?? null;
    },
    async close() {
      kill();
      await ended;
    },
  };
}
