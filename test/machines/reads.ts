import type { Evidence, Query } from "../../machines/model/evidence.ts";
import type { Move, MoveKind, Order } from "../../machines/model/move.ts";
import type { Choice } from "./choices.ts";
import { showClaim, SITUATIONS } from "./claims.ts";
import { faultsFor, moveToMainnet, withhold, type Fault } from "./faults.ts";
import { inChannel } from "./moves.ts";
import { phaseFor, show } from "./phases.ts";
import { advance, evidenceOf, healthyWorld, isBlind } from "./world.ts";

/** What was put into a read, as opposed to what the rules made of it. */
export interface Read {
  by: "gate" | "follower" | "claim" | "drill" | "watcher";
  order: Order<MoveKind>;
  at: number;
  choice: Choice;
  faults: Fault[];
  advanced: boolean;
  /** The transactions could not be listed. */
  blind: boolean;
  /** What lies at the channel's address was asked for. */
  surveyed: boolean;
}

function readerOf({ since, claim, move, operationId }: Query): Read["by"] {
  if (since) return "follower";
  if (claim) return "claim";
  return move ? "gate" : operationId ? "drill" : "watcher";
}

/** Builds the world that a choice describes, and reads it. */
export function stage(
  order: Order<MoveKind>,
  query: Query,
  chosen: Choice,
  now: number,
): { read: Read; evidence: Evidence } {
  const [by, move] = [readerOf(query), order.move as Move];
  const world = healthyWorld(move, now);
  const choice = by === "follower" ? { ...chosen, phase: phaseFor(move, chosen.phase) } : chosen;
  const advanced =
    by === "drill" ? choice.drill !== "not revoked" : by === "gate" && choice.advanced && inChannel(move);
  const untouched = by === "gate" || (by === "watcher" && choice.situation === "a ready channel");
  const faults = faultsFor(choice.faults, move, untouched);

  if (by === "follower") show(world, move, choice.phase);
  if (by === "claim") showClaim(world, move, choice.claim);
  if (by === "claim") world.wallet.protection = { punish: choice.claimant, sweep: choice.claimant };
  if (by === "drill" && choice.drill === "on mainnet") moveToMainnet(world);
  if ((by === "gate" || by === "follower") && choice.setting === "mainnet") moveToMainnet(world);
  if (choice.setting === "a wallet that asks its user") world.wallet.asksUser = true;
  if (by === "watcher") SITUATIONS[choice.situation](world);
  if (advanced) advance(world, 1);
  if (choice.withheld) withhold(world);
  for (const fault of faults) fault.inject(world);
  choice.edit?.(world);

  const [blind, surveyed] = [isBlind(world, query.move), !!query.survey];
  const read = { by, order, at: world.at, choice, faults, advanced, blind, surveyed };
  return { read, evidence: evidenceOf(world, query) };
}
