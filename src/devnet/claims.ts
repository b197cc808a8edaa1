import { DUST, minerFee } from "./protocol.ts";
import { p2wsh } from "./scripts.ts";
import type { Coin, Delay, Tx } from "./state.ts";
import { coinsAt, makeTx, total } from "./transaction.ts";
import type { World } from "./world.ts";

export function delayOf({ delay, txid }: Tx): Delay {
  if (!delay) throw new Error(`transaction ${txid} is not a commitment`);
  return delay;
}

/** The outputs that a commitment holds back from its owner. */
export const delayedCoins = (commitment: Tx): Coin[] => coinsAt(commitment, p2wsh(delayOf(commitment).witnessScript));

function collect(inputs: Coin[], to: string, feeRate: number, details: Pick<Tx, "kind" | "claim" | "lockTime">): Tx[] {
  const value = total(inputs) - minerFee(feeRate, { multisigInputs: inputs.length, outputs: 1 });
  return value < DUST
    ? []
    : [makeTx({ layer: "l1", version: 2, inputs, outputs: [{ script: to, value }], ...details })];
}

/** Takes a commitment's delayed outputs: for its owner after the delay, or for the other party once revoked. */
export function buildClaim(world: World, commitment: Tx, revoked: boolean, feeRate: number): Tx | undefined {
  const claim = { ...delayOf(commitment), revoked };
  const forWallet = (claim.side === "local") !== revoked;
  const to = forWallet ? world.keys.walletScript : world.keys.contract.script;
  const action = revoked ? "punish" : "sweep";
  const kind = forWallet ? action : (`server_${action}` as const);
  const lockTime = revoked ? undefined : world.l1.height;
  return collect(delayedCoins(commitment), to, feeRate, { kind, claim, lockTime })[0];
}

/** The transactions that take a revoked remote commitment's outputs; none when the server's cannot pay the fee. */
export function buildPunishPackage(world: World, commitment: Tx, feeRate: number): Tx[] {
  const { keys } = world;
  const punish = buildClaim(world, commitment, true, feeRate);
  if (!punish) return [];
  // The client's share returns to the channel address, and open keeps no sweep for it.
  if (delayOf(commitment).height === 0) return [punish];
  const share = coinsAt(commitment, keys.channel.script);
  return [punish, ...collect(share, keys.walletScript, feeRate, { kind: "punish_sweep" })];
}

/** The tip at which a monitor sweeps, one block later than consensus allows; until it confirms, the next block. */
export function sweepHeight({ l1 }: World, commitment: Tx): number {
  const height = l1.entry(commitment.txid)?.height;
  if (height === undefined) return Infinity;
  return height === null ? l1.height + 1 : height + delayOf(commitment).csvDelay + 1;
}
