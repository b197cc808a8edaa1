import { EngineError } from "../../common/errors.ts";
import { toPlainJson } from "../../common/json.ts";

type Sign = (payload: object, note?: { summary?: string }) => Promise<unknown>;

/** An EVM signer's methods, and a Solana signer's. */
const METHODS = ["signTransaction", "signTypedData", "signTransactions"];

/**
 * Asks `approve` before each signature of an EVM or a Solana signer, fee bumps included. Only `true` lets it sign.
 *
 * @example
 * ```ts
 * import { humanApprove, viemLocalSigner } from "stp-engine/evm";
 *
 * const signer = humanApprove(viemLocalSigner({ generate: true }), (summary) => askOwner(summary));
 * ```
 */
export function humanApprove<Signer extends { address: string; networks?: unknown }>(
  signer: Signer,
  approve: (summary: string, payload: object) => Promise<boolean> | boolean,
): Pick<
  Signer,
  Extract<keyof Signer, "address" | "networks" | "signTransaction" | "signTypedData" | "signTransactions">
> {
  const asking =
    (sign: Sign): Sign =>
    async (payload, note) => {
      const answer: unknown = await approve(note?.summary ?? toPlainJson(payload), structuredClone(payload));
      if (answer !== true) throw new EngineError("approval_denied", "A person declined to sign it.");
      return sign.call(signer, payload, note);
    };
  const methods = METHODS.filter((name) => name in signer).map((name) => [
    name,
    asking(Reflect.get(signer, name) as Sign),
  ]);
  const { address, networks } = signer;
  return { kind: "human-approve", address, networks, ...Object.fromEntries(methods) } as Signer;
}
