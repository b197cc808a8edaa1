import { ledgerName, type Meant, type Payment } from "./invariants.ts";

// The requests that a goal allows. They are derived from the caller's input, because checking against the engine's own
// plan would accept a wrong plan.

export interface Goal {
  action: string;
  input: Record<string, unknown>;
  payment?: Payment;
}

const SATS = "::";
const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

function requestFieldsOf({ input }: Goal): Omit<Meant, "op"> {
  return {
    asset: ledgerName(text(input.asset) ?? SATS),
    amount: text(input.amount ?? input.amount_sats ?? input.max_supply),
    to: text(input.to ?? input.to_l1_address),
  };
}

/** The request that brings the goal's amount to its destination. */
export function deliveryOf(goal: Goal): Meant {
  const { action, input } = goal;
  const fields = requestFieldsOf(goal);
  if (action === "stp.exit") return { op: "stp.splicing_out", ...fields };
  if (action !== "stp.enter") return { op: action, ...fields };
  // What lies at the channel's address is taken in first, and only the rest is spliced.
  return input.unlock ? { op: "stp.unlock", ...fields } : { op: "stp.splicing_in", asset: fields.asset };
}

/** Each may be applied once. `assets` are all that there are, since a recovery takes in whatever it finds. */
export function allowanceOf(goal: Goal, assets: string[]): Meant[] {
  const { asset } = requestFieldsOf(goal);
  const inSats = (...ops: string[]): Meant[] => ops.map((op) => ({ op, asset: SATS }));
  const inAsset = (...ops: string[]): Meant[] => ops.map((op) => ({ op, asset }));
  const feeSats = asset === SATS ? [] : inSats("stp.unlock");
  const adoptions = [SATS, ...assets].map((it) => ({ op: "stp.expand_all", asset: it }));
  switch (goal.action) {
    case "stp.enter":
      return [
        deliveryOf(goal),
        ...inSats("stp.open", "stp.reopen"),
        ...inAsset("stp.expand", "stp.expand_all"),
        ...(goal.input.unlock ? [...inAsset("stp.splicing_in"), ...feeSats] : []),
      ];
    case "stp.exit":
      return [deliveryOf(goal), ...inAsset("stp.unlock", "stp.lock", "stp.lock_with_expand"), ...feeSats];
    case "stp.recover":
      return [...inSats("stp.restore", "stp.clean_channel", "stp.open", "stp.reopen", "stp.rebuild"), ...adoptions];
    case "stp.expand_all":
      return goal.input.asset === undefined ? adoptions : [deliveryOf(goal)];
    case "stp.punish_drill":
      return inSats("stp.unlock");
    default:
      return [deliveryOf(goal)];
  }
}
