import { refusal, type Refusal } from "../../refusal.ts";
import { boundsRefusals, isSameAllowance } from "../../transaction/bounds.ts";
import { coinOf, quantity } from "../../transaction/tokens.ts";
import { NATIVE, type Address } from "../chains.ts";
import { receivedIn, showsReceipts } from "../transaction/rules.ts";
import type { Call } from "../types.ts";
import type { Execution, HandOffContext, Sighting } from "./model.ts";

type Plan = HandOffContext["plan"];

/** Everything against letting the calls leave, once they have been simulated. */
export function releaseRefusals({ check, plan, expiresAt }: HandOffContext): Refusal[] {
  if (!check) return [refusal("simulation_required", "simulated", "unknown", "Nothing was simulated.")];
  if (check.answered)
    return [
      refusal("ALREADY_SENT", "no hash", "a hash", "A hash has come back, so the calls are not given out again."),
    ];
  return check.now < expiresAt
    ? boundsRefusals(plan.bounds, check.simulation)
    : [refusal("intent_ttl", "in time", "expired", "The intent has expired, so its calls are not given out.")];
}

/** Wallets append attribution to calldata, which a function ignores. Appended to none, it would select a function. */
const isSameCall = (made: Call, { to, data, value }: Call): boolean =>
  made.to === to && made.value === value && (data === "0x" ? made.data === data : made.data.startsWith(data));

/** The indexes of the plan's steps that it makes. */
export const stepsIn = ({ steps }: Plan, { calls }: Execution): number[] =>
  steps.flatMap(({ call }, at) => (calls?.some((made) => isSameCall(made, call)) ? at : []));

function extraCalls({ steps }: Plan, { calls }: Execution): Call[] {
  const unmade = steps.map(({ call }) => call);
  return (calls ?? []).filter((made) => {
    const at = unmade.findIndex((call) => isSameCall(made, call));
    return at < 0 || unmade.splice(at, 1).length === 0;
  });
}

const lossOf = ({ account }: Plan, execution: Execution, token: Address): bigint =>
  -receivedIn(execution, account, token);

function lossesIn(plan: Plan, execution: Execution): Map<Address, bigint> {
  const logged = [...new Set(execution.transfers.map(({ token }) => token))];
  const losses = new Map(logged.map((token) => [token, lossOf(plan, execution, token)]));
  if (execution.coinChange !== null) losses.set(NATIVE, -execution.coinChange);
  return losses;
}

function overspending(plan: Plan, execution: Execution): string[] {
  return [...lossesIn(plan, execution)].flatMap(([address, loss]) => {
    const allowed = plan.bounds.spends.find(({ token }) => token.address === address);
    if (loss <= (allowed?.amount ?? 0n)) return [];
    const token = allowed?.token ?? (address === NATIVE ? coinOf(plan.network.chain) : null);
    return `took ${token ? quantity(loss, token) : `${loss} base units of ${address}`}`;
  });
}

/** All that it did beyond the intent, in words. */
export function excessOf(plan: Plan, execution: Execution): string[] {
  const { allowances, collections } = plan.bounds;
  const extra = extraCalls(plan, execution);
  // Many tokens log what is left of an allowance as it is used, which the intent's own calls cannot raise.
  const set = execution.calls && extra.length === 0 ? [] : execution.allowances;
  return [
    ...overspending(plan, execution),
    ...set
      .filter((it) => it.amount > (allowances.find((bound) => isSameAllowance(bound, it))?.amount ?? 0n))
      .map(({ spender, amount, token }) => `left ${spender} an allowance of ${amount} base units of ${token}`),
    ...execution.collections.filter((it) => !collections.includes(it)).map((it) => `gave away an NFT of ${it}`),
    ...extra.map(({ to }) => `made a call to ${to} that the intent does not have`),
  ];
}

/** Only tokens leave logs, so these cannot show a goal that involves the coin, moves nothing, or ends on another chain. */
const logsCanShowGoal = ({ bounds: { spends, receives } }: Plan): boolean =>
  [spends, receives].every((side) => side.length > 0 && side.every(({ token }) => token.address !== NATIVE));

const logsShowGoal = (plan: Plan, execution: Execution): boolean =>
  logsCanShowGoal(plan) &&
  showsReceipts(execution, plan.bounds) &&
  plan.bounds.spends.every(({ token, amount }) => lossOf(plan, execution, token.address) >= amount);

function onlySetsAllowance(plan: Plan, execution: Execution): boolean {
  const { calls, allowances, transfers } = execution;
  const sets = calls ? calls.length > 0 : allowances.length > 0 && transfers.length === 0;
  return plan.steps.length > 1 && sets && excessOf(plan, execution).length === 0;
}

/**
 * - `proven`: it carried the intent out, and did nothing else.
 * - `unproven`: it may have, but it did more, or the chain does not show all of it. A person can accept it.
 * - `allowance`: one of the steps before the last.
 * - The others can never confirm it.
 */
export type Verdict = "proven" | "unproven" | "allowance" | "older" | "used" | "reverted" | "unrelated";

export function verdictOn({ plan, afterBlock, operationId }: HandOffContext, execution: Execution): Verdict {
  const { block, usedBy, succeeded, calls, direct, coinChange } = execution;
  if (block <= afterBlock) return "older";
  if (usedBy !== null && usedBy !== operationId) return "used";
  if (!succeeded) return "reverted";
  const [isExact, arrived] = [excessOf(plan, execution).length === 0, showsReceipts(execution, plan.bounds)];
  if (stepsIn(plan, execution).includes(plan.steps.length - 1)) return isExact && arrived ? "proven" : "unproven";
  // Anyone who holds an allowance or an x402 authorization can move the same tokens, in a transaction of their own.
  if (logsShowGoal(plan, execution)) return isExact && direct && coinChange !== null ? "proven" : "unproven";
  if (onlySetsAllowance(plan, execution)) return "allowance";
  return direct && calls === null && arrived && !logsCanShowGoal(plan) ? "unproven" : "unrelated";
}

export const executionsWith = (context: HandOffContext, verdict: Verdict): Execution[] =>
  context.sightings.flatMap(({ executions }) => executions).filter((it) => verdictOn(context, it) === verdict);

/** The earliest execution that carries the intent out, by the chain's evidence or else on a person's word. */
export const evidenceOf = (context: HandOffContext): Execution | undefined =>
  executionsWith(context, "proven").toSorted((a, b) => a.block - b.block)[0] ??
  executionsWith(context, "unproven").find(({ hash }) => hash === context.vouched);

/** By token: all that left the account in the executions that carry the intent out, or may. The coin's fees apart. */
export function takenBy(context: HandOffContext): Map<Address, bigint> {
  const taken = new Map<Address, bigint>();
  for (const execution of [...executionsWith(context, "proven"), ...executionsWith(context, "unproven")]) {
    const sent = (execution.calls ?? []).reduce((sum, { value }) => sum + value, 0n);
    for (const [token, loss] of new Map([[NATIVE, sent], ...lossesIn(context.plan, execution)]))
      if (loss > 0n) taken.set(token, (taken.get(token) ?? 0n) + loss);
  }
  return taken;
}

/** Those that are no part of the intent, or that the chain does not have. */
export const straySightings = (context: HandOffContext): Sighting[] =>
  context.sightings.filter(
    ({ executions, pooled }) =>
      !pooled && !executions.some((it) => ["proven", "unproven", "allowance"].includes(verdictOn(context, it))),
  );

/** A pruned node drops a block's state long before the block is final, so what was read of the same block is kept. */
function withEarlierReads(before: Sighting[], sighting: Sighting): Sighting {
  const earlier = before.flatMap(({ executions }) => executions);
  const executions = sighting.executions.map((now) => {
    const same = earlier.find(({ id, blockHash }) => id === now.id && blockHash === now.blockHash);
    return { ...now, coinChange: now.coinChange ?? same?.coinChange ?? null };
  });
  return { ...sighting, executions };
}

export function afterLook({ sightings, polls }: HandOffContext, seen: Sighting[]): Partial<HandOffContext> {
  const isNews = ({ hash, executions }: Sighting): boolean =>
    !sightings.some((it) => it.hash === hash && it.executions.length === executions.length);
  return {
    sightings: seen.map((it) => withEarlierReads(sightings, it)),
    polls: seen.some(isNews) ? 0 : polls + 1,
    problem: null,
  };
}
