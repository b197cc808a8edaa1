import { isMainnet, lower, type Address, type ChainName } from "../../../machines/evm/chains.ts";
import type { Deliver } from "../../../machines/evm/hand-off/model.ts";
import { type Network } from "../../../machines/evm/types.ts";
import { EngineError, refused } from "../../common/errors.ts";
import type { SigningHost } from "../signing/connection.ts";
import { NodeConnection } from "../signing/node-connection.ts";
import { Node } from "./node/node.ts";
import { NAMES, type EvmOptions, type EvmSettings } from "./settings.ts";
import { settingsOf } from "../signing/settings.ts";
import { signerRefusals, type EvmSigner } from "./signer.ts";
import { forkSigner } from "./signers.ts";

/** The context of the pack's actions and effects: its nodes, its signer and the engine. */
export class Connection extends NodeConnection<ChainName, Node> {
  readonly signer: EvmSigner | undefined;
  /** By operation id: what passes its calls on, while a caller in this process is handing it off. */
  readonly deliveries = new Map<string, Deliver>();

  constructor(
    host: SigningHost,
    readonly settings: EvmSettings,
  ) {
    super(host, settings.rpc, (chain, url) => new Node(chain, url));
    this.signer = settings.signer === "viem-local-fork" ? forkSigner(host.configuration.env) : settings.signer;
  }

  /** The signer's address. `stated` is an input field that, where it is given, must be the same. */
  account(field: string, stated?: Address): Address {
    if (!this.signer)
      throw new EngineError(
        "not_configured",
        `There is no signer. Pass one to evm(), or on a fork set SATO_SIGNER=viem-local-fork. To plan for an outside wallet, give its address.`,
      );
    const own = lower(this.signer.address);
    if ((stated ?? own) === own) return own;
    throw new EngineError("invalid_input", `${field}: ${stated} is not the signer's address, which is ${own}.`);
  }

  /** An address field of a read, which needs a signer only where it is left out. */
  addressOrOwn(field: string, stated: Address | undefined): Address {
    if (stated ?? this.signer) return stated ?? this.account(field);
    throw new EngineError("invalid_input", `${field} is required, since there is no signer to stand for it.`);
  }

  /** Gets one signature. */
  async sign<T>(network: Network, account: Address, work: (signer: EvmSigner) => Promise<T>): Promise<T> {
    this.account("The plan's account", account);
    const signer = this.signer as EvmSigner;
    const refusals = signerRefusals(signer, network, isMainnet(network.chain));
    if (refusals.length > 0) throw refused(refusals);
    return this.awaitSignature(() => work(signer));
  }
}

export const connect = (host: SigningHost, options: EvmOptions): Promise<Connection> =>
  Promise.resolve(new Connection(host, settingsOf(NAMES, options, host.configuration.env)));
