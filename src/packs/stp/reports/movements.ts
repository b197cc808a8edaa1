import Big from "big.js";
import { SATS } from "../../../../machines/stp/model/asset.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import { paidBy } from "../../../../machines/stp/rules/overcharge.ts";
import { isRequest, layerOf } from "../../../../machines/stp/rules/steps/index.ts";
import type { Movement, Movements, SavedOperation } from "../../../core/action.ts";
import { PLACES } from "../holdings.ts";
import { planOf } from "../plan.ts";
import { policyNameOf } from "../policy-names.ts";
import { stepsOf, type StepProgress } from "./steps.ts";

const { l1, channel, l2 } = PLACES;

/** The steps whose amount is what moves: where from, and where to unless they pay someone else. */
const ROUTES: Partial<Record<AnyStep["kind"], [from: string, to: string]>> = {
  splicing_in: [l1, channel],
  splicing_out: [channel, l1],
  unlock: [channel, l2],
  lock: [l2, channel],
  lock_with_expand: [l2, channel],
};
/** These pay their fees from what the channel held. */
const CLOSING: AnyStep["kind"][] = ["close", "force_close", "sweep", "punish"];

function movementsOfStep(progress: StepProgress, address: string): Movements {
  const { step } = progress.stepInput;
  const { kind, to } = step;
  const { sats: fee = "0", fromWallet, complete } = paidBy(progress) ?? {};
  const [sats, asset] = [policyNameOf(SATS), policyNameOf(step.asset)];
  const own = kind === "lock_with_expand" || (isRequest(step) && layerOf(step) === "satoshinet") ? l2 : l1;
  const change = (place: string, name: string, amount: Big, counterparty?: string): Movement => ({
    ...{ place, address, asset: name, amount: amount.toFixed() },
    ...(counterparty ? { kind: "transfer", counterparty } : { kind: "fee" }),
  });
  const between = (from: string, onto: string, name: string, amount: Big): Movement[] => [
    change(from, name, amount.neg(), onto),
    change(onto, name, amount, from),
  ];
  const route = kind === "send_assets" ? ([own, own] as const) : ROUTES[kind];
  const payee = to && to.address !== address ? to.address : null;
  // An unlock pays its fee from the channel when the wallet has too little on SatoshiNet, and then spends none of that.
  const feeFromChannel =
    kind === "unlock" &&
    !!fromWallet &&
    step.asset === SATS &&
    Big(fromWallet)
      .plus(payee ? 0 : step.amount)
      .lte(0);
  const paid = change(CLOSING.includes(kind) || feeFromChannel ? channel : own, sats, Big(fee).neg());
  // The sats that carry a token are in no plain balance, and nothing says how many of the fee they were.
  const uncertain = complete && step.asset === SATS ? [] : [own, channel].map((place) => ({ place, asset: sats }));
  if (route) {
    const amount = Big(step.amount);
    const moved = payee ? [change(route[0], asset, amount.neg(), payee)] : between(route[0], route[1], asset, amount);
    return { movements: [...moved, paid], unitemized: uncertain };
  }
  // Any other step moves as much between L1 and the channel as the chain shows, and may take tokens along.
  const intoChannel = fromWallet === undefined ? Big(0) : Big(fromWallet).minus(paid.place === l1 ? fee : 0);
  const isExact = complete && fromWallet !== undefined && kind === "open";
  return {
    movements: [...between(l1, channel, sats, intoChannel), paid],
    unitemized: [
      { place: channel },
      ...(isExact ? [] : [{ place: l1 }]),
      ...(kind === "reopen" ? [{ place: l2 }] : []),
    ],
  };
}

/** What each confirmed step did to the wallet's three places. */
export function movementsOf({ plan, tree }: SavedOperation): Movements {
  const confirmed = stepsOf(tree).filter(({ ending }) => ending === "confirmed");
  const each = confirmed.map((progress) => movementsOfStep(progress, planOf(plan).wallet));
  return {
    movements: each.flatMap(({ movements }) => movements),
    unitemized: each.flatMap(({ unitemized = [] }) => unitemized),
  };
}
