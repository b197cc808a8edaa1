import { randomBytes } from "node:crypto";
import {
  domainSeparator,
  hashTypedData,
  parseAbi,
  recoverAddress,
  toEventSelector,
  toHex,
  type TypedDataDomain,
} from "viem";
import { z } from "zod";
import { CHAINS, isMainnet, lower, type Address, type ChainName } from "../../../../machines/evm/chains.ts";
import type { Network } from "../../../../machines/evm/types.ts";
import { refusal } from "../../../../machines/refusal.ts";
import type { Offer, Sighting } from "../../../../machines/x402/model.ts";
import { LIFETIME_S_MAX } from "../../../../machines/x402/rules.ts";
import { EngineError } from "../../../common/errors.ts";
import type { Connection } from "../../evm/connection.ts";
import { logsBetween, logsOnwards, topicOf } from "../../evm/node/logs.ts";
import type { Block, Node } from "../../evm/node/node.ts";
import { hex } from "../../evm/node/rpc.ts";
import { balanceOf, tokenAt } from "../../evm/node/tokens.ts";
import { signerRefusals, type EvmSigner } from "../../evm/signer.ts";
import { shown } from "../../signing/addresses.ts";
import type { Payer } from "./payer.ts";

// EIP-3009: the holder signs a transfer, and anyone may submit it once before it expires.

const authorizationTypes = {
  TransferWithAuthorization: [
    { name: "from", type: "address" },
    { name: "to", type: "address" },
    { name: "value", type: "uint256" },
    { name: "validAfter", type: "uint256" },
    { name: "validBefore", type: "uint256" },
    { name: "nonce", type: "bytes32" },
  ],
} as const;

const abi = parseAbi([
  "function DOMAIN_SEPARATOR() view returns (bytes32)",
  "function authorizationState(address authorizer, bytes32 nonce) view returns (bool)",
]);
const USED = toEventSelector("AuthorizationUsed(address,bytes32)");
const CANCELLED = toEventSelector("AuthorizationCanceled(address,bytes32)");

const extraSchema = z.object({ name: z.string().max(200), version: z.string().max(20) });
const proofSchema = z.object({ nonce: hex, validBefore: z.bigint(), signedAt: z.int(), finalAt: z.int() });

/** The seller names the signing domain. One that is not the token's own could be another contract's, or useless. */
async function domainOf(node: Node, { asset, requirement }: Offer): Promise<TypedDataDomain | null> {
  const named = extraSchema.safeParse(requirement.extra).data;
  const domain = named && { ...named, chainId: CHAINS[node.chain].id, verifyingContract: asset as Address };
  return domain && domainSeparator({ domain }) === (await node.read(asset as Address, abi, "DOMAIN_SEPARATOR", []))
    ? domain
    : null;
}

const WRONG_DOMAIN =
  "The offer's signing domain is not that of its token, so the token would not take the authorization.";

export const evmPayer = (evm: Connection): Payer => ({
  async inspect(offer) {
    const { node, network } = await evm.reach(offer.chain as ChainName);
    const [account, asset] = [evm.account("signer"), offer.asset as Address];
    const [token, domain, held] = await Promise.all([
      tokenAt(node, asset),
      domainOf(node, offer),
      balanceOf(node, asset, account),
    ]);
    const refusals = [
      ...signerRefusals(evm.signer as EvmSigner, network, isMainnet(network.chain)),
      ...(domain ? [] : [refusal("OFFER_INVALID", "the token's domain", "another", WRONG_DOMAIN)]),
    ];
    return { network, account, token, held, refusals };
  },

  async balance({ network, account, token }) {
    return balanceOf(await evm.nodeOf(network as Network), token.address as Address, account as Address);
  },

  async authorize({ plan }, offer) {
    const [network, account] = [plan.network as Network, plan.account as Address];
    const node = await evm.nodeOf(network);
    const [domain, final, head] = await Promise.all([domainOf(node, offer), node.finalized(network), node.block()]);
    if (!domain) throw new EngineError("error", WRONG_DOMAIN);
    // The chain's clock decides the expiry, and this machine's may be wrong. Only an idle fork's stands still.
    const wall = network.kind === "fork" ? BigInt(Math.floor(Date.now() / 1000)) : 0n;
    const validBefore =
      (wall > head.timestamp ? wall : head.timestamp) + BigInt(Math.min(offer.timeoutS, LIFETIME_S_MAX));
    const nonce = toHex(randomBytes(32));
    const message = {
      from: shown(account),
      to: shown(plan.payTo),
      value: plan.amount,
      validAfter: 0n,
      validBefore,
      nonce,
    };
    const typed = (): Parameters<EvmSigner["signTypedData"]>[0] =>
      structuredClone({ domain, types: authorizationTypes, primaryType: "TransferWithAuthorization", message });
    const signature = await evm.sign(network, account, (signer) =>
      signer.signTypedData(typed(), { summary: `${plan.description}, on ${network.chain}.` }),
    );
    if (lower(await recoverAddress({ hash: hashTypedData(typed()), signature }).catch(() => "")) !== account)
      throw new EngineError(
        "error",
        "The signer signed something else than it was given, so that was dropped. Check the signer.",
      );
    const authorization = Object.fromEntries(Object.entries(message).map(([name, value]) => [name, String(value)]));
    return {
      payload: { signature, authorization },
      proof: { nonce, validBefore, signedAt: head.number, finalAt: final.number },
      identity: nonce,
    };
  },

  async track({ network, account, token }, proof) {
    const { nonce, validBefore, signedAt, finalAt } = proofSchema.parse(proof);
    const [node, address] = [await evm.nodeOf(network as Network), token.address as Address];
    const latest = await node.block();
    /** `final` is read before the state, and the state at a block that is no earlier. */
    async function look(final: Block | null): Promise<Omit<Sighting, "status">> {
      const head = Math.max(latest.number, final?.number ?? 0);
      const spent = await node.read(address, abi, "authorizationState", [account as Address, nonce], head);
      if (spent === false) return { payment: null, ended: final && final.timestamp >= validBefore ? "expired" : null };
      // The state is the same after a cancellation, so only the event shows a payment.
      const filter = { address, topics: [[USED, CANCELLED], topicOf(account as Address), nonce] };
      // It is most likely just after the signing, and only a reorg can have put it before.
      const log =
        (await logsOnwards(node, filter, [signedAt, head])).logs[0] ??
        (await logsBetween(node, filter, [finalAt, signedAt])).logs[0];
      if (!log) return { payment: null, ended: "unknown" };
      if (log.topics[0] === USED)
        return { payment: { hash: log.transactionHash, confirmations: head - log.blockNumber + 1 }, ended: null };
      if (!final) return look(await node.finalized(network as Network));
      return { payment: null, ended: log.blockNumber <= final.number ? "cancelled" : null };
    }
    // Only an expiry or a cancellation needs the final block.
    return look(latest.timestamp >= validBefore ? await node.finalized(network as Network) : null);
  },
});
