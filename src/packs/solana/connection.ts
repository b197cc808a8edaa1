import { address, getPublicKeyFromAddress, verifySignature, type SignatureBytes, type Transaction } from "@solana/kit";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import type { ClusterName } from "../../../machines/solana/clusters.ts";
import type { Network } from "../../../machines/solana/model.ts";
import { EngineError, refused } from "../../common/errors.ts";
import type { SigningHost } from "../signing/connection.ts";
import { NodeConnection } from "../signing/node-connection.ts";
import { settingsOf } from "../signing/settings.ts";
import { Node } from "./node/node.ts";
import { NAMES, type SolanaOptions, type SolanaSettings } from "./settings.ts";
import type { SolanaSigner } from "./signer.ts";
import { forkSigner } from "./signers.ts";

/** The context of the pack's actions and effects: its nodes, its signer and the engine. */
export class Connection extends NodeConnection<ClusterName, Node> {
  readonly signer: SolanaSigner | undefined;

  constructor(
    host: SigningHost,
    readonly settings: SolanaSettings,
  ) {
    super(host, settings.rpc, (chain, url) => new Node(chain, url));
    this.signer = settings.signer === "viem-local-fork" ? forkSigner() : settings.signer;
  }

  /** The signer's address. `stated` is an input field that, where it is given, must be the same. */
  account(field: string, stated?: string): string {
    if (!this.signer)
      throw new EngineError(
        "not_configured",
        "There is no signer. Pass one to solana(), or on the devnet set SATO_SIGNER=viem-local-fork.",
      );
    const own = this.signer.address;
    if ((stated ?? own) === own) return own;
    throw new EngineError("invalid_input", `${field}: ${stated} is not the signer's address, which is ${own}.`);
  }

  signerRefusals({ kind, chain }: Network): Refusal[] {
    const networks = this.signer?.networks;
    const message = `This signer does not sign on the real ${chain}. Pass solana() one of @solana/kit's signers.`;
    return !networks || networks.includes(kind) ? [] : [refusal("SIGNER_NETWORK", networks.join(", "), kind, message)];
  }

  /** Only a signature is taken from the signer, and only one that holds for these very bytes. */
  async sign(
    network: Network,
    account: string,
    transaction: Transaction,
    summary: string,
  ): Promise<{ signed: Transaction; signature: SignatureBytes }> {
    const own = address(this.account("The plan's account", account));
    const [signer, refusals] = [this.signer as SolanaSigner, this.signerRefusals(network)];
    if (refusals.length > 0) throw refused(refusals);
    const [given] = await this.awaitSignature(() =>
      signer.signTransactions([structuredClone(transaction) as never], { summary } as object),
    );
    const signature = given?.[own];
    if (
      signature?.length === 64 &&
      (await verifySignature(await getPublicKeyFromAddress(own), signature, transaction.messageBytes))
    )
      return { signature, signed: { ...transaction, signatures: { ...transaction.signatures, [own]: signature } } };
    throw new EngineError(
      "error",
      "The signer signed another transaction than it was given, so that was dropped. Check the signer.",
    );
  }
}

export const connect = (host: SigningHost, options: SolanaOptions): Promise<Connection> =>
  Promise.resolve(new Connection(host, settingsOf(NAMES, options, host.configuration.env)));
