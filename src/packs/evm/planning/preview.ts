import { CHAINS, type Address, type ChainName, type Hex } from "../../../../machines/evm/chains.ts";
import type { Allowance, Call, Simulation } from "../../../../machines/evm/types.ts";
import { assetOf, inOwnUnit } from "../../../../machines/transaction/tokens.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Node } from "../node/node.ts";
import { tokenAt } from "../node/tokens.ts";

export interface BalanceChange {
  address: Address;
  asset: string;
  /** In the asset's own unit, and negative for what leaves. */
  amount: string;
  base_units: string;
}

/** Sato Kit's fields, and the effects. */
export interface SimulationView {
  ok: boolean;
  method: "eth_simulateV1";
  block: string;
  gas_estimate: string | null;
  error: string | null;
  as_of: string;
  /** Without gas. */
  balance_changes: BalanceChange[];
  /** In base units. */
  allowance_changes: { kind: Allowance["kind"]; asset: string; spender: Address; before: string; after: string }[];
  nft_collections: Address[];
}

export async function simulationView(node: Node, simulation: Simulation, as_of: string): Promise<SimulationView> {
  const { block, gasUsed, failure, changes, allowances, collections } = simulation;
  const balance_changes = changes.map(async ({ owner, token: address, amount }): Promise<BalanceChange> => {
    const token = await tokenAt(node, address);
    return {
      address: checksummed(owner),
      asset: assetOf(token),
      amount: inOwnUnit(amount, token),
      base_units: String(amount),
    };
  });
  return {
    ...{ ok: failure === null, method: "eth_simulateV1", block: String(block), error: failure, as_of },
    gas_estimate: failure === null ? String(gasUsed.reduce((sum, gas) => sum + gas, 0n)) : null,
    balance_changes: await Promise.all(balance_changes),
    allowance_changes: allowances
      .filter(({ before, after }) => before !== after)
      .map(({ kind, token, spender, before, after }) => ({
        ...{ kind, asset: assetOf({ chain: node.chain, address: token }), spender: checksummed(spender) },
        ...{ before: String(before), after: String(after) },
      })),
    nft_collections: collections.map(checksummed),
  };
}

/** Sato Kit's form of a transaction with no nonce, gas or fees. */
export interface UnsignedTransaction {
  kind: "evm_tx";
  chain: ChainName;
  chain_id: number;
  from: Address;
  to: Address;
  data: Hex;
  value: string;
}

export const unsignedOf = (chain: ChainName, from: Address, { to, data, value }: Call): UnsignedTransaction => ({
  ...{ kind: "evm_tx", chain, chain_id: CHAINS[chain].id },
  ...{ from: checksummed(from), to: checksummed(to), data, value: String(value) },
});

export interface FeeDisclosure {
  venue: string;
  /** Sato's fee. `statement` has every fee. */
  fee_bps: number;
  fee_recipient: string | null;
  statement: string;
  direct_quote_available: boolean;
}

/** What an EVM intent has besides the fields of every intent. */
export interface CallsPreview {
  steps: { description: string; unsigned: UnsignedTransaction }[];
  /** That of the last step. */
  unsigned: UnsignedTransaction;
  simulation: SimulationView;
  /** Of all steps together, in the coin's own unit. */
  network_fee: { asset: string; likely: string; limit: string };
  /** What a swap or a bridge is to give, in base units. */
  output: { asset: string; expected: string; minimum: string } | null;
  fee_disclosure: FeeDisclosure | null;
  /** Present where the engine has no signer, so that the intent can only be handed off. */
  signerless?: true;
}
