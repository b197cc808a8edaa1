import { deskOf, type Engine } from "../engine.ts";
import { EngineError, messageOf, plainText, refused } from "../errors.ts";
import { CLOSE_CLAUSE, MOVE_CLAUSES } from "./moves.ts";
import { objectIn, Unsettled, Untestable, type Clause, type Probe } from "./probe.ts";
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
}

/** The requests go round the engine, so each is made only where its own gate and policy would let it through. */
async function objectionTo(engine: Engine, action: string, input: object): Promise<EngineError | null> {
  const { policy, approval } = await engine.prepare(action, input);
  // The engine refuses what a wallet is known to get wrong, which is the thing under test.
  const refusals = policy.refusals.filter(({ rule }) => rule !== "UNSUPPORTED_OPERATION");
  if (refusals.length > 0) return refused(refusals);
  // Whoever passes --close has approved the force close that the engine would ask about.
  const [reason] = action === "stp.close" ? [] : approval;
  return reason ? new EngineError("policy_refused", `${reason} Use a policy without it to test moves.`) : null;
}

/** Holds a wallet's adapter to SAT20's contract. */
export async function conformance(
  engine: Engine,
  { move = false, close = false }: ConformanceOptions = {},
): Promise<Verdict[]> {
  const { context, clock } = deskOf(engine);
  const probe: Probe = {
    context,
    clock,
    ask: async (op, fields) => objectIn(await context.adapter({ op, chain: context.policy().network, ...fields })),
    channel: async () =>
      (await context.wallet.read(null, { address: context.owner.address, channelId: null })).wallet.channel,
    async requireLeave(action, input) {
      const objection = await objectionTo(engine, action, input);
      if (objection) throw new Untestable(`is refused by the engine (${objection.message})`);
    },
  };
  if ((move || close) && context.policy().network === "mainnet")
    throw new EngineError("policy_refused", "Conformance never moves value on mainnet. Leave out --move and --close.");
  const objection = move || close ? await objectionTo(engine, "stp.unlock", { asset: "sats", amount: "1000" }) : null;
  if (objection) throw objection;
  let unsettled = false;
  const channel = await probe.channel();

  async function judge(clause: Clause, skip: string | false): Promise<Verdict> {
    const { id, expects } = clause;
    const why =
      skip || (unsettled && "comes after an unknown result") || (clause.needs && !channel && "needs a ready channel");
    if (why) return { id, expects, verdict: "not tested", observed: why };
    try {
      const departure = await clause.check(probe, channel?.address ?? "");
      return { id, expects, verdict: departure ? "departs" : "conforms", observed: departure ?? "" };
    } catch (error) {
      unsettled ||= error instanceof Unsettled;
      return {
        id,
        expects,
        verdict: error instanceof Untestable ? "not tested" : "departs",
        observed: plainText(messageOf(error)),
      };
    }
  }

  const verdicts: Verdict[] = [];
  for (const clause of READ_CLAUSES) verdicts.push(await judge(clause, false));
  for (const clause of MOVE_CLAUSES) verdicts.push(await judge(clause, !move && "needs --move"));
  return [...verdicts, await judge(CLOSE_CLAUSE, !close && "needs --close")];
}
