import { resolve } from "node:path";
import { EngineError } from "../../common/errors.ts";
import { readPolicyFile } from "../../core/policy/file.ts";
import { coreVariables } from "../../core/variables.ts";
import { compileCdpPolicy, compilePrivyPolicy, compileTurnkeyPolicy } from "../../policy.ts";
import type { PolicyNote, TurnkeyOptions } from "../../policy.ts";
import { loadSetup, type Setup } from "../../setup.ts";
import { setupPathOf, type Flags } from "./flags.ts";
import { listed } from "./format.ts";
import { note, respond } from "./output.ts";

const COMPILERS = { cdp: compileCdpPolicy, privy: compilePrivyPolicy, turnkey: compileTurnkeyPolicy };

type CompileFlags = Flags & Pick<TurnkeyOptions, "address" | "network" | "user"> & { target: keyof typeof COMPILERS };

/** A missing file is an error here, because the engine's default policy has no limits to compile. */
function policyOf(flags: Flags, { policy, cwd = process.cwd(), env }: Setup): unknown {
  const given = flags.policy ?? policy ?? coreVariables(env).STP_POLICY ?? "policy.json";
  if (typeof given !== "string") return typeof given === "function" ? given() : given;
  const path = resolve(cwd, given);
  const json = readPolicyFile(path);
  if (json !== undefined) return json;
  throw new EngineError("not_configured", `There is no policy at ${path}. Name one with --policy.`);
}

const linesOf = (notes: PolicyNote[]): string[] => notes.map(({ field, reason }) => `${field}: ${reason}`);

export const compilePolicy = (flags: CompileFlags): Promise<void> =>
  respond("policy.compile", flags, async () => {
    const { target, address, network, user } = flags;
    if (user !== undefined && target !== "turnkey")
      throw new EngineError("invalid_input", "--user is for --target turnkey. Leave it out.");
    const path = setupPathOf(flags);
    const setup = path === undefined ? {} : await loadSetup(path);
    const { packs, actions } = setup;
    const result = COMPILERS[target](policyOf(flags, setup), { address, network, user, packs, actions });
    // The notes go to stderr, so that stdout can be saved as the document.
    if (!flags.json)
      note(
        [
          ...listed("The signer refuses more than the policy does:", linesOf(result.stricter)),
          ...listed("The signer does not enforce:", linesOf(result.not_compiled)),
        ].join("\n"),
      );
    return { result, text: JSON.stringify(result.document, null, 2) };
  });
