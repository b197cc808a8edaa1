import { toFunctionSelector } from "viem";
import { CHAINS, NATIVE, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { grantsIn } from "../../../../machines/evm/grants.ts";
import type { SafePlan } from "../../../../machines/evm/plan.ts";
import { lessSlippage } from "../../../../machines/transaction/bounds.ts";
import { boundsRefusals } from "../../../../machines/transaction/bounds.ts";
import { type Bounds, type Call, type Simulation } from "../../../../machines/evm/types.ts";
import { labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { refusal } from "../../../../machines/refusal.ts";
import { EngineError } from "../../../common/errors.ts";
import { toPlainJson } from "../../../common/json.ts";
import type { Proposal } from "../../../core/action.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import type { safeInfoInput, safeProposeInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { addressIn, collectiblesIn, transfersIn } from "../node/logs.ts";
import type { Log } from "../node/rpc.ts";
import { requireContract, tokenAt } from "../node/tokens.ts";
import { simulationView, unsignedOf, type SimulationView, type UnsignedTransaction } from "../planning/preview.ts";
import { openSession, type Session } from "../planning/session.ts";
import { amountsOf, cautionsOf, subjectOf, type Parties } from "../../signing/subject.ts";
import { readSafe, safeTxHashOf, typedDataOf, type SafeState } from "../safe/contract.ts";
import { nextNonce, twinRefusals } from "../safe/effects.ts";
import { servicePathOf } from "../safe/service.ts";
import { requirePayable } from "./transfer.ts";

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

const [TRANSFER, APPROVE] = ["transfer(address,uint256)", "approve(address,uint256)"].map((it) =>
  toFunctionSelector(it),
);

/** The payee of a call that is only a payment, or the spender of one that is only an approval, where the simulation bears that out. */
function counterpartyOf({ to, data, value }: Call, safe: Address, { changes, allowances }: Simulation): Address | null {
  if (data === "0x") return to;
  const party = addressIn(data.slice(0, 74) as Hex);
  const pays =
    data.startsWith(TRANSFER as Hex) && changes.some((it) => it.owner === safe && it.token === to && it.amount < 0n);
  const approves = data.startsWith(APPROVE as Hex) && allowances.some((it) => it.token === to && it.spender === party);
  return data.length === 138 && value === 0n && (pays || approves) ? party : null;
}

interface Effects {
  bounds: Bounds;
  parties: Parties;
  /** In words. */
  lines: string[];
  /** Whether the call is only a payment or an approval of a fungible token. */
  plain: boolean;
}

/** What the Safe may gain from a call that trades can fall by this much before it is signed. */
const GAIN_SLIPPAGE_BPS = 50;

async function effectsOf(
  { node }: Session,
  safe: Address,
  call: Call,
  simulation: Simulation,
  logs: Log[],
): Promise<Effects> {
  const { chain } = node;
  const named = async <T extends { token: Address }>(items: T[]) =>
    Promise.all(items.map(async (it) => ({ ...it, token: await tokenAt(node, it.token) })));
  const [changes, collectibles] = [await named(simulation.changes), await named(collectiblesIn(logs, safe))];
  const granted = grantsIn(simulation, transfersIn(logs), safe);
  const grants = await named(granted.map((it) => ({ ...it, amount: it.after })));
  const spends = changes
    .filter(({ owner, amount }) => owner === safe && amount < 0n)
    .map(({ token, amount }) => ({ token, amount: -amount }));
  const gains = changes.filter(({ owner, amount }) => owner === safe && amount > 0n);
  const party = counterpartyOf(call, safe, simulation);
  const payees = party ? [party] : changes.filter(({ amount }) => amount > 0n).map(({ owner }) => owner);
  const recipients = [...payees, ...grants.map(({ spender }) => spender), ...collectibles.map(({ to }) => to)].filter(
    (it) => it !== safe,
  );
  if (party && spends[0]) requirePayable("call", chain, party, spends[0].token);
  const paid = changes.filter(({ owner, token, amount }) => owner === party && amount > 0n && token.address !== NATIVE);
  return {
    bounds: {
      ...{ owner: safe, spends, collections: simulation.collections },
      receives: [...paid, ...gains.map((it) => ({ ...it, amount: lessSlippage(it.amount, GAIN_SLIPPAGE_BPS) }))],
      allowances: granted.map(({ kind, token, spender, after }) => ({ kind, token, spender, amount: after })),
    },
    parties: {
      safe,
      outflows: [...spends, ...grants, ...collectibles.map(({ token }) => ({ token, amount: 1n }))],
      otherTokens: gains.map(({ token }) => token),
      contracts: [...(party ? [] : [call.to]), ...grants.map(({ spender }) => spender)],
      recipients: recipients.map((address) => ({ chain, address })),
    },
    lines: [
      ...spends.map(
        ({ token, amount }) => `send ${quantity(amount, token)}${party ? ` to ${checksummed(party)}` : ""}`,
      ),
      ...gains.map(({ token, amount }) => `receive ${quantity(amount, token)}`),
      ...grants.map(
        ({ kind, token, spender, amount }) =>
          `allow ${checksummed(spender)} to take ${kind === "operator" ? `all of ${labelOf(token)}` : quantity(amount, token)}`,
      ),
      ...collectibles.map(({ token, to }) => `give ${checksummed(to)} an NFT of ${labelOf(token)}`),
    ],
    plain: party !== null && collectibles.length === 0,
  };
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
  const subject = await subjectOf(evm.host, session, parties);
  const description = `Propose that the Safe ${checksummed(safe)} ${lines.join(", and ") || `call ${checksummed(call.to)}`}`;
  const opaque =
    call.to === safe
      ? "It changes the Safe itself, such as its owners or modules."
      : "It is more than a payment or an approval, and may do what no balance shows.";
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
