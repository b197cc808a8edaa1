import { z } from "zod";
import type { Address, ChainName } from "../../../../machines/evm/chains.ts";
import { within } from "../../../common/abort.ts";
import { EngineError, messageOf, plainText } from "../../../common/errors.ts";
import { toPlainJson } from "../../../common/json.ts";
import { redact } from "../../../common/redaction/redact.ts";
import type { Connection } from "../connection.ts";
import type { CallsProposal } from "../planning/calls.ts";
import { openSession } from "../planning/session.ts";
import { proposeRecorded } from "./recorded-calls.ts";
import { Recorder } from "./recorder.ts";

/** One call of a plugin's action, whose input has been checked. */
export interface Invocation {
  id: string;
  chain: ChainName;
  from: Address | undefined;
  invoke(recorder: Recorder): unknown;
}

const TIMEOUT_MS = 40_000;
const OUTPUT_MAX = 100_000;

/** AgentKit's actions catch their errors and answer with them, as a sentence or as JSON. */
const FAILURE = /^\s*(error|unable|could not)|\bfailed\b|"success":\s*false|"error":\s*(true|"[^"])/i;

async function outputOf(invocation: Invocation, recorder: Recorder): Promise<{ text: string; threw: boolean }> {
  try {
    const output = await within(
      TIMEOUT_MS,
      Promise.resolve().then(() => invocation.invoke(recorder)),
    );
    return { text: z.string().safeParse(output).data ?? toPlainJson(output ?? null), threw: false };
  } catch (error) {
    return { text: messageOf(error), threw: true };
  }
}

const stopped = ({ id }: Invocation, why: string, next: string): EngineError =>
  new EngineError("error", `${id} ${why}. The engine signed and sent nothing. ${next}`);

const quoting = (text: string): string => `The plugin's own words, which are no evidence: "${plainText(text)}"`;

export async function readImported(invocation: Invocation, evm: Connection): Promise<string> {
  const { node } = await evm.reach(invocation.chain);
  const recorder = new Recorder(node, evm.addressOrOwn("The importer's option from", invocation.from));
  const { text, threw } = await outputOf(invocation, recorder);
  const tried = recorder.calls.length > 0 ? "send a transaction" : recorder.refusal;
  if (tried)
    throw stopped(invocation, `was imported as a read, and tried to ${tried}`, "Give the importer reads, without it.");
  if (threw) throw stopped(invocation, "failed", quoting(text));
  if (text.length > OUTPUT_MAX)
    throw stopped(invocation, `answered with more than ${OUTPUT_MAX} characters`, "Ask it for less.");
  return redact(text);
}

/** Once it has recorded a transaction the plugin believes it mined, so nothing that it says from then on is shown. */
export async function proposeImported(invocation: Invocation, evm: Connection): Promise<CallsProposal> {
  const { chain, from } = invocation;
  const { node } = await evm.reach(chain);
  const recorder = new Recorder(node, evm.account("The importer's option from", from));
  const { text, threw } = await outputOf(invocation, recorder);
  const calls = [...recorder.calls];
  if (recorder.refusal)
    throw stopped(
      invocation,
      `tried to ${recorder.refusal}`,
      "An imported action can only ask for ordinary transactions.",
    );
  if (calls.length === 0) throw stopped(invocation, "asked for no transaction", quoting(text));
  const proposal = await proposeRecorded(await openSession(evm, chain, "from", from), calls);
  // What it recorded may be half of its work, such as an approval without the swap. A revert says better why it failed.
  if ((threw || FAILURE.test(text)) && proposal.preview?.simulation.ok)
    throw stopped(
      invocation,
      `failed after it had asked for ${calls.length} of its transactions`,
      "Check its input and its own services.",
    );
  return proposal;
}
