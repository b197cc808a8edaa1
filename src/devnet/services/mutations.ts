import type { MessageFault } from "../fault-schema.ts";
import { agreedChannel, shakeHands, type Plan } from "../handshake.ts";
import { runMonitors } from "../monitor.ts";
import { planClose } from "../operations/close.ts";
import { planLockWithExpand } from "../operations/lock-with-expand.ts";
import { planOpen } from "../operations/open.ts";
import { planLock, planUnlock } from "../operations/payments.ts";
import { planSplicingIn } from "../operations/splicing-in.ts";
import { planSplicingOut } from "../operations/splicing-out.ts";
import { PLAIN_SATS, RS, WalletError } from "../protocol.ts";
import { scriptOf } from "../scripts.ts";
import type { RequestRecord } from "../state.ts";
import type { World } from "../world.ts";
import { failure, parseMutation, replyOrFailure, success, type Body, type Mutation } from "./requests.ts";

/** With no address the SDK pays the wallet's own. */
function recipient(world: World, address = ""): string {
  const script = address === "" ? world.keys.walletScript : scriptOf(address, world.state.chain);
  if (script === undefined) throw new WalletError("INVALID_PARAMS", `invalid address ${address}`);
  return script;
}

function plan(world: World, request: Mutation): Plan {
  const { feeRate } = request;
  if (request.op === "stp.open") return planOpen(world, request.amount_sats, feeRate);
  if (request.op === "stp.close" && request.mode === "force") {
    throw new WalletError("UNSUPPORTED_OPERATION", "this wallet closes only cooperatively");
  }
  const channel = agreedChannel(world, request.channel_id);
  switch (request.op) {
    case "stp.splicing_in":
      return planSplicingIn(world, channel, request.amount, feeRate);
    case "stp.splicing_out":
      return planSplicingOut(world, channel, request.amount, recipient(world, request.to_l1_address), feeRate);
    case "stp.unlock":
      return planUnlock(world, channel, request.amount, recipient(world, request.to));
    case "stp.lock":
      return planLock(world, channel, request.amount);
    case "stp.lock_with_expand":
      return planLockWithExpand(world, channel, request.amount, feeRate);
    case "stp.close":
      return planClose(world, channel, feeRate);
  }
}

function accepted(world: World, body: Body, planned?: Plan): Body {
  const txs = planned?.txs ?? [];
  const idsOn = (layer: string): string[] => txs.filter((tx) => tx.layer === layer).map(({ txid }) => txid);
  const id = (planned?.action ?? planned?.reservation)?.id;
  return success(world, body, {
    channel_id: world.channelId,
    reservation_id: world.withholds("reservation_ids") ? undefined : id?.toString(),
    tx_ids: txs.map(({ txid }) => txid),
    layer_tx_ids: { btc_l1: idsOn("l1"), satoshinet: idsOn("l2") },
    status: "BROADCASTED",
    next_check: "poll stp.transaction",
  });
}

function logRequest({ state }: World, body: Body): RequestRecord {
  const text = (value: unknown): string => (typeof value === "string" || typeof value === "number" ? `${value}` : "");
  const record = {
    op: text(body.op),
    asset: text(body.asset ?? PLAIN_SATS),
    amount: text(body.amount ?? body.amount_sats),
    to: text(body.to ?? body.to_l1_address),
    at: state.now,
    applied: false,
  };
  state.requests.push(record);
  return record;
}

/** Runs a value-moving request that has reached the wallet. Nothing recognises one that it has seen before. */
export function performMutation(world: World, body: Body, fault?: MessageFault): Body {
  const record = logRequest(world, body);
  if (fault?.kind === "empty_ok") return accepted(world, body);
  if (fault?.kind === "error_reply" && !fault.applied) return failure(world, body, fault);

  const reply = replyOrFailure(world, body, () => {
    const planned = plan(world, parseMutation(body));
    if (fault?.kind === "reservation_fails") {
      world.remember(...planned.txs);
      world.state.wallet.reservations.push({ ...(planned.action ?? planned.reservation), status: RS.FAILED });
      return accepted(world, body, planned);
    }
    const acknowledged = fault?.kind !== "ack_lost";
    record.applied = shakeHands(world, planned, acknowledged);
    runMonitors(world);
    if (!acknowledged) throw new WalletError("CORE_NODE_UNAVAILABLE", "read tcp: connection reset by peer");
    return accepted(world, body, planned);
  });
  return fault?.kind === "error_reply" ? failure(world, body, fault) : reply;
}
