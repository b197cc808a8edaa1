import { minus, plus, saturatingSub, times, type Amount } from "../../amount.ts";
import { balanceOf, SATS, type AssetId, type Balances } from "../model/asset.ts";
import { valueOf, type CoreFees, type Evidence, type Utxo } from "../model/evidence.ts";
import { feesOf } from "./core-fees.ts";

export const DEPLOY_FEE: Amount = "10000";
export const COMMITMENT_FEE_RATE_MAX = 10;
export const WITHDRAW_FEE: Amount = "2000";
export const L2_FEE: Amount = "10";
/** Paying miners more than this above the estimate needs a person. */
export const OVERPAYMENT_MAX: Amount = "10000";
export const DUST: Amount = "330";

export const minerFee = (vbytes: number, feeRate: number): Amount => times(String(vbytes), feeRate);

/** The most that one thing may cost. It is an `estimate` where the real cost may be lower. */
export interface Fee {
  what: string;
  sats: Amount;
  estimate: boolean;
}

export const estimated = (what: string, sats: Amount): Fee => ({ what, sats, estimate: true });
export const l2Fee: Fee = { what: "SatoshiNet fee", sats: L2_FEE, estimate: false };

/** Where the assets are: live, or as a plan will leave them. */
export interface Position {
  l1: Balances;
  l2: Balances;
  /** The wallet's plain L1 coins, largest first. */
  coins: Amount[];
  /** Those that it has locked, which `l1` counts and `coins` does not. */
  lockedCoins?: Amount[];
  /** An earlier step of the plan may have freed those. A wallet does not say what each lock is for. */
  mayBeFreed?: true;
  /** The wallet's L1 outputs that carry the asset in question. */
  carriers: Utxo[];
  /** `inputs` counts the channel's L1 outputs, each of which a close or a splice pays for. */
  channel: { local: Balances; remote: Balances; inputs: number } | null;
  /** Read for a close: the plain sats on the channel's L1 outputs that neither side's balance counts. */
  satsOutsideBalances?: Amount;
  stubFeeRate?: number;
  fees: CoreFees;
}

/** With `needsL2` false, SatoshiNet may be unreadable and counts as empty. */
export function positionOf(evidence: Evidence, needsL2 = true): Position | null {
  const [wallet, l1, l2] = [valueOf(evidence.wallet), valueOf(evidence.l1), valueOf(evidence.l2)];
  if (!wallet || !l1 || (needsL2 && !l2)) return null;
  const { channel } = wallet;
  const sides = channel && { local: channel.local, remote: channel.remote, inputs: channel.outpointsL1.length };
  const coins = l1.coins ?? [balanceOf(l1.balances, SATS)];
  return {
    coins,
    ...(l1.lockedCoins && { lockedCoins: l1.lockedCoins }),
    l1: l1.balances,
    l2: l2?.balances ?? {},
    carriers: l1.carriers,
    channel: sides,
    ...(channel &&
      l1.channelSats !== undefined && {
        satsOutsideBalances: saturatingSub(
          l1.channelSats,
          balanceOf(channel.local, SATS),
          balanceOf(channel.remote, SATS),
        ),
      }),
    ...(l1.stubFeeRate !== undefined && { stubFeeRate: l1.stubFeeRate }),
    fees: feesOf(evidence),
  };
}

export const credit = (balances: Balances, asset: AssetId, ...amounts: Amount[]): Balances => ({
  ...balances,
  [asset]: plus(balanceOf(balances, asset), ...amounts),
});

export const debit = (balances: Balances, asset: AssetId, ...amounts: Amount[]): Balances => ({
  ...balances,
  [asset]: minus(balanceOf(balances, asset), ...amounts),
});

export const feesIn = (fees: Fee[]): Amount => plus(...fees.map(({ sats }) => sats));

export const sidesOf = (position: Position): NonNullable<Position["channel"]> =>
  position.channel ?? { local: {}, remote: {}, inputs: 0 };

/** What can leave our side of the channel while it stays open. */
export function availableInChannel(position: Position, asset: AssetId): Amount {
  return saturatingSub(balanceOf(sidesOf(position).local, asset), asset === SATS ? position.fees.commitment : "0");
}

/** What a lock can take back from the Core Node's side. */
export function roomInChannel(position: Position, asset: AssetId): Amount {
  return saturatingSub(balanceOf(sidesOf(position).remote, asset), asset === SATS ? position.fees.reserve : "0");
}
