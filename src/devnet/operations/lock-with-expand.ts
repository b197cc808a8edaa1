import { contractPool, withdraw } from "../contract.ts";
import { agreedChannel, requirePeer, requireWallet, shakeHands, type Plan } from "../handshake.ts";
import { PLAIN_SATS, RS, WalletError } from "../protocol.ts";
import { addressOf } from "../scripts.ts";
import type { Channel, Reservation } from "../state.ts";
import { coinOf, total } from "../transaction.ts";
import type { World } from "../world.ts";
import { requireAboveDust } from "./balance.ts";
import { planExpand } from "./expand.ts";
import { planLock } from "./payments.ts";

type LocalAction = Extract<Reservation, { kind: "lock_with_expand" }>;

/** The first step, which locks the whole remote balance. Nothing checks that the wallet can afford the others. */
export function planLockWithExpand(world: World, channel: Channel, amount: bigint, feeRate: number): Plan {
  const shortfall = amount - channel.remote;
  if (shortfall <= 0n) throw new WalletError("INVALID_AMOUNT", "no need to expand channel");
  const pool = total(contractPool(world));
  if (pool < shortfall) {
    const contract = addressOf(world.keys.contract.script, world.state.chain);
    throw new WalletError(
      "INSUFFICIENT_CHANNEL_CAPACITY",
      `no enough asset ${PLAIN_SATS} in contract ${contract}, require ${shortfall} but only ${pool}`,
    );
  }
  requireAboveDust(shortfall);

  const lock = planLock(world, channel, channel.remote);
  const txid = lock.terms.lastPaymentId;
  const action: LocalAction = {
    kind: "lock_with_expand",
    id: world.nextId(),
    status: RS.ACTION_TX_BROADCASTED,
    shortfall,
    feeRate,
    awaited: txid,
    steps: [{ action: "lock", txid }],
  };
  return { ...lock, action };
}

/** Starts whatever follows the transaction just confirmed, and returns the next one to wait for. */
function takeStep(world: World, action: LocalAction): string | undefined {
  const confirmed = world.tx(action.awaited);
  if (confirmed.kind === "withdraw") {
    return world.state.withdrawals.find(({ invoke }) => invoke === confirmed.txid)?.payment ?? undefined;
  }
  if (confirmed.kind === "lock") {
    requireWallet(world);
    requirePeer(world);
    const { txid } = withdraw(world, action.shortfall, action.feeRate);
    action.steps.push({ action: "withdraw", txid });
    return txid;
  }
  const expand = planExpand(world, agreedChannel(world), coinOf(confirmed, 0));
  shakeHands(world, expand);
  action.steps.push(...expand.txs.map(({ txid }) => ({ action: "expand" as const, txid })));
  return action.steps.at(-1)?.txid;
}

/** The action's next status. A step that fails is tried again for ever, as in the real wallet. */
export function continueLockWithExpand(world: World, action: LocalAction): number {
  if (action.status === RS.ACTION_TX_BROADCASTED) {
    return world.isConfirmed(action.awaited) ? RS.ACTION_TX_CONFIRMED : action.status;
  }
  if (action.steps.at(-1)?.action === "expand") return RS.CLOSED;
  try {
    const next = takeStep(world, action);
    if (next === undefined) return action.status;
    action.awaited = next;
    return RS.ACTION_TX_BROADCASTED;
  } catch (error) {
    if (error instanceof WalletError) return action.status;
    throw error;
  }
}
