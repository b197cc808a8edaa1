import { resolve } from "node:path";
import { EngineError, messageOf, parseOrExplain } from "../../common/errors.ts";
import type { Configuration } from "../configuration.ts";
import { coreVariables } from "../variables.ts";
import { readPolicyFile, settledStampOf } from "./file.ts";
import { policySchemaOf, type PackPolicy, type Policy } from "./schema.ts";

const EXAMPLE = '{"schema": "stp.policy/v1", "network": "testnet"}';

/** A function that gives the policy as it stands, so that an edit to the file applies to the next send. */
export function policySource(configuration: Configuration, packs: readonly { policy?: PackPolicy }[]): () => Policy {
  const { cwd = process.cwd(), env, policy: given = coreVariables(env).STP_POLICY } = configuration;
  const policySchema = policySchemaOf(packs);
  if (typeof given === "function") return given;
  if (typeof given === "object") {
    const fixed = parseOrExplain(policySchema, given, "not_configured", "The policy is not valid");
    return () => fixed;
  }
  const path = resolve(cwd, given ?? "policy.json");
  let required = given !== undefined || packs.some(({ policy }) => policy?.isRequired?.(configuration));
  let last: { text: string; policy: Policy } | undefined;
  let lastStamp: string | null = null;
  const read = (): Policy => {
    const stamp = settledStampOf(path);
    if (last && stamp !== null && stamp === lastStamp) return last.policy;
    lastStamp = null;
    const json = readPolicyFile(path);
    if (json === undefined && required) {
      throw new EngineError(
        "not_configured",
        `There is no policy at ${path}. Create it, for example with: ${EXAMPLE}. For a devnet, the network is "devnet".`,
      );
    }
    // Once read, the file is required. Otherwise deleting it would restore the defaults, which have no caps.
    required ||= json !== undefined;
    const value = json === undefined ? { schema: "stp.policy/v1" } : json;
    const text = JSON.stringify(value);
    if (last?.text !== text)
      last = { text, policy: parseOrExplain(policySchema, value, "not_configured", `The policy ${path} is not valid`) };
    lastStamp = stamp;
    return last.policy;
  };
  // If the file becomes invalid, this gives the last good policy, marked `broken`. That refuses ordinary sends, and
  // lets the watcher go on punishing.
  return () => {
    try {
      return read();
    } catch (error) {
      if (!last) throw error;
      return { ...last.policy, broken: messageOf(error) };
    }
  };
}
