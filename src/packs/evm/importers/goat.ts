import type { ReadContractParameters } from "viem";
import { z } from "zod";
import { CHAINS, type Address, type ChainName } from "../../../../machines/evm/chains.ts";
import { coinOf, inOwnUnit } from "../../../../machines/transaction/tokens.ts";
import { checksummed, parseEvmAddress } from "../../signing/addresses.ts";
import {
  importTools,
  NO_WALLET,
  parseOptions,
  type Consumed,
  type Framework,
  type ImportedAction,
  type ImportOptions,
  type PluginSchema,
} from "./actions.ts";
import { decoratedMethods } from "./decorators.ts";
import type { TransactionRequest } from "./recorder.ts";
import { AMOUNT_FIELD } from "./schema.ts";
import { promising, unconnected, type Backend } from "./wallet.ts";

interface GoatTool {
  name: string;
  description: string;
  parameters: PluginSchema;
  execute(args: never): unknown;
}

/** The part of GOAT's `PluginBase` that is used. */
export interface GoatPlugin {
  name: string;
  toolProviders?: object[];
  supportsChain(chain: { type: "evm"; id: number }): boolean;
  getTools(wallet: never): GoatTool[] | Promise<GoatTool[]>;
}

export interface FromGoatResult {
  actions: ImportedAction[];
  consumed: (Consumed & { goat_name: string })[];
  not_consumable: { tool: string; reason: string }[];
}

const GOAT: Framework = {
  name: "GOAT",
  readNames: /^(get|check|list|fetch|read|query|search|lookup|convert)_/,
  patterns: [
    // Most plugins take base units and some, such as sendETH, take decimals. Where base units are meant, a fraction fails to encode.
    [AMOUNT_FIELD, "^[0-9]+(\\.[0-9]+)?$"],
    [/^(address|.+_address|.+Address|to|from|recipient|spender|owner)$/, "^0x[0-9a-fA-F]{40}$"],
  ],
  sourceOf: (plugin, tool) => ({ plugin, tool }),
};

const chainOf = (chain: ChainName): { type: "evm"; id: number } => ({ type: "evm", id: CHAINS[chain].id });

/** An `EVMWalletClient`. */
function walletOn(backend: Backend, chain: ChainName): never {
  const coin = coinOf(chain);
  return {
    getAddress: () => backend.address,
    getChain: () => chainOf(chain),
    getCoreTools: () => [],
    resolveAddress: promising((typed: string) => {
      const parsed = parseEvmAddress(typed);
      return parsed.ok ? checksummed(parsed.value) : backend.refuse(`use an address that ${parsed.reason}`);
    }),
    async balanceOf(address: Address) {
      const units = await backend.client.getBalance({ address });
      const { symbol, decimals } = coin;
      return { symbol, name: symbol, decimals, value: inOwnUnit(units, coin), inBaseUnits: String(units) };
    },
    read: async (request: ReadContractParameters) => ({ value: await backend.client.readContract(request) }),
    sendTransaction: promising((request: TransactionRequest & { options?: { paymaster?: unknown } }) => ({
      hash: request.options?.paymaster ? backend.refuse("use a paymaster") : backend.record(request),
    })),
    signMessage: promising(() => backend.refuse("sign a message")),
    signTypedData: promising(() => backend.refuse("sign typed data")),
  } as never;
}

const notedSchema = z.object({ name: z.string(), walletClient: z.object({}).optional() });

const TWO_CORES = "If it should take one, install only one copy of @goat-sdk/core.";

const toolsWithoutWallet = ({ toolProviders = [] }: GoatPlugin): string[] =>
  toolProviders
    .flatMap((provider) => decoratedMethods(provider, "goat:tool"))
    .flatMap(([, noted]) => notedSchema.safeParse(noted).data ?? [])
    .flatMap(({ name, walletClient }) => (walletClient ? [] : name));

/**
 * Makes actions of the EVM pack from a GOAT plugin. Its transactions are recorded, and become an intent.
 *
 * @throws `not_configured`, naming the option that is wrong.
 */
export async function fromGoatPlugin(plugin: GoatPlugin, given: ImportOptions): Promise<FromGoatResult> {
  const options = parseOptions(given, "fromGoatPlugin");
  const { chain, from } = options;
  if (!plugin.supportsChain(chainOf(chain)))
    return {
      actions: [],
      consumed: [],
      not_consumable: [{ tool: plugin.name, reason: `The plugin does not support ${chain}.` }],
    };
  const withoutWallet = toolsWithoutWallet(plugin);
  const tools = (await plugin.getTools(walletOn(unconnected(from), chain))).map(
    ({ name, description, parameters }) => ({
      ...{ name, description, schema: parameters },
      unrecordable: withoutWallet.includes(name) ? `${NO_WALLET} ${TWO_CORES}` : null,
      // A tool keeps the wallet that it was listed with.
      invoke: async (backend: Backend, args: unknown) =>
        (await plugin.getTools(walletOn(backend, chain))).find((it) => it.name === name)?.execute(args as never),
    }),
  );
  const { actions, taken, left } = importTools(GOAT, plugin.name, tools, options);
  return {
    actions,
    consumed: taken.map(([{ name }, consumed]) => ({ goat_name: name, ...consumed })),
    not_consumable: left.map(([{ name }, reason]) => ({ tool: name, reason })),
  };
}
