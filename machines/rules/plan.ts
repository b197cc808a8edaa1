import { below, least, minus, most, plus, positive, spare, type Amount } from "../model/amount.ts";
import { balanceOf, quantity, SATS, type AssetId } from "../model/asset.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import type { Place } from "../model/evidence.ts";
import type { Move, MoveKind } from "../model/move.ts";
import { availableInChannel, DUST, L2_FEE, OPEN_MIN, sidesOf, type Fee, type Position } from "./economics.ts";
import { MOVES } from "./moves/index.ts";
import { lockWithExpandFees } from "./moves/lock-with-expand.ts";
import { notToChannel, shortOf } from "./moves/shape.ts";
import { unlockFeeFromChannel } from "./moves/unlock.ts";

/** What every move of a plan shares. */
export interface Setting {
  position: Position;
  wallet: Place;
  channelPlace: Place | null;
  asset: AssetId;
  feeRate: number;
  notes: Move["notes"];
}

export interface Draft {
  moves: Move[];
  /** What arrives at the destination. */
  amount: Amount;
  refusals: Refusal[];
}

export function moveOf(kind: MoveKind, amount: Amount, setting: Setting, to: Place | null = null): Move {
  const asset = kind === "open" || kind === "close" ? SATS : setting.asset;
  return { kind, asset, amount, to, feeRate: setting.feeRate, notes: setting.notes };
}

export interface Forecast {
  steps: { move: Move; fees: Fee[] }[];
  after: Position;
  risks: string[];
  /** Of the first move that cannot be afforded; later ones would only repeat it. */
  refusals: Refusal[];
}

/** Plays the moves over the balances. */
export function forecast(moves: Move[], { position, wallet, channelPlace }: Setting): Forecast {
  const result: Forecast = { steps: [], after: position, risks: [], refusals: [] };
  for (const move of moves) {
    const rules = MOVES[move.kind];
    const possible = (move.kind === "open") === (result.after.channel === null);
    if (possible && result.refusals.length === 0) {
      result.refusals = [...notToChannel(move, channelPlace), ...rules.refuse(move, result.after)];
    }
    const projected = rules.project(move, result.after, wallet);
    result.steps.push({ move, fees: projected.fees });
    result.after = projected.position;
    result.risks.push(...projected.risks);
  }
  return result;
}

export interface EnterGoal {
  amount: Amount;
  unlock: boolean;
  openSats: Amount | null;
}

export function planEnter({ amount, unlock, openSats }: EnterGoal, setting: Setting): Draft {
  const opening = setting.position.channel ? [] : [moveOf("open", openSats ?? OPEN_MIN, setting)];
  const { after } = forecast(opening, setting);
  // A channel with nothing to spare also needs the unlock's fee brought in.
  const forFee = unlock ? spare(unlockFeeFromChannel(after), availableInChannel(after, SATS)) : "0";
  const moves = [...opening, moveOf("splicing_in", plus(amount, forFee), setting)];
  if (unlock) moves.push(moveOf("unlock", amount, setting, setting.wallet));
  return { moves, amount, refusals: [] };
}

export interface ExitGoal {
  amount: Amount;
  to: Place;
  from: "channel" | "satoshinet" | null;
}

interface Gathering {
  moves: Move[];
  /** What the moves add to our side of the channel. */
  gain: Amount;
}

/** The cheapest way to bring up to `wanted` from SatoshiNet into the channel, using at most `lent` of the channel. */
function gather(wanted: Amount, lent: Amount, setting: Setting): Gathering {
  const { position, asset, feeRate, wallet } = setting;
  const held = balanceOf(position.l2, asset);
  const room = balanceOf(sidesOf(position).remote, asset);
  const lockable = least(least(wanted, spare(held, L2_FEE)), room);
  const plain = { moves: positive(lockable) ? [moveOf("lock", lockable, setting)] : [], gain: lockable };

  // The wallet's lock-with-expand fails on an empty remote side, which a small unlock fills.
  const primer = positive(room) ? "0" : L2_FEE;
  const budget = spare(held, lockWithExpandFees(feeRate), positive(primer) ? L2_FEE : "0");
  const expanded = least(budget, most(wanted, plus(room, DUST)));
  const shortfall = minus(expanded, room);
  // Where the channel can cover a gap that is smaller than the contract's fee, expanding only loses money.
  const gap = minus(wanted, lockable);
  const pointless = !below(lent, gap) && below(gap, lockWithExpandFees(feeRate));
  if (pointless || below(shortfall, DUST)) return plain;
  const priming = positive(primer) ? [moveOf("unlock", primer, setting, wallet)] : [];
  return { moves: [...priming, moveOf("lock_with_expand", plus(expanded, primer), setting)], gain: expanded };
}

/** Draws on SatoshiNet first and the channel second, unless `from` names one. `amount` may be `all`. */
export function planExit({ amount, to, from }: ExitGoal, setting: Setting): Draft {
  const { position, asset } = setting;
  const held = balanceOf(position.l2, asset);
  if (!position.channel) {
    const message =
      `The way from SatoshiNet to L1 leads through a channel, and the wallet has none. ` +
      `Open one with stp.open and amount_sats ${OPEN_MIN}, then exit the ${quantity(held, asset)} that it holds there.`;
    return { moves: [], amount, refusals: [refusal("CHANNEL_NOT_READY", "CS_READY", "none", message)] };
  }
  const inChannel = availableInChannel(position, asset);
  const all = amount === "all";
  const { moves, gain } = gather(
    from === "channel" ? "0" : all ? held : amount,
    all || from ? "0" : inChannel,
    setting,
  );
  // Even with `from: satoshinet`, the channel makes up for the fees when the whole balance there is asked for.
  const fees = plus(...forecast(moves, setting).steps.flatMap((step) => step.fees.map(({ sats }) => sats)));
  const lent = from !== "satoshinet" ? inChannel : all || below(held, amount) ? "0" : least(inChannel, fees);
  const reachable = plus(gain, lent);
  const total = all ? reachable : amount;
  const where = from === null ? "SatoshiNet and the channel" : from === "channel" ? "the channel" : "SatoshiNet";
  const refusals = shortOf(
    "INSUFFICIENT_SPENDABLE_BALANCE",
    { needs: total, has: reachable, asset },
    ({ needs, has }) => `${has} can leave ${where}, after fees and the channel's reserve, not ${needs}. Ask for less.`,
  );
  return {
    moves: refusals.length > 0 ? [] : [...moves, moveOf("splicing_out", total, setting, to)],
    amount: total,
    refusals,
  };
}
