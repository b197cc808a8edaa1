import {
  decodeFunctionResult,
  encodeFunctionData,
  toHex,
  type Abi,
  type ContractFunctionArgs,
  type ContractFunctionName,
  type ContractFunctionReturnType,
} from "viem";
import { z } from "zod";
import { CHAINS, isMainnet, type Address, type ChainName, type Hex } from "../../../../machines/evm/chains.ts";
import type { Call, Network } from "../../../../machines/evm/types.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { refused } from "../../../common/errors.ts";
import { rpcVariableOf } from "../../signing/settings.ts";
import { count, hex, quantity, unlessReverted } from "./rpc.ts";
import { isLoopback, rpcAt, unlessRefused, type Rpc } from "../../signing/rpc.ts";

export type BlockTag = number | "latest" | "pending" | "finalized";
export const tagOf = (block: BlockTag): string => (typeof block === "number" ? toHex(block) : block);

export const callOf = ({ to, data, value }: Call, from?: Address): object => ({ from, to, data, value: toHex(value) });

const blockSchema = z.object({ number: count, hash: hex, timestamp: quantity, baseFeePerGas: quantity });
export type Block = z.infer<typeof blockSchema>;

const metadataSchema = z.object({ instanceId: hex });

/** One chain's RPC. */
export class Node {
  readonly rpc: Rpc;

  constructor(
    readonly chain: ChainName,
    private readonly url: string,
  ) {
    this.rpc = rpcAt(url, chain);
  }

  /** Asked afresh each time, since another node can come to stand behind the same URL. */
  async identify(): Promise<Network> {
    const { chain } = this;
    const [id, fork] = await Promise.all([
      this.rpc(count, "eth_chainId"),
      isLoopback(this.url) ? this.rpc(metadataSchema, "anvil_metadata").catch(unlessRefused) : null,
    ]);
    const expected = CHAINS[chain].id;
    if (id !== expected) {
      const message = `The RPC for ${chain} has the chain id ${id}, not ${expected}. Correct ${rpcVariableOf(chain)}.`;
      throw refused([refusal("CHAIN_MISMATCH", `${expected}`, `${id}`, message)]);
    }
    return {
      chain,
      kind: fork ? "fork" : isMainnet(chain) ? "mainnet" : "testnet",
      instance: fork?.instanceId ?? null,
    };
  }

  block(tag: BlockTag = "latest"): Promise<Block> {
    return this.rpc(blockSchema, "eth_getBlockByNumber", tagOf(tag), false);
  }

  /** The last block that no reorg can take back. A fork that mines only on a send would never finalize its last one. */
  async finalized({ kind }: Network): Promise<Block> {
    const minesOnSend = kind === "fork" && (await this.rpc(z.boolean(), "anvil_getAutomine"));
    return this.block(minesOnSend ? "latest" : "finalized");
  }

  balance(owner: Address, block: BlockTag = "latest"): Promise<bigint> {
    return this.rpc(quantity, "eth_getBalance", owner, tagOf(block));
  }

  nonce(account: Address, block: BlockTag): Promise<number> {
    return this.rpc(count, "eth_getTransactionCount", account, tagOf(block));
  }

  code(contract: Address): Promise<Hex> {
    return this.rpc(hex, "eth_getCode", contract, "latest");
  }

  call(call: Call, from?: Address, block: BlockTag = "latest"): Promise<Hex> {
    return this.rpc(hex, "eth_call", callOf(call, from), tagOf(block));
  }

  /** A contract's answer, or `null` where it reverts or answers in another form, as a stranger's contract may. */
  async read<const A extends Abi, Name extends ContractFunctionName<A>>(
    to: Address,
    abi: A,
    functionName: Name,
    args: ContractFunctionArgs<A, "pure" | "view" | "nonpayable", Name>,
    block: BlockTag = "latest",
  ): Promise<ContractFunctionReturnType<A, "pure" | "view" | "nonpayable", Name> | null> {
    const named = { abi: abi as Abi, functionName: functionName as string, args: args as unknown[] };
    const data = await this.call({ to, data: encodeFunctionData(named), value: 0n }, undefined, block).catch(
      unlessReverted,
    );
    try {
      return data && (decodeFunctionResult({ ...named, data }) as never);
    } catch {
      return null;
    }
  }
}
