import { CHAIN_NAMES, isMainnet, ZERO_ADDRESS, type ChainName } from "../../../machines/evm/chains.ts";
import { coinOf, quantity } from "../../../machines/transaction/tokens.ts";
import { messageOf } from "../../common/errors.ts";
import type { Finding } from "../../core/pack.ts";
import { checksummed } from "../signing/addresses.ts";
import { PROBE_SUMMARY, probeSigner } from "../signing/probe.ts";
import type { Connection } from "./connection.ts";
import { simulate } from "./node/simulate.ts";
import { signerRefusals } from "./signer.ts";
import { signAt } from "./transactions/signing.ts";

async function diagnoseChain(evm: Connection, chain: ChainName): Promise<Finding> {
  const { node, network } = await evm.reach(chain);
  const [{ number: head }, { number: finalized }] = await Promise.all([node.block(), node.finalized(network)]);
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

/** A transfer of nothing to the account itself, with less gas than any transaction needs and a nonce that it never reaches. */
async function probeOn(evm: Connection, chain: ChainName): Promise<unknown> {
  const [{ network }, account] = [await evm.reach(chain), evm.account("signer")];
  const call = { to: account, data: "0x", value: 0n } as const;
  const price = { maxFee: 1n, tip: 1n };
  return signAt(evm, { network, account, call, gas: 1n, price, description: PROBE_SUMMARY }, 2 ** 31 - 1);
}

/** `--rpc` gives every chain the same URL, whose node is one of them. */
async function configuredChains(evm: Connection): Promise<ChainName[]> {
  const { rpc } = evm.settings;
  const chains = CHAIN_NAMES.filter((chain) => rpc[chain]);
  if (!rpc.base || CHAIN_NAMES.some((chain) => rpc[chain] !== rpc.base)) return chains;
  return Promise.any(chains.map((chain) => evm.reach(chain).then(() => [chain]))).catch(() => chains.slice(0, 1));
}

/** One line for each chain that has an RPC, and one for the signer. No other service is contacted. */
export async function diagnose(evm: Connection): Promise<Finding[]> {
  const chains = await configuredChains(evm);
  if (chains.length === 0)
    return [{ id: "evm", status: "failed", message: "No chain has an RPC. Set one, such as SATO_RPC_URL_BASE." }];
  const findings = await Promise.all(
    chains.map((chain) =>
      diagnoseChain(evm, chain).catch((error: unknown): Finding => ({
        id: chain,
        status: "failed",
        message: messageOf(error),
      })),
    ),
  );
  // Providers charge for each signature, so one chain stands for all.
  const usable = evm.signer && chains.find((_chain, at) => findings[at]?.status !== "failed");
  return usable ? [...findings, await probeSigner(usable, () => probeOn(evm, usable))] : findings;
}
