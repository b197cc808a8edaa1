import { type Address, parseGwei } from "viem";
import { type Anvil, type AnvilClient, BASE_FEE, startAnvil } from "./anvil.ts";
import { answerControl, type EvmControl } from "./control.ts";
import { evmFaultSchema, Faults } from "./faults.ts";
import { serve } from "./http.ts";
import type { Surcharge } from "./pool.ts";
import { type BroadcastWatch, createProxy } from "./proxy.ts";
import { Sequencer } from "./sequencer.ts";

export interface EvmChain<Tokens = Record<string, Address>> extends EvmControl, BroadcastWatch {
  /** The proxy, which the engine uses. */
  url: string;
  /** @internal Straight on anvil, past the faults and the proxy's pool. It can send from any address, and `mine` includes that. */
  client: AnvilClient;
  tokens: Tokens;
  balanceOf: (owner: Address, token?: Address) => Promise<bigint>;
  /** With null, only `mine` makes blocks. */
  setBlockMs: (ms: number | null) => void;
}

export interface ChainSettings<Tokens> {
  chainId: number;
  tokens: Tokens;
  deploy: (anvil: Anvil) => Promise<void>;
  account: Address;
  port: number;
  blockMs: number | null;
  epochSlots: number;
  surcharge: Surcharge;
}

export interface RunningChain<Tokens> {
  chain: EvmChain<Tokens>;
  sequencer: Sequencer;
  faults: Faults;
  close: () => Promise<void>;
}

/** How far a node can lag, beyond the finalized block, as soon as the chain has started. */
const SPARE_BLOCKS = 8;

export async function startChain<Tokens>(settings: ChainSettings<Tokens>): Promise<RunningChain<Tokens>> {
  const anvil = await startAnvil(settings.chainId, settings.epochSlots);
  try {
    await settings.deploy(anvil);
    return await openChain(anvil, settings);
  } catch (error) {
    await anvil.close();
    throw error;
  }
}

async function openChain<Tokens>(anvil: Anvil, settings: ChainSettings<Tokens>): Promise<RunningChain<Tokens>> {
  const { epochSlots } = settings;
  const sequencer = new Sequencer(anvil, settings.surcharge);
  const faults = new Faults();
  const firstBlock = (await anvil.client.getBlockNumber()) + 2n * BigInt(epochSlots);
  await sequencer.setBaseFee(BASE_FEE);
  await sequencer.mine(2 * epochSlots + SPARE_BLOCKS);

  const chain: EvmChain<Tokens> = {
    url: "",
    client: anvil.client,
    tokens: settings.tokens,
    broadcasts: [],
    balanceOf: (owner, token) => sequencer.balanceOf(owner, token),
    fund: (owner, units, token) => sequencer.fund(owner, units, token),
    mine: (blocks = 1) => sequencer.mine(blocks),
    setBlockMs: (ms) => sequencer.setBlockMs(ms),
    async fault(input) {
      const fault = evmFaultSchema.parse(input);
      switch (fault.kind) {
        case "eviction":
          return sequencer.evict();
        case "replacement":
          return sequencer.replace(settings.account);
        case "reorg":
          return sequencer.reorg(fault.depth);
        case "fee_market":
          return sequencer.setBaseFee(parseGwei(fault.base_fee_gwei.toFixed(9)));
        default:
          faults.add(fault);
      }
    },
    heal() {
      faults.clear();
      return sequencer.setBaseFee(BASE_FEE);
    },
  };
  const proxy = createProxy({ sequencer, faults, epochSlots, firstBlock }, chain);
  const server = await serve(settings.port, async ({ method, url, body }) => {
    if (method !== "POST") return { status: 405 };
    return url.pathname === "/devnet" ? answerControl(chain, body) : proxy(body);
  });
  chain.url = server.url;
  sequencer.setBlockMs(settings.blockMs);

  async function close(): Promise<void> {
    sequencer.setBlockMs(null);
    await server.close();
    await anvil.close();
  }
  return { chain, sequencer, faults, close };
}
