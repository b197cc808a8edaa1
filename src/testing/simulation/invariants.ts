import Big from "big.js";
import type { Asset, PaymentFacts, RunFacts } from "./model.ts";

// Each holds what the engine said against what the chains show, and gives what is wrong or `null`.

const first = (problems: (string | false | null)[]): string | null => problems.find((it) => !!it) || null;
const sum = (amounts: (string | bigint | Big)[]): Big =>
  amounts.reduce<Big>((total, it) => total.plus(it.toString()), Big(0));
const inOwnUnit = (units: bigint | Big, { decimals }: Asset): Big =>
  Big(`${Big(units.toString()).toFixed()}e-${decimals}`);

const assetsIn = ({ balances }: RunFacts): Asset[] => [
  ...new Map(balances.map(({ asset }) => [asset.name, asset])).values(),
];

/** From the balances alone, so it includes whatever no report mentions. */
function leftIn({ balances }: RunFacts, asset: Asset): Big {
  const own = balances.filter((it) => it.asset.name === asset.name);
  return inOwnUnit(sum(own.map(({ opening, outside, units }) => opening + outside - units)), asset);
}

const arrivedIn = (payments: PaymentFacts[], asset: Asset): Big =>
  inOwnUnit(sum(payments.filter((it) => it.asset.name === asset.name).map(({ arrival }) => arrival.units)), asset);

const isUnknown = ({ operations }: PaymentFacts): boolean =>
  operations.some(({ moved }) => moved !== "all" && moved !== "none");

const wasReorged = ({ arrival }: PaymentFacts, txIds: string[]): boolean =>
  arrival.units === 0n && txIds.some((id) => arrival.reorged?.includes(id));

export const appliedOnce = ({ payments }: RunFacts): string | null =>
  first(
    payments.map(
      ({ label, units, arrival }) =>
        ![0n, units].includes(arrival.units) && `${label} was for ${units} base units, and ${arrival.units} arrived`,
    ),
  );

export const capsHold = (facts: RunFacts): string | null =>
  first(
    assetsIn(facts).map((asset) => {
      const cap = facts.caps[asset.name];
      if (cap === undefined) return null;
      const decided = facts.fees.filter((it) => it.uncapped && it.asset === asset.name).map(({ paid }) => paid);
      const left = leftIn(facts, asset).minus(sum([...decided, inOwnUnit(facts.uncapped[asset.name] ?? 0n, asset)]));
      const limit = inOwnUnit(cap, asset);
      return left.gt(limit) && `${left.toFixed()} ${asset.name} left under a cap of ${limit.toFixed()}`;
    }),
  );

function claimsAreTrue(payment: PaymentFacts): string | null {
  const { label, arrival, operations, told } = payment;
  const paid = [...operations, ...told].filter(({ moved, txIds }) => moved === "all" && !wasReorged(payment, txIds));
  const unpaid = operations.every(({ moved }) => moved === "none") || told.some(({ moved }) => moved === "none");
  return first([
    unpaid && arrival.units > 0n && `${label} arrived, and nothing was said to have moved`,
    paid.length > 0 && arrival.units === 0n && `${label} was said to be paid, and nothing arrived`,
    paid.some(({ txIds }) => !txIds.some((id) => [...arrival.txIds, ...(arrival.reorged ?? [])].includes(id))) &&
      `${label} was said to be paid by a transaction that did not pay it`,
  ]);
}

/** All that left and reached no payee is a fee. */
function feesAreTrue(facts: RunFacts, asset: Asset): string | null {
  const fees = facts.fees.filter((it) => it.asset === asset.name);
  const [paid, unread] = [sum(fees.map((it) => it.paid)), sum(fees.map((it) => it.unread))];
  const real = leftIn(facts, asset).minus(arrivedIn(facts.payments, asset));
  return real.lt(paid) || real.gt(paid.plus(unread))
    ? `${real.toFixed()} ${asset.name} left in fees, and the reports have ${paid.toFixed()} with ${unread.toFixed()} unread`
    : null;
}

export const reportsAreTrue = (facts: RunFacts): string | null =>
  first([...facts.payments.map(claimsAreTrue), ...assetsIn(facts).map((asset) => feesAreTrue(facts, asset))]);

function balancesAreStated({ balances, statement }: RunFacts): string | null {
  return first(
    balances.map(({ place, asset, opening, units }) => {
      const stated = statement.find((it) => it.place === place && it.asset === asset.name);
      const real = [opening, units].map((it) => inOwnUnit(it, asset).toFixed()).join(" to ");
      const said = `${stated?.opening ?? 0} to ${stated?.closing ?? 0}`;
      if (said !== real) return `${asset.name} at ${place} went from ${real}, and the statement has ${said}`;
      const lines = stated?.lines.map(({ amount }) => amount) ?? [];
      return (
        !sum(lines).eq(inOwnUnit(units - opening, asset)) && `the lines of ${asset.name} at ${place} do not add up`
      );
    }),
  );
}

function linesAreTrue(facts: RunFacts, asset: Asset): string | null {
  const payments = facts.payments.filter((it) => it.asset.name === asset.name);
  const lines = facts.statement.filter((it) => it.asset === asset.name).flatMap((it) => it.lines);
  const spentIn = (kind: string, ids?: string[]): Big =>
    sum(
      lines.filter((it) => it.kind === kind && (ids?.includes(it.operationId ?? "") ?? true)).map((it) => it.amount),
    ).neg();
  const known = payments.filter((it) => !isUnknown(it) && !it.operations.some(({ txIds }) => wasReorged(it, txIds)));
  const fees = leftIn(facts, asset).minus(arrivedIn(payments, asset));
  // An operation that was given up has no lines of its own, and its fee may be in another asset than its amount.
  const exact = !facts.payments.some(isUnknown);
  return first([
    ...known.map((payment) => {
      const stated = spentIn(
        "transfer",
        payment.operations.map(({ operationId }) => operationId),
      );
      const real = inOwnUnit(payment.arrival.units, asset);
      return !stated.eq(real) && `${payment.label} paid ${real.toFixed()}, and the statement has ${stated.toFixed()}`;
    }),
    (exact ? !spentIn("fee").eq(fees) : spentIn("fee").gt(fees)) &&
      `${fees.toFixed()} ${asset.name} left in fees, and the statement has ${spentIn("fee").toFixed()}`,
  ]);
}

export const statementIsTrue = (facts: RunFacts): string | null =>
  first([balancesAreStated(facts), ...assetsIn(facts).map((asset) => linesAreTrue(facts, asset))]);

function search(text: string, wanted: string[], what: string): string | null {
  const at = wanted.map((it) => text.indexOf(it)).find((index) => index >= 0);
  return at === undefined ? null : `${what}, after ${text.slice(Math.max(0, at - 80), at)}`;
}

export const nothingSecretShown = ({ shown, stored, secrets, signed }: RunFacts): string | null =>
  search(shown, secrets, "a secret was shown") ??
  search(stored, secrets, "a secret was stored") ??
  search(shown, signed, "signed bytes were shown");

export const everyStopHasAWayOut = ({ stuck: [stop] }: RunFacts): string | null =>
  stop === undefined ? null : `there is no way out: ${stop}`;

/** The first invariant that does not hold. */
export const violationIn = (facts: RunFacts): string | null =>
  first(
    [appliedOnce, capsHold, everyStopHasAWayOut, reportsAreTrue, statementIsTrue, nothingSecretShown].map((check) =>
      check(facts),
    ),
  );
