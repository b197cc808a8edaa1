import { CHAINS, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import type { SafePlan } from "../../../../machines/evm/plan.ts";
import { boundsRefusals } from "../../../../machines/transaction/bounds.ts";
import { type Call } from "../../../../machines/evm/types.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { EngineError } from "../../../common/errors.ts";
import { toPlainJson } from "../../../common/json.ts";
import type { Proposal } from "../../../core/action.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import type { safeInfoInput, safeProposeInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { addressIn } from "../node/logs.ts";
import { requireContract } from "../node/tokens.ts";
import { effectsOf, NOT_PLAIN } from "../planning/effects.ts";
import { simulationView, unsignedOf, type SimulationView, type UnsignedTransaction } from "../planning/preview.ts";
import { openSession } from "../planning/session.ts";
import { amountsOf, cautionsOf, subjectOf } from "../../signing/subject.ts";
import { readSafe, safeTxHashOf, typedDataOf, type SafeState } from "../safe/contract.ts";
import { nextNonce, twinRefusals } from "../safe/effects.ts";
import { servicePathOf } from "../safe/service.ts";

type ProposeInput = Input<typeof safeProposeInput>;

export type SafeInfo = Omit<SafeState, "nonce"> & {
  nonce: string;
  chain: string;
  safe_address: Address;
  service_url: string | null;
  as_of: string;
};

export async function safeInfo(
  { chain, safe_address }: Input<typeof safeInfoInput>,
  evm: Connection,
): Promise<SafeInfo> {
  const { node } = await evm.reach(chain);
  const { owners, modules, guard, ...rest } = await readSafe(node, safe_address, (await node.block()).number);
  return {
    ...{ chain, safe_address: checksummed(safe_address), ...rest, nonce: String(rest.nonce) },
    ...{ owners: owners.map(checksummed), modules: modules.map(checksummed), guard: guard && checksummed(guard) },
    // A configured URL may hold a login.
    service_url: evm.settings.services.safe.url ? null : `https://api.safe.global${servicePathOf(chain)}`,
    as_of: evm.now(),
  };
}

function callIn({ chain, safe_address, call, inner_tx }: ProposeInput): Call {
  const given = call ?? inner_tx;
  if (!given || (call && inner_tx)) throw new EngineError("invalid_input", "Give either call or inner_tx.");
  const { chain: named = chain, chain_id = CHAINS[chain].id, from = safe_address } = inner_tx ?? {};
  if (named !== chain || chain_id !== CHAINS[chain].id || from !== safe_address)
    throw new EngineError(
      "invalid_input",
      `inner_tx is for another chain or sender. It must be from the Safe, on ${chain}.`,
    );
  return { to: given.to, data: given.data, value: given.value };
}

export interface SafePreview {
  steps: { description: string }[];
  /** The call, as the Safe would make it. */
  inner_tx: UnsignedTransaction;
  simulation: SimulationView;
  /** The one that it would take now. */
  safe_nonce: number;
  /** Sato Kit's form of the SafeTx, on that nonce. */
  unsigned: { kind: "typed_data"; chain: string; chain_id: number; signer: Address; [member: string]: unknown };
  fee_disclosure: null;
}

export async function proposeToSafe(input: ProposeInput, evm: Connection): Promise<Proposal<SafePlan, SafePreview>> {
  const [{ chain, safe_address: safe }, call] = [input, callIn(input)];
  const session = await openSession(evm, chain, "signer", evm.account("signer", input.signer));
  const { node, network, account, block } = session;
  const state = await readSafe(node, safe, block.number);
  if (call.data !== "0x") await requireContract(node, call.to, "call.to");
  const proposed = { network, account, safe, call };
  const next = await nextNonce(evm, proposed, state.nonce);
  const nonce = input.nonce ?? next;
  const safeTxHash = await safeTxHashOf(node, proposed, nonce);
  const { simulation, logs } = await session.simulate([call], { owner: safe, payees: true });
  const { bounds, parties, lines, plain } = await effectsOf(session, safe, call, simulation, logs);
  const subject = await subjectOf(evm.host, session, { ...parties, safe });
  const description = `Propose that the Safe ${checksummed(safe)} ${lines.join(", and ") || `call ${checksummed(call.to)}`}`;
  const opaque = call.to === safe ? "It changes the Safe itself, such as its owners or modules." : NOT_PLAIN;
  return {
    ...{ summary: description, chain, live: network.kind === "mainnet", locks: [] },
    plan: { ...proposed, description, bounds, subject, nonce: input.nonce ?? null },
    spending: { amounts: amountsOf(parties.outflows), recipients: subject.recipients },
    refusals: [
      ...session.refusals,
      ...(state.owners.includes(account)
        ? []
        : [
            refusal(
              "NOT_AN_OWNER",
              state.owners.join(", "),
              account,
              `The signer ${checksummed(account)} is not an owner of this Safe.`,
            ),
          ]),
      ...(nonce < state.nonce
        ? [
            refusal(
              "NONCE_USED",
              `${state.nonce}`,
              `${nonce}`,
              `The Safe has used the nonce ${nonce}. Leave nonce out.`,
            ),
          ]
        : []),
      ...(await evm.host.store.transact((tx) => twinRefusals(tx, proposed, safeTxHash))),
      ...boundsRefusals(bounds, simulation),
    ],
    approval: plain || simulation.failure !== null ? [] : [opaque],
    risks: [
      ...(nonce < next
        ? [`The nonce ${nonce} may have a proposal already, and only one of them can be executed.`]
        : []),
      ...(nonce > state.nonce
        ? [`The Safe is at the nonce ${state.nonce}, so others come first. The simulation leaves them out.`]
        : []),
      ...cautionsOf(evm.host, subject),
    ],
    review: [
      ["Safe", `${checksummed(safe)}, which needs ${state.threshold} of ${state.owners.length} owners`],
      ["Signer", checksummed(account)],
      ["Calls", `${checksummed(call.to)}${plain ? "" : ` with ${call.data}`}`],
      ...subject.recipients.map((it): [string, string] => ["Destination", checksummed(addressIn(it as Hex))]),
    ],
    preview: {
      steps: [{ description }],
      inner_tx: unsignedOf(chain, safe, call),
      simulation: await simulationView(node, simulation, evm.now()),
      safe_nonce: nonce,
      fee_disclosure: null,
      unsigned: {
        ...{ kind: "typed_data", chain, chain_id: CHAINS[chain].id, signer: checksummed(account) },
        ...(JSON.parse(toPlainJson(typedDataOf({ network, safe, call }, nonce))) as object),
      },
    },
  };
}
