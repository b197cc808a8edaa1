import { minus, plus, type Amount } from "../../model/amount.ts";
import { protocolOf, quantity, SATS } from "../../model/asset.ts";
import type { Evidence, Wallet } from "../../model/evidence.ts";
import type { AnyMove, Move } from "../../model/move.ts";
import { missing, verified, type Check } from "../check.ts";
import {
  availableInChannel,
  credit,
  debit,
  estimated,
  feesIn,
  minerFee,
  sidesOf,
  type Fee,
  type Position,
} from "../economics.ts";
import { carriageFees, inscriptionRisks, uncarriable } from "./carriage.ts";
import { affordsOnL1, shortOf } from "./funds.ts";
import { deAnchorOf, paysFirst, spendsFrom, withInscription, type MoveRules } from "./shape.ts";

/** At most: the wallet may draw on every one of the channel's outputs. */
const vbytes = (inputs: number): number => 286 + 97 * Math.max(inputs, 2);
/** The wallet picks its fee inputs for a larger transaction than it usually builds, and fails without them. */
const VBYTES_SPARE = 370;

const feesOf = (move: AnyMove, position: Position): Fee[] => [
  estimated("Core Node's splicing-out fee", position.fees.splicingOut),
  estimated("miner fee", minerFee(vbytes(sidesOf(position).inputs), move.feeRate)),
  ...carriageFees(move),
];

const budgetOf = (move: AnyMove, position: Position): Amount =>
  plus(feesIn(feesOf(move, position)), minerFee(VBYTES_SPARE, move.feeRate));

export const PENALTIES_DROPPED =
  "SAT20's wallet drops its penalties when it broadcasts a splicing-out, and the engine has no copies of them. " +
  "Until the splice confirms, a revoked commitment could not be punished.";

function checkPenaltiesSaved({ needsSavedPenalties }: Move, _wallet: Wallet, { memory }: Evidence): Check[] {
  if (!needsSavedPenalties) return [];
  if (memory.penaltiesSaved) return [verified("penalties_saved", "The engine has its own copy of every penalty.")];
  const message = "The wallet has not handed over every penalty yet, and it will drop them during this splicing-out.";
  return [missing("penalties_saved", "later", "PUNISH_COVERAGE_UNKNOWN", message)];
}

export const splicingOut: MoveRules = {
  needs: "channel",
  reservationType: "splicing",
  layer: "btc_l1",
  heights: () => 1,
  checks: checkPenaltiesSaved,
  describe: (move) => `Splice ${quantity(move.amount, move.asset)} out to ${move.to?.address ?? "the wallet"} on L1`,

  refuse: (move, position) => [
    ...uncarriable(move, move.amount),
    ...shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      { needs: move.amount, has: availableInChannel(position, move.asset), asset: move.asset },
      ({ needs, has }) =>
        `Splicing out needs ${needs}, and the channel can release ${has}. Ask for less` +
        (move.asset === SATS
          ? `, or close the channel: ${quantity(position.fees.commitment)} stay while it is open.`
          : "."),
    ),
    ...affordsOnL1("INSUFFICIENT_L1_FEE_BALANCE", "Paying for the splicing-out", budgetOf(move, position), position),
  ],

  satsOnL1: budgetOf,

  project(move, position, wallet) {
    const fees = feesOf(move, position);
    const { local, remote, inputs } = sidesOf(position);
    const kept = move.to?.script === wallet.script ? move.amount : "0";
    return {
      position: {
        ...position,
        l1: credit(debit(position.l1, SATS, feesIn(fees)), move.asset, kept),
        channel: { inputs, local: debit(local, move.asset, move.amount), remote },
      },
      fees,
      risks: [...inscriptionRisks(move), ...(move.needsSavedPenalties ? [] : [PENALTIES_DROPPED])],
    };
  },

  hasEffect: (tx, { move, channelScript }) => spendsFrom(tx, channelScript) && paysFirst(tx, move.to?.script, move),
  legs: (principal, activity, { move }) => [
    deAnchorOf(principal, activity),
    ...withInscription("splice", principal, activity, move),
  ],
  // A BRC-20 balance that outlives its backing stops the channel, but does not undo the payment.
  localChanges: (move) => (protocolOf(move.asset) === "brc20" ? null : [minus("0", move.amount)]),
};
