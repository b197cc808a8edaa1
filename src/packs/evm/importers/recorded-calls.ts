import type { Call } from "../../../../machines/evm/types.ts";
import { assetOf } from "../../../../machines/transaction/tokens.ts";
import { checksummed } from "../../signing/addresses.ts";
import { requireContract, tokenAt } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal, type Steps } from "../planning/calls.ts";
import { NOT_PLAIN } from "../planning/effects.ts";
import type { Session } from "../planning/session.ts";
import { describeCall, partsOf, type Part } from "./parts.ts";

const lastOf = ({ steps }: Part): Steps[number] => steps.at(-1) as Steps[number];

/** Plans the transactions that a plugin asked for. Every term comes from their simulation, and none from the plugin's words. */
export async function proposeRecorded(session: Session, calls: Call[]): Promise<CallsProposal> {
  const { node, account } = session;
  for (const { to, data } of calls) if (data !== "0x") await requireContract(node, to, "The plugin's transaction");
  const { simulation } = await session.simulate(calls, { owner: account, payees: true });
  if (simulation.failure !== null) {
    const steps = calls.map((call) => ({ call, description: describeCall(call) })) as Steps;
    const summary = describeCall(calls.at(-1) as Call);
    return proposeCalls(session, { summary, steps, simulation, bounds: {}, parties: {}, review: [] });
  }
  const parts = await partsOf(session, calls);
  const several = parts.length > 1;
  const losses = simulation.changes.filter(({ owner, amount }) => owner === account && amount < 0n);
  const spends = await Promise.all(
    losses.map(async (it) => ({ token: await tokenAt(node, it.token), amount: -it.amount })),
  );
  const allowances = simulation.allowances.map(({ before, after, ...it }) => ({ ...it, amount: after }));
  return proposeCalls(session, {
    summary: parts.map((part) => lastOf(part).description).join(". "),
    simulation,
    steps: parts.flatMap((part) =>
      several ? part.steps.with(-1, { ...lastOf(part), bounds: part.bounds }) : part.steps,
    ) as Steps,
    bounds: several ? { spends, allowances, collections: simulation.collections } : (parts[0] as Part).bounds,
    // The operation can stop after any part, so what one part gets back does not offset what another sends.
    parties: {
      outflows: parts.flatMap(({ parties }) => parties.outflows),
      otherTokens: parts.flatMap(({ parties }) => parties.otherTokens),
      contracts: parts.flatMap(({ parties }) => parties.contracts),
      recipients: parts.flatMap(({ parties }) => parties.recipients),
    },
    approval: parts.every(({ plain }) => plain) ? [] : [NOT_PLAIN],
    risks: several
      ? [`It has ${parts.length} parts. Each is final before the next is sent, and is not undone if the next fails.`]
      : [],
    review: parts.map((part) => {
      const { to, data } = lastOf(part).call;
      return ["Calls", `${checksummed(to)}${part.plain ? "" : ` with ${data}`}`];
    }),
    // Another operation's approval of the token would overwrite this one's before it was used.
    locks: allowances.map(({ token }) => `${assetOf({ chain: node.chain, address: token })} of ${account}`),
  });
}
