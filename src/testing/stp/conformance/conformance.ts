import type { AnyEngine } from "../../../engine.ts";
import { requireStp } from "../../../packs.ts";
import { EngineError, messageOf, plainText } from "../../../common/errors.ts";
import { prepareIfAllowed, chargeToCaps } from "./authorize.ts";
import { CLOSE_CLAUSE, SEND_CLAUSES } from "./sends.ts";
import { objectIn, UnknownResult, Untestable, type Clause, type Probe } from "./probe.ts";
import { READ_CLAUSES } from "./reads.ts";

export interface Verdict {
  id: string;
  expects: string;
  verdict: "conforms" | "departs" | "not tested";
  observed: string;
}

export interface ConformanceOptions {
  /** Also send a few small requests. Never on mainnet. */
  move?: boolean;
  /** End with a force close. */
  close?: boolean;
  /** Once it aborts, nothing more is asked of the wallet. A request that has left is still awaited. */
  signal?: AbortSignal;
}

const INTERRUPTED = "was interrupted";

/** Tests a wallet's adapter against SAT20's contract, and gives a verdict for each clause. */
export async function conformance(
  engine: AnyEngine,
  { move = false, close = false, signal = new AbortController().signal }: ConformanceOptions = {},
): Promise<Verdict[]> {
  const { core } = engine;
  const context = await requireStp(core);
  const { clock } = core;
  const probe: Probe = {
    context,
    clock,
    signal,
    async ask(op, fields) {
      signal.throwIfAborted();
      return objectIn(await context.adapter({ op, chain: context.policy().network, ...fields }));
    },
    channel: async () =>
      (await context.wallet.read(null, { address: context.owner.address, channelId: null })).wallet.channel,
    async authorize(action, input, moreSats) {
      try {
        const intent = await prepareIfAllowed(core, action, input);
        signal.throwIfAborted();
        await chargeToCaps(core, intent, moreSats);
      } catch (error) {
        throw new Untestable(`is refused by the engine (${messageOf(error)})`);
      }
    },
  };
  if ((move || close) && context.policy().network === "mainnet")
    throw new EngineError("policy_refused", "Conformance never moves value on mainnet. Leave out --move and --close.");
  if (move) await prepareIfAllowed(core, "stp.unlock", { asset: "sats", amount: "20" });
  else if (close) await prepareIfAllowed(core, "stp.close", { mode: "force" });
  let resultUnknown = false;
  const channel = await probe.channel();

  async function runClause(clause: Clause, skip: string | false): Promise<Verdict> {
    const { id, expects } = clause;
    const why =
      skip ||
      (signal.aborted && INTERRUPTED) ||
      (resultUnknown && "comes after an unknown result") ||
      (clause.needs && !channel && "needs a ready channel");
    if (why) return { id, expects, verdict: "not tested", observed: why };
    try {
      const departure = await clause.check(probe, channel?.address ?? "");
      return { id, expects, verdict: departure ? "departs" : "conforms", observed: departure ?? "" };
    } catch (error) {
      if (signal.aborted && !(error instanceof UnknownResult))
        return { id, expects, verdict: "not tested", observed: INTERRUPTED };
      resultUnknown ||= error instanceof UnknownResult;
      return {
        id,
        expects,
        verdict: error instanceof Untestable ? "not tested" : "departs",
        observed: plainText(messageOf(error)),
      };
    }
  }

  const verdicts: Verdict[] = [];
  for (const clause of READ_CLAUSES) verdicts.push(await runClause(clause, false));
  for (const clause of SEND_CLAUSES) verdicts.push(await runClause(clause, !move && "needs --move"));
  return [...verdicts, await runClause(CLOSE_CLAUSE, !close && "needs --close")];
}
