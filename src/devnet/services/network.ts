import type { Service } from "../fault-schema.ts";
import { takeMessageFault } from "../faults.ts";
import type { World } from "../world.ts";
import { askCoreNode } from "./core-node.ts";
import { askIndexer } from "./indexers.ts";
import { performMutation } from "./mutations.ts";
import { bodySchema, mutationOpOf, replyOrFailure, success, type Body } from "./requests.ts";
import { isKeyOp, manageKeys } from "./wallet-keys.ts";
import { readWallet } from "./wallet-reads.ts";

/** What the caller gets: a reply, a transport error, or nothing ever. */
export type Delivery = { reply: object } | { dropped: string } | "silence";

const walletBody = (body: unknown): Body => bodySchema.safeParse(body).data ?? {};

export function changesState(service: Service, body: unknown): boolean {
  return service === "wallet" && (mutationOpOf(walletBody(body)) !== undefined || isKeyOp(walletBody(body)));
}

function askWallet(world: World, body: Body): Delivery {
  if (isKeyOp(body)) return { reply: replyOrFailure(world, body, () => success(world, body, manageKeys(world, body))) };
  const op = mutationOpOf(body);
  if (op === undefined) {
    return { reply: replyOrFailure(world, body, () => success(world, body, { result: readWallet(world, body) })) };
  }
  const fault = takeMessageFault(world, op);
  if (fault?.kind === "request_lost") return { dropped: "connection reset" };
  if (fault?.kind === "request_delayed") {
    world.state.delayed.push({ at: world.state.now + fault.ms, body });
    return { dropped: "timeout" };
  }
  const reply = performMutation(world, body, fault);
  if (fault?.kind === "reply_lost") return { dropped: "connection reset" };
  return fault?.kind === "reply_withheld" ? "silence" : { reply };
}

/** Carries one call to a service, through whatever faults are in the way. */
export function deliver(world: World, service: Service, path: string, body: unknown): Delivery {
  const unreachable = service === "core" && (world.withholds("peer_state") || world.condition("peer_offline"));
  if (unreachable || world.condition("service_down", service)) return { dropped: "connection refused" };
  if (service === "wallet") return askWallet(world, walletBody(body));
  return { reply: service === "core" ? askCoreNode(world, path, body) : askIndexer(world, service, path, body) };
}
