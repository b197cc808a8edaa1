import type { CallsContext } from "../../../../machines/evm/calls.ts";
import { NATIVE } from "../../../../machines/evm/chains.ts";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import type { Token } from "../../../../machines/evm/types.ts";
import { addressPart } from "../../../../machines/transaction/subject.ts";
import { assetOf, coinOf, listedToken } from "../../../../machines/transaction/tokens.ts";
import type { Movement, Movements, SavedOperation } from "../../../core/action.ts";
import { feeOf, transferOf } from "../../signing/holdings.ts";
import { reportCalls } from "./calls.ts";
import { reportHandOff } from "./hand-off.ts";

/** What the mined transactions show: their token transfers, the coin that they carried or unwrapped, and a bridge's payout. */
export function movementsOf(operation: SavedOperation<CallsPlan>): Movements {
  const { network, account, bounds, steps, delivery, paysOutUnwrapped, subject } = operation.plan;
  const { results, arrival } = operation.context as CallsContext;
  const coin = coinOf(network.chain);
  const known = [...bounds.spends, ...bounds.receives, ...(delivery ? [delivery] : [])].map(({ token }) => token);
  const move = (chain: Token["chain"], address: string, units: bigint, other?: string): Movement[] => {
    const token = known.find((it) => it.chain === chain && it.address === address) ?? listedToken(chain, address);
    return token ? [transferOf(account, token, units, other)] : [];
  };
  const sent = results.flatMap(({ verdict, observation }, at) => {
    const [inclusion, call] = [observation?.inclusion, steps[at]?.call];
    if (verdict !== "confirmed" || !inclusion || !call) return [];
    return [
      ...(call.to === account ? [] : move(coin.chain, NATIVE, -call.value, call.to)),
      ...inclusion.transfers.flatMap(({ token, from, to, amount }) => [
        ...(from === account ? move(coin.chain, token, -amount, to) : []),
        ...(to === account ? move(coin.chain, token, amount, from) : []),
      ]),
      ...(paysOutUnwrapped ? move(coin.chain, NATIVE, inclusion.unwrapped, call.to) : []),
    ];
  });
  const { side, gains = [] } = arrival?.payout ?? {};
  const paidOn = side === "source" ? network.chain : delivery?.recipient === account ? delivery.network.chain : null;
  const arrived = paidOn ? gains.flatMap(({ token, amount }) => move(paidOn, token, amount)) : [];
  // The coin's own transfers leave no log, so what any other contract pays out in it cannot be itemized.
  const isPlain =
    paysOutUnwrapped ||
    (!delivery &&
      steps.every(({ call }) => subject.recipients.map(addressPart).includes(call.to) || call.value === 0n) &&
      !bounds.receives.some(({ token }) => token.address === NATIVE));
  return {
    movements: [...sent, ...arrived, ...feeOf(network.chain, account, reportCalls(operation).fees)],
    unitemized: [
      ...(isPlain ? [] : [{ place: network.chain, asset: assetOf(coin) }]),
      ...(paidOn ? [{ place: paidOn }] : []),
    ],
  };
}

/** Another wallet may make more calls in the same transaction, so only what the intent named is itemized. */
export function handOffMovements(operation: SavedOperation<CallsPlan>): Movements {
  const { network, account, bounds, subject } = operation.plan;
  const { outcome, received, fees } = reportHandOff(operation);
  const [payee] = subject.recipients.map(addressPart);
  const bought = bounds.receives.find(({ owner, token }) => owner === account && assetOf(token) === received?.asset);
  return {
    movements: [
      ...(outcome === "confirmed" ? bounds.spends : []).map(({ token, amount }) =>
        transferOf(account, token, -amount, payee),
      ),
      ...(bought && received ? [transferOf(account, bought.token, BigInt(received.baseUnits))] : []),
      ...feeOf(network.chain, account, fees),
    ],
    unitemized: subject.networks.map(({ chain }) => ({ place: chain })),
  };
}
