import { z } from "zod";
import { CLUSTERS, type ClusterName } from "../../../../machines/solana/clusters.ts";
import type { Network } from "../../../../machines/solana/model.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { plainText, refused } from "../../../common/errors.ts";
import { isLoopback, rpcAt, type Rpc } from "../../signing/rpc.ts";
import { rpcVariableOf } from "../../signing/settings.ts";

export const u64 = z.union([z.int().min(0), z.bigint(), z.string().regex(/^\d{1,20}$/)]).transform((it) => BigInt(it));
export const base58 = z.string().regex(/^[1-9A-HJ-NP-Za-km-z]{32,88}$/);

export const withSlot = <T>(value: z.ZodType<T>): z.ZodType<{ context: { slot: number }; value: T }> =>
  z.object({ context: z.object({ slot: z.int() }), value });

/** A block that two thirds of the stake have voted for. */
export const CONFIRMED = { commitment: "confirmed" } as const;

/** One cluster's RPC. */
export class Node {
  readonly rpc: Rpc;

  constructor(
    readonly chain: ClusterName,
    private readonly url: string,
  ) {
    this.rpc = rpcAt(url, chain);
  }

  /** Asked afresh each time, since another node can come to stand behind the same URL. */
  async identify(): Promise<Network> {
    const { chain } = this;
    const [genesis, expected] = [plainText(await this.rpc(z.string(), "getGenesisHash")), CLUSTERS[chain].genesisHash];
    if (genesis === expected)
      return {
        chain,
        kind: chain === "solana" ? "mainnet" : isLoopback(this.url) ? "fork" : "testnet",
        instance: null,
      };
    const message = `The RPC for ${chain} has the genesis hash ${genesis}, which is another cluster's. Correct ${rpcVariableOf(chain)}.`;
    throw refused([refusal("CHAIN_MISMATCH", expected, genesis, message)]);
  }

  async balance(address: string): Promise<{ lamports: bigint; slot: number }> {
    const { context, value } = await this.rpc(withSlot(u64), "getBalance", address, CONFIRMED);
    return { lamports: value, slot: context.slot };
  }

  /** The lamports that a wallet needs in order to exist. */
  rentMinimum(): Promise<bigint> {
    return this.rpc(u64, "getMinimumBalanceForRentExemption", 0);
  }

  async blockhash(): Promise<{ blockhash: string; lastValidHeight: number; slot: number }> {
    const schema = withSlot(z.object({ blockhash: base58, lastValidBlockHeight: z.int() }));
    const { context, value } = await this.rpc(schema, "getLatestBlockhash", CONFIRMED);
    return { blockhash: value.blockhash, lastValidHeight: value.lastValidBlockHeight, slot: context.slot };
  }
}
