import { MAINNETS } from "../../../machines/evm/chains.ts";
import { defineOperation, defineRead } from "../../core/action.ts";
import { exchangeLifecycle, refusingRepeats } from "./actions/possible-repeat.ts";
import * as inputs from "./inputs.ts";
import { lazy } from "./lazy.ts";
import { callsLifecycle, proposalLifecycle } from "./operations.ts";

const onMainnets = { chains: [...MAINNETS] };
const withSafe = { chains: [...inputs.SAFE_CHAINS] };

/** The featured ones are Sato Kit's default tools. */
export const actions = [
  defineRead({
    id: "chain.read",
    keywords: ["balance"],
    title: "Read an EVM chain",
    description: "Reads a balance, an allowance, the block number or one view function of a contract.",
    featured: true,
    input: inputs.chainReadInput,
    run: lazy("readChain"),
  }),
  defineRead({
    id: "swap.quote",
    title: "Quote a swap",
    description: "Says what a swap of two tokens on one EVM chain would give, with each of its fees.",
    featured: true,
    ...onMainnets,
    input: inputs.swapInput,
    run: lazy("quoteSwap"),
  }),
  defineOperation({
    id: "swap.prepare",
    title: "Swap tokens",
    description: "Swaps one token for another on an EVM chain. Any approval that it needs is part of it.",
    featured: true,
    ...onMainnets,
    input: inputs.swapInput,
    propose: refusingRepeats(lazy("proposeSwap")),
    ...exchangeLifecycle,
  }),
  defineOperation({
    id: "evm.transfer",
    keywords: ["pay", "send", "withdraw"],
    title: "Send a coin or a token",
    description: "Pays an address on an EVM chain, in the chain's coin or an ERC-20 token.",
    input: inputs.transferInput,
    propose: lazy("proposeTransfer"),
    ...callsLifecycle,
  }),
  defineRead({
    id: "tx.simulate",
    title: "Simulate a transaction",
    description: "Says whether an EVM call would succeed, and which balances and allowances it would change.",
    input: inputs.simulateInput,
    run: lazy("simulateTransaction"),
  }),
  defineRead({
    id: "token.approvals.list",
    title: "List a token's approvals",
    description: "Lists who may spend an owner's token or collection, from its logs and from the spenders given.",
    input: inputs.approvalsListInput,
    run: lazy("listApprovals"),
  }),
  defineOperation({
    id: "token.approvals.revoke",
    title: "Revoke an approval",
    description: "Ends a spender's approval for a token or a collection.",
    input: inputs.revokeInput,
    propose: lazy("proposeRevoke"),
    ...callsLifecycle,
  }),
  defineRead({
    id: "bridge.quote",
    title: "Quote a bridge",
    description: "Says what would arrive on another EVM chain, with each fee.",
    ...onMainnets,
    input: inputs.bridgeInput,
    run: lazy("quoteBridge"),
  }),
  defineOperation({
    id: "bridge.prepare",
    title: "Bridge tokens",
    description: "Moves a token to another EVM chain, and follows it until it arrives or is refunded.",
    ...onMainnets,
    input: inputs.bridgeInput,
    propose: refusingRepeats(lazy("proposeBridge")),
    ...exchangeLifecycle,
  }),
  defineRead({
    id: "safe.info",
    title: "Read a Safe",
    description: "Reads a multisig's owners, threshold, nonce, modules and guard from the chain.",
    ...withSafe,
    input: inputs.safeInfoInput,
    run: lazy("safeInfo"),
  }),
  defineOperation({
    id: "safe.propose",
    title: "Propose a call to a Safe",
    description:
      "Signs a call as one owner of a multisig, and posts it for the others. It stays pending until they execute it.",
    ...withSafe,
    input: inputs.safeProposeInput,
    propose: lazy("proposeToSafe"),
    ...proposalLifecycle,
  }),
  defineRead({
    id: "erc8004.lookup",
    title: "Look up an agent",
    description: "Reads the agent identity registry, by owner or by agent id.",
    ...onMainnets,
    input: inputs.lookupInput,
    run: lazy("lookUpAgent"),
  }),
  defineOperation({
    id: "erc8004.register",
    title: "Register an agent",
    description: "Registers a new agent in the identity registry. Its report gives the new id.",
    ...onMainnets,
    input: inputs.registerInput,
    propose: lazy("proposeRegistration"),
    ...callsLifecycle,
  }),
] as const;
