import { transition, type AnyEventObject, type AnyStateMachine, type StateValue } from "xstate";
import type { Bounds, Simulation } from "../../machines/evm/types.ts";
import { listedToken } from "../../machines/transaction/tokens.ts";

export const [OWN, PAYEE, OTHER] = ["0x01", "0x02", "0x03"] as const;
export const BASE = { chain: "base", kind: "mainnet", instance: null } as const;
export const [USDC, WETH] = [listedToken("base", "USDC")!, listedToken("base", "WETH")!];

export const NO_BOUNDS: Bounds = { owner: OWN, spends: [], receives: [], allowances: [], collections: [] };
export const PAYS_100: Bounds = {
  ...NO_BOUNDS,
  spends: [{ token: USDC, amount: 100n }],
  receives: [{ owner: PAYEE, token: USDC, amount: 100n }],
};
export const NO_EFFECT: Simulation = {
  block: 1,
  gasUsed: [],
  failure: null,
  changes: [],
  allowances: [],
  collections: [],
};

export const rulesIn = (refusals: { rule: string }[]) => refusals.map(({ rule }) => rule);

/** Where a machine goes from a state. The default event is one that no state takes, so only `always` applies. */
export function stateAfter(
  machine: AnyStateMachine,
  value: StateValue,
  context: object,
  event: AnyEventObject = { type: "nothing" },
): StateValue {
  return transition(machine, machine.resolveState({ value, context }), event)[0].value;
}
