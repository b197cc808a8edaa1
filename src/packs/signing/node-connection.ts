import { refusal } from "../../../machines/refusal.ts";
import type { AnyChain, NetworkOn } from "../../../machines/transaction/networks.ts";
import { EngineError, refused } from "../../common/errors.ts";
import { SigningConnection, type SigningHost } from "./connection.ts";
import { rpcVariableOf } from "./settings.ts";

/** A fork would confirm a transaction that the real chain never saw. */
function requireSameNetwork(planned: NetworkOn, found: NetworkOn): void {
  if (found.kind === planned.kind && found.instance === planned.instance) return;
  const now = found.kind === planned.kind ? "another fork" : `a ${found.kind}`;
  const message = `This was planned on a ${planned.kind} of ${planned.chain}, and the RPC is now ${now}. Point it back.`;
  throw refused([refusal("CHAIN_MISMATCH", planned.kind, found.kind, message)]);
}

/** The context of a pack that has a node for each of its chains. */
export class NodeConnection<
  Chain extends AnyChain,
  Node extends { identify(): Promise<NetworkOn<Chain>> },
> extends SigningConnection {
  private readonly nodes = new Map<Chain, Node>();

  constructor(
    host: SigningHost,
    private readonly urls: Partial<Record<Chain, string>>,
    private readonly nodeAt: (chain: Chain, url: string) => Node,
  ) {
    super(host);
  }

  /** A chain's node, once it has shown that it is that chain. */
  async reach(chain: Chain): Promise<{ node: Node; network: NetworkOn<Chain> }> {
    const url = this.urls[chain];
    if (!url) throw new EngineError("not_configured", `There is no RPC for ${chain}. Set ${rpcVariableOf(chain)}.`);
    const node = this.nodes.get(chain) ?? this.nodeAt(chain, url);
    this.nodes.set(chain, node);
    return { node, network: await node.identify() };
  }

  /** The node of the network that a plan was made on. */
  async nodeOf(planned: NetworkOn<Chain>): Promise<Node> {
    const { node, network } = await this.reach(planned.chain);
    requireSameNetwork(planned, network);
    return node;
  }
}
