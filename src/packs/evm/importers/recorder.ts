import {
  createPublicClient,
  custom,
  defineChain,
  encodeFunctionData,
  pad,
  toHex,
  type Abi,
  type PublicClient,
} from "viem";
import { z } from "zod";
import { CHAINS, NATIVE, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import type { Call } from "../../../../machines/evm/types.ts";
import { coinOf } from "../../../../machines/transaction/tokens.ts";
import { messageOf, plainText } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import { simulateInput } from "../inputs.ts";
import { callOf, type Node } from "../node/node.ts";
import { address, hex, isRevert } from "../node/rpc.ts";
import { balanceRead, runInTurn } from "../node/simulate.ts";

/** Multicall3 has this address on each of the pack's chains. */
const MULTICALL: Address = "0xca11bde05977b3631167028862be2a173976ca11";
const CALLS_MAX = 8;

/** A development node signs for its own accounts and a plugin may bring signed bytes, so only these are passed on. */
const READS =
  /^eth_(chainId|blockNumber|call|estimateGas|gasPrice|maxPriorityFeePerGas|feeHistory|get(Balance|Code|StorageAt|Logs|BlockBy(Number|Hash)|Transaction(Count|ByHash|Receipt)))$/;

const transactionSchema = simulateInput.omit({ chain: true });
const readSchema = z.object({
  from: address.optional(),
  to: address.optional(),
  data: hex.optional(),
  value: hex.optional(),
});

/** A transaction as a plugin asks for it. Its gas, fees and nonce are the engine's to choose, and are left out. */
export interface TransactionRequest {
  to?: unknown;
  from?: unknown;
  data?: unknown;
  value?: unknown;
  chainId?: unknown;
  authorizationList?: unknown;
  abi?: Abi;
  functionName?: string;
  args?: unknown[];
}

/** In the form by which viem knows a revert. */
const reverted = (data: unknown): Error => Object.assign(new Error("execution reverted"), { code: 3, data });

const placeholderHash = (at: number): Hex => pad(toHex(at + 1));

/** What stands behind a plugin's wallet. It has no signer: it notes each transaction, and answers reads as if those were mined. */
export class Recorder {
  readonly calls: Call[] = [];
  /** The first thing that the plugin asked for and cannot have. It is kept, since a plugin may catch the error and go on. */
  refusal: string | null = null;
  readonly client: PublicClient;

  constructor(
    private readonly node: Node,
    private readonly account: Address,
  ) {
    const { symbol, decimals } = coinOf(node.chain);
    const chain = defineChain({
      id: CHAINS[node.chain].id,
      name: node.chain,
      nativeCurrency: { name: symbol, symbol, decimals },
      // The RPC's URL may hold a key.
      rpcUrls: { default: { http: [] } },
      contracts: { multicall3: { address: MULTICALL } },
    });
    const request = ({ method, params = [] }: { method: string; params?: unknown[] }): Promise<unknown> =>
      this.request(method, params);
    // With `ccipRead`, a stranger's contract could have this process fetch any URL.
    this.client = createPublicClient({ chain, ccipRead: false, transport: custom({ request }, { retryCount: 0 }) });
  }

  get address(): Address {
    return checksummed(this.account);
  }

  /** `what` follows "It tried to". */
  refuse(what: string): never {
    this.refusal ??= what;
    throw new Error(`This wallet cannot ${what}.`);
  }

  /** Gives a hash that stands for the transaction, and that no chain has. */
  record(request: TransactionRequest): Hex {
    if (this.calls.length === CALLS_MAX) this.refuse(`send more than ${CALLS_MAX} transactions`);
    if (!request.to) this.refuse("deploy a contract");
    if (request.authorizationList) this.refuse("delegate the account");
    if (Number(request.chainId ?? CHAINS[this.node.chain].id) !== CHAINS[this.node.chain].id)
      this.refuse("send on another chain");
    const { from = this.account, ...call } = this.parse(request);
    if (from !== this.account) this.refuse("send from another account");
    return placeholderHash(this.calls.push(call) - 1);
  }

  private parse({
    to,
    from,
    data,
    value,
    abi,
    functionName,
    args,
  }: TransactionRequest): z.output<typeof transactionSchema> {
    try {
      const encoded = abi && functionName ? encodeFunctionData({ abi, functionName, args }) : data;
      const amount = typeof value === "string" && value.startsWith("0x") ? BigInt(value) : value;
      return transactionSchema.parse({ to, from, data: encoded ?? undefined, value: amount ?? undefined });
    } catch (error) {
      return this.refuse(`send a transaction that is not valid (${plainText(messageOf(error))})`);
    }
  }

  private async request(method: string, params: unknown[]): Promise<unknown> {
    if (!READS.test(method)) this.refuse(`call ${plainText(method)} on the RPC`);
    const [first] = params;
    const recorded = this.calls.findIndex((_, at) => placeholderHash(at) === first);
    if (method === "eth_getTransactionReceipt" && recorded >= 0) return this.receiptOf(recorded);
    if (this.calls.length > 0) {
      if (method === "eth_call") return (await this.afterRecorded(readSchema.parse(first))).returnData;
      if (method === "eth_estimateGas") return toHex((await this.afterRecorded(readSchema.parse(first))).gasUsed);
      if (method === "eth_getBalance")
        return toHex(BigInt((await this.afterRecorded(balanceRead(address.parse(first), NATIVE))).returnData));
    }
    return this.node.rpc(z.unknown(), method, ...params).catch((error: unknown) => {
      throw isRevert(error) ? reverted(error.data) : error;
    });
  }

  /** Simulates the first `count` recorded transactions and then `last`, and gives the last result. */
  private async simulate(count: number, ...last: object[]) {
    const calls = [...this.calls.slice(0, count).map((call) => callOf(call, this.account)), ...last];
    const block = await this.node.block();
    const results = await runInTurn(this.node, calls, block.number);
    return { block, ...(results.at(-1) as (typeof results)[number]) };
  }

  private async afterRecorded(call: object): Promise<{ returnData: Hex; gasUsed: bigint }> {
    const result = await this.simulate(this.calls.length, call);
    if (result.status !== 1n) throw reverted(result.error?.data ?? result.returnData);
    return result;
  }

  private async receiptOf(at: number): Promise<object> {
    const { block, status, gasUsed, logs } = await this.simulate(at + 1);
    const place = { transactionHash: placeholderHash(at), blockHash: block.hash, blockNumber: toHex(block.number) };
    return {
      ...{ ...place, from: this.account, to: this.calls[at]?.to, status: toHex(status), gasUsed: toHex(gasUsed) },
      // The simulation logs the coin's transfers too, which no receipt does.
      logs: (logs ?? []).filter((log) => log.address !== NATIVE).map((log) => ({ ...log, ...place })),
    };
  }
}
