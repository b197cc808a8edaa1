import { isMainnet, type Address, type ChainName } from "../../../../machines/evm/chains.ts";
import type { Call, Network, Simulation } from "../../../../machines/evm/types.ts";
import type { GasPrice } from "../../../../machines/evm/transaction/model.ts";
import type { Refusal } from "../../../../machines/refusal.ts";
import type { Connection } from "../connection.ts";
import type { Block, Node } from "../node/node.ts";
import type { Log } from "../node/rpc.ts";
import { simulate, type Watched } from "../node/simulate.ts";
import { firstFreeNonce, recordsIn, scopeOf } from "../records.ts";
import { contestedPrice, holdersOf } from "../transactions/holders.ts";
import { signerRefusals } from "../signer.ts";

/** One account on one block, on which a whole plan is made. */
export interface Session {
  evm: Connection;
  node: Node;
  network: Network;
  account: Address;
  block: Block;
  /** Why the signer may not sign there. */
  refusals: Refusal[];
  simulate(calls: Call[], watched: Watched): Promise<{ simulation: Simulation; logs: Log[] }>;
}

/** `field` is the input that may state the signer's address or, where there is no signer, an outside wallet's. */
export async function openSession(
  evm: Connection,
  chain: ChainName,
  field: string,
  stated: Address | undefined,
): Promise<Session> {
  const { node, network } = await evm.reach(chain);
  const [account, block] = [!evm.signer && stated ? stated : evm.account(field, stated), await node.block()];
  return {
    ...{ evm, node, network, account, block },
    refusals: evm.signer ? signerRefusals(evm.signer, network, isMainnet(chain)) : [],
    simulate: (calls, watched) => simulate(node, calls, watched, block.number),
  };
}

/** The price of an abandoned transaction that holds the account's next nonce, and that no open operation has outbid. */
export async function blockingPrice({ evm, node, network, account }: Session): Promise<GasPrice | null> {
  const [{ store }, scope] = [evm.host, scopeOf(network, account)];
  // Only a fill that the node has turned down shows such a transaction, and there seldom is one.
  if ((await store.transact((tx) => recordsIn(tx, scope))).every(({ fills }) => fills.length === 0)) return null;
  const nonce = await node.nonce(account, "latest");
  return contestedPrice(await store.transact((tx) => holdersOf(tx, scope, nonce)));
}

/** Whether a transaction has been signed on a later nonce than the one that the account would use next. */
export async function hasNonceGap({ evm, node, network, account }: Session): Promise<boolean> {
  const [scope, pending] = [scopeOf(network, account), await node.nonce(account, "pending")];
  return evm.host.store.transact(async (tx) => {
    const next = await firstFreeNonce(tx, scope, pending);
    return (await recordsIn(tx, scope)).some(({ nonce }) => nonce > next);
  });
}
