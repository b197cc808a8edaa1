import { encodeFunctionData, parseAbi } from "viem";
import { lower, type Address } from "../../../../machines/evm/chains.ts";
import { EngineError } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import type { lookupInput, registerInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { balanceOf, requireContract } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal } from "../planning/calls.ts";
import { openSession } from "../planning/session.ts";
import { AGENT_REGISTRY } from "../reports/calls.ts";

const abi = parseAbi([
  "function register(string agentURI) returns (uint256)",
  "function ownerOf(uint256) view returns (address)",
  "function tokenURI(uint256) view returns (string)",
]);

/** An agent's owner wrote its URI, which may be a whole file. */
const URI_LENGTH_MAX = 8_192;

export interface AgentLookup {
  chain: string;
  registry: Address;
  by: "owner" | "agent_id";
  registered: boolean;
  owner: Address | null;
  agent_id: string | null;
  /** How many agents the owner has, in a lookup by owner. */
  balance: string | null;
  token_uri: string | null;
  as_of: string;
}

export async function lookUpAgent(
  { chain, owner, agent_id }: Input<typeof lookupInput>,
  evm: Connection,
): Promise<AgentLookup> {
  if ((owner === undefined) === (agent_id === undefined))
    throw new EngineError("invalid_input", "Give either owner or agent_id.");
  const { node } = await evm.reach(chain);
  await requireContract(node, AGENT_REGISTRY, "The registry");
  const common = { chain, registry: checksummed(AGENT_REGISTRY), as_of: evm.now() };
  if (owner) {
    const balance = await balanceOf(node, AGENT_REGISTRY, owner);
    return {
      ...common,
      by: "owner",
      registered: balance > 0n,
      owner: checksummed(owner),
      agent_id: null,
      balance: String(balance),
      token_uri: null,
    };
  }
  const id = agent_id ?? 0n;
  const [holder, uri] = await Promise.all([
    node.read(AGENT_REGISTRY, abi, "ownerOf", [id]),
    node.read(AGENT_REGISTRY, abi, "tokenURI", [id]),
  ]);
  return {
    ...{ ...common, by: "agent_id", registered: holder !== null, owner: holder && checksummed(lower(holder)) },
    ...{ agent_id: String(id), balance: null, token_uri: uri?.slice(0, URI_LENGTH_MAX) ?? null },
  };
}

export async function proposeRegistration(
  { chain, owner, agent_uri }: Input<typeof registerInput>,
  evm: Connection,
): Promise<CallsProposal> {
  const session = await openSession(evm, chain, "owner", owner);
  await requireContract(session.node, AGENT_REGISTRY, "The registry");
  const held = await balanceOf(session.node, AGENT_REGISTRY, session.account);
  const call = {
    to: AGENT_REGISTRY,
    data: encodeFunctionData({ abi, functionName: "register", args: [agent_uri] }),
    value: 0n,
  };
  const summary = "Register an agent in the ERC-8004 registry";
  return proposeCalls(session, {
    ...{ summary, steps: [{ description: summary, call }], bounds: {} },
    parties: { contracts: [AGENT_REGISTRY] },
    review: [["Agent URI", agent_uri]],
    risks: held > 0n ? [`This account already has ${held} registered, and each call registers another.`] : [],
  });
}
