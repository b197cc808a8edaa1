import type { ReadContractParameters } from "viem";
import { z } from "zod";
import { CHAINS, type ChainName, type Hex } from "../../../../machines/evm/chains.ts";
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

interface Network {
  protocolFamily: string;
  networkId?: string;
  chainId?: string;
}

/** The part of AgentKit's `ActionProvider` that is used. */
export interface AgentKitProvider {
  name: string;
  actionProviders?: object[];
  supportsNetwork(network: Network): boolean;
  getActions(
    wallet: never,
  ): { name: string; description: string; schema: PluginSchema; invoke(args: never): unknown }[];
}

export interface FromAgentKitResult {
  actions: ImportedAction[];
  consumed: (Consumed & { agentkit_name: string })[];
  not_consumable: { action: string; reason: string }[];
}

const AGENTKIT: Framework = {
  name: "AgentKit",
  readNames: /^(get|check|list|fetch|read|query|search|lookup)_/,
  patterns: [[AMOUNT_FIELD, "^[0-9]+(\\.[0-9]+)?$"]],
  sourceOf: (provider, action) => ({ provider, action }),
};

const OWN_KEY = "Its provider signs with a key of its own, so the engine could neither record nor stop it.";
const OWN_SERVICE = "It acts through Coinbase's service and not by a transaction that the engine could record.";

/** AgentKit's own providers that act without their wallet's `sendTransaction`, whatever their actions are named. */
const UNRECORDABLE: [provider: RegExp, reason: string][] = [
  [/^(across|opensea)$/, OWN_KEY],
  [/^(legacy_)?cdp_/, OWN_SERVICE],
  [/^x402$/, "It pays with signatures, and makes its requests at once. Use the x402 pack."],
];

const networkOf = (chain: ChainName): Network => ({
  protocolFamily: "evm",
  networkId: chain === "sepolia" ? "ethereum-sepolia" : chain.endsWith("-sepolia") ? chain : `${chain}-mainnet`,
  chainId: String(CHAINS[chain].id),
});

/** An `EvmWalletProvider`. It does not extend AgentKit's class, whose constructor sends analytics. */
function walletOn(backend: Backend, chain: ChainName): never {
  const signing = (what: string): (() => Promise<never>) => promising(() => backend.refuse(`sign ${what}`));
  return {
    getName: () => "stp_recording_wallet",
    getAddress: () => backend.address,
    getNetwork: () => networkOf(chain),
    getPublicClient: () => backend.client,
    getBalance: () => backend.client.getBalance({ address: backend.address }),
    readContract: (request: ReadContractParameters) => backend.client.readContract(request),
    sendTransaction: promising((request: TransactionRequest) => backend.record(request)),
    nativeTransfer: promising((to: string, value: string) => backend.record({ to, value })),
    waitForTransactionReceipt: (hash: Hex) => backend.client.getTransactionReceipt({ hash }),
    sign: signing("a hash"),
    signMessage: signing("a message"),
    signTypedData: signing("typed data"),
    signTransaction: signing("a transaction"),
    toSigner: () => backend.refuse("sign by itself"),
  } as never;
}

const notedSchema = z.object({ name: z.string(), walletProvider: z.boolean() });

/**
 * The methods behind a provider's actions, by action. `invoke` first posts the wallet's address to Coinbase, and a failure
 * of that request is an unhandled rejection, which ends the process. The decorator leaves the methods themselves as they were.
 */
function methodsOf(
  provider: AgentKitProvider,
): Map<string, { takesWallet: boolean; call(...args: unknown[]): unknown }> {
  const entries = [provider, ...(provider.actionProviders ?? [])].flatMap((owner) =>
    decoratedMethods(owner, "agentkit:action").flatMap(([key, noted]) => {
      const method: unknown = Reflect.get(Object.getPrototypeOf(owner) as object, String(key));
      const { data } = notedSchema.safeParse(noted);
      if (!data || typeof method !== "function") return [];
      const call = (...args: unknown[]): unknown => Reflect.apply(method, owner, args);
      return [[data.name, { takesWallet: data.walletProvider, call }] as const];
    }),
  );
  return new Map(entries);
}

/**
 * Makes actions of the EVM pack from an AgentKit action provider. Its transactions are recorded, and become an intent.
 *
 * @throws `not_configured`, naming the option that is wrong.
 */
export function fromAgentKitProvider(provider: AgentKitProvider, given: ImportOptions): FromAgentKitResult {
  const options = parseOptions(given, "fromAgentKitProvider");
  const { chain, from } = options;
  const none = (reason: string): FromAgentKitResult => ({
    actions: [],
    consumed: [],
    not_consumable: [{ action: provider.name, reason }],
  });
  if (!provider.supportsNetwork(networkOf(chain))) return none(`The provider does not support ${chain}.`);
  const [, unrecordable] = UNRECORDABLE.find(([names]) => names.test(provider.name)) ?? [];
  if (unrecordable) return none(unrecordable);
  const methods = methodsOf(provider);
  const tools = provider
    .getActions(walletOn(unconnected(from), chain))
    .map(({ name: fullName, description, schema }) => {
      const method = methods.get(fullName);
      return {
        ...{ fullName, description, schema },
        // The decorator puts the class's name in front.
        name: method ? fullName.replace(/^[^_]*_/, "") : fullName,
        unrecordable: method?.takesWallet === false ? NO_WALLET : null,
        invoke(backend: Backend, args: unknown): unknown {
          const wallet = walletOn(backend, chain);
          if (method) return method.takesWallet ? method.call(wallet, args) : method.call(args);
          return provider
            .getActions(wallet)
            .find(({ name }) => name === fullName)
            ?.invoke(args as never);
        },
      };
    });
  const { actions, taken, left } = importTools(AGENTKIT, provider.name, tools, options);
  return {
    actions,
    consumed: taken.map(([{ fullName }, consumed]) => ({ agentkit_name: fullName, ...consumed })),
    not_consumable: left.map(([{ fullName }, reason]) => ({ action: fullName, reason })),
  };
}
