import { z } from "zod";
import { buildAnchor } from "./anchors.ts";
import { layerSchema } from "./fault-schema.ts";
import { runMonitors } from "./monitor.ts";
import { scriptOf, toHex } from "./scripts.ts";
import { satsSchema, type Output, type Tx } from "./state.ts";
import { coinOf, makeTx } from "./transaction.ts";
import type { World } from "./world.ts";

const MAX_GIFT = 10n ** 12n;

export const fundingSchema = z.strictObject({
  layer: layerSchema,
  amount: satsSchema.refine((amount) => amount > 0n && amount <= MAX_GIFT, `expected 1 to ${MAX_GIFT} sats`),
  address: z.string().optional(),
});
export type Funding = z.input<typeof fundingSchema>;

/** Gives `tx` a block of its own, so that the mempool goes on waiting. */
function confirmAlone(world: World, tx: Tx): Tx {
  world.remember(tx);
  world[tx.layer].accept(tx);
  world[tx.layer].mine(1, world.state.now, [tx]);
  return tx;
}

export function mint(world: World, outputs: Output[]): Tx {
  const tag = Buffer.from(`faucet ${world.nextId()}`);
  const mintScript = toHex(Buffer.of(tag.length, ...tag));
  return confirmAlone(world, makeTx({ layer: "l1", kind: "coinbase", inputs: [], mintScript, outputs }));
}

/** L2 sats need backing, so the stranger deposits them with the contract on L1. */
function deposit(world: World, { script, value }: Output): Tx {
  const holder = world.keys.contract;
  const funding = coinOf(mint(world, [{ script: holder.script, value }]), 0);
  return confirmAlone(world, buildAnchor({ operation: "deposit", holder, funding, to: script }));
}

export function fund(world: World, { layer, amount, address = world.address }: z.output<typeof fundingSchema>): string {
  const script = scriptOf(address, world.state.chain);
  if (script === undefined) throw new Error(`${address} is not a ${world.state.chain} address`);
  const output = { script, value: amount };
  const { txid } = layer === "btc_l1" ? mint(world, [output]) : deposit(world, output);
  runMonitors(world);
  return txid;
}

/** Leaves what an interrupted splice would: a coin at the channel address, anchored but in no commitment. */
export function strandAnchoredCoin(world: World, amount: string): void {
  const holder = world.keys.channel;
  const funding = coinOf(mint(world, [{ script: holder.script, value: fundingSchema.shape.amount.parse(amount) }]), 0);
  confirmAlone(world, buildAnchor({ operation: "splicing_in", holder, funding }));
}
