import {
  address,
  blockhash,
  compileTransaction,
  createTransactionMessage,
  setTransactionMessageFeePayer,
  setTransactionMessageLifetimeUsingBlockhash,
} from "@solana/kit";
import { CLUSTER_NAMES, type ClusterName } from "../../../machines/solana/clusters.ts";
import { coinOf, quantity } from "../../../machines/transaction/tokens.ts";
import { messageOf } from "../../common/errors.ts";
import type { Finding } from "../../core/pack.ts";
import { PROBE_SUMMARY, probeSigner } from "../signing/probe.ts";
import type { Connection } from "./connection.ts";

async function diagnoseCluster(solana: Connection, chain: ClusterName): Promise<Finding> {
  const { node, network } = await solana.reach(chain);
  const found = `A ${network.kind} at slot ${(await node.blockhash()).slot}.`;
  if (!solana.signer)
    return { id: chain, status: "missing", message: `${found} There is no signer, so only reads work.` };
  const { lamports } = await node.balance(solana.signer.address);
  const problems = [
    ...solana.signerRefusals(network).map(({ message }) => message),
    ...(network.kind === "mainnet" && solana.host.policy().network !== "mainnet"
      ? ["The policy's network is not mainnet."]
      : []),
  ];
  const message = [found, `${solana.signer.address} has ${quantity(lamports, coinOf(chain))}.`, ...problems].join(" ");
  return { id: chain, status: problems.length > 0 ? "failed" : lamports === 0n ? "missing" : "verified", message };
}

/** A transaction with no instructions, on a blockhash of zeros, which no block has. */
async function probeOn(solana: Connection, chain: ClusterName): Promise<unknown> {
  const [{ network }, account] = [await solana.reach(chain), solana.account("signer")];
  const message = setTransactionMessageLifetimeUsingBlockhash(
    { blockhash: blockhash("1".repeat(32)), lastValidBlockHeight: 0n },
    setTransactionMessageFeePayer(address(account), createTransactionMessage({ version: 0 })),
  );
  return solana.sign(network, account, compileTransaction(message), `${PROBE_SUMMARY}.`);
}

/** One line for each cluster that has an RPC, and one for the signer. No other service is contacted. */
export async function diagnose(solana: Connection): Promise<Finding[]> {
  const chains = CLUSTER_NAMES.filter((chain) => solana.settings.rpc[chain]);
  if (chains.length === 0)
    return [{ id: "solana", status: "failed", message: "No cluster has an RPC. Set SATO_RPC_URL_SOLANA." }];
  const findings = await Promise.all(
    chains.map((chain) =>
      diagnoseCluster(solana, chain).catch((error: unknown): Finding => ({
        id: chain,
        status: "failed",
        message: messageOf(error),
      })),
    ),
  );
  // Providers charge for each signature, so one chain stands for all.
  const usable = solana.signer && chains.find((_chain, at) => findings[at]?.status !== "failed");
  return usable ? [...findings, await probeSigner(usable, () => probeOn(solana, usable))] : findings;
}
