import { minus, plus, type Amount } from "../../amount.ts";
import type { Tx } from "../model/evidence.ts";

export const satsIn = (parts: { sats?: Amount }[]): Amount =>
  parts.reduce((sum, { sats = "0" }) => plus(sum, sats), "0");

export const isPriced = ({ inputs }: Tx): boolean => inputs.every(({ sats }) => sats !== undefined);

/** What the miner got, or `null` while an input's value is not known. */
export const minerFeeOf = (tx: Tx): Amount | null =>
  isPriced(tx) ? minus(satsIn(tx.inputs), satsIn(tx.outputs)) : null;
