import { CHAIN_NAMES, isMainnet, ZERO_ADDRESS, type ChainName } from "../../../machines/evm/chains.ts";
import { coinOf, quantity } from "../../../machines/transaction/tokens.ts";
import { messageOf } from "../../common/errors.ts";
import type { Finding } from "../../core/pack.ts";
import { checksummed } from "../signing/addresses.ts";
import type { Connection } from "./connection.ts";
import { simulate } from "./node/simulate.ts";
import { signerRefusals } from "./signer.ts";

async function diagnoseChain(evm: Connection, chain: ChainName): Promise<Finding> {
  const { node, network } = await evm.reach(chain);
  const [{ number: head }, finalized] = await Promise.all([node.block(), node.finalized(network)]);
  await simulate(node, [{ to: ZERO_ADDRESS, data: "0x", value: 0n }], { owner: ZERO_ADDRESS }, head);
  const found = `A ${network.kind} at block ${head}, final to ${finalized}, which can simulate.`;
  if (!evm.signer)
    return { id: chain, status: "missing", message: `${found} There is no signer, so only reads and hand-offs work.` };
  const balance = await node.balance(evm.account("signer"));
  const problems = [
    ...signerRefusals(evm.signer, network, isMainnet(chain)).map(({ message }) => message),
    ...(network.kind === "mainnet" && evm.host.policy().network !== "mainnet"
      ? ["The policy's network is not mainnet."]
      : []),
  ];
  const holds = `${checksummed(evm.account("signer"))} has ${quantity(balance, coinOf(chain))}.`;
  return {
    id: chain,
    status: problems.length > 0 ? "failed" : balance === 0n ? "missing" : "verified",
    message: [found, holds, ...problems].join(" "),
  };
}

/** One line for each chain that has an RPC. No hosted service is contacted. */
export async function diagnose(evm: Connection): Promise<Finding[]> {
  const chains = CHAIN_NAMES.filter((chain) => evm.settings.rpc[chain]);
  if (chains.length === 0)
    return [{ id: "evm", status: "failed", message: "No chain has an RPC. Set one, such as SATO_RPC_URL_BASE." }];
  return Promise.all(
    chains.map((chain) =>
      diagnoseChain(evm, chain).catch((error: unknown): Finding => ({
        id: chain,
        status: "failed",
        message: messageOf(error),
      })),
    ),
  );
}
