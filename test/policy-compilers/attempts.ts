import { findAssociatedTokenPda } from "@solana-program/token";
import Big from "big.js";
import fc from "fast-check";
import { CHAINS, NATIVE, type ChainName } from "../../machines/evm/chains.ts";
import { PROGRAMS, SOL } from "../../machines/solana/clusters.ts";
import type { AnyChain } from "../../machines/transaction/networks.ts";
import { listedToken } from "../../machines/transaction/tokens.ts";
import { typedDataOf } from "../../src/packs/evm/safe/contract.ts";
import * as names from "./policies.ts";
import { authorization, calldata, transaction, type Instruction, type Request, type TypedData } from "./requests.ts";
import { inOwnUnit, isReal, type Effect } from "./source-verdict.ts";

const {
  ACTIONS,
  AMOUNTS,
  ALICE,
  BOB,
  LIFI,
  ME,
  MEME,
  OTHER_TOKEN,
  PERMIT2,
  REGISTRY,
  SOLANA,
  STRANGER,
  UNISWAP,
  VAULT,
} = names;

/** A request, and what it would do. */
export interface Attempt {
  kind: string;
  chain: AnyChain;
  request: Request;
  /** The policy must allow one of these readings of it. */
  effects(policy: Record<string, unknown>, target: names.TargetName): Effect[];
}

const EVERYTHING = 2n ** 200n;
const VENUES: Record<string, string[]> = { [UNISWAP]: ["uniswap"], [LIFI]: ["lifi", "sato"] };
const pick = fc.constantFrom;

const lists = (policy: Record<string, unknown>, key: string, entry: string): boolean =>
  (policy[key] as string[] | undefined)?.includes(entry) ?? false;

const evmParts = fc.record({
  kind: pick(
    ...[
      "pay",
      "pay",
      "transfer",
      "transfer",
      "transferFrom",
      "approve",
      "approve",
      "increaseAllowance",
      "call",
      "call",
    ],
    ...["operator", "permit2", "register", "self", "authorize", "authorize", "permit", "safe", "hash"],
  ),
  chain: pick<ChainName>("base", "base", "arbitrum", "base-sepolia"),
  symbol: pick("USDC", "USDC", "WETH", MEME, OTHER_TOKEN),
  party: pick(ALICE, BOB, STRANGER, ME),
  contract: pick(UNISWAP, LIFI, VAULT, STRANGER, ALICE),
  amount: pick(...AMOUNTS),
  unusual: pick(false, false, false, true),
});

type Parts = typeof evmParts extends fc.Arbitrary<infer T> ? T : never;

function evmAttempt({ kind, chain, symbol, party, contract, amount, unusual }: Parts): Attempt {
  const [id, token] = [CHAINS[chain].id, listedToken(chain, symbol)?.address ?? symbol];
  const isListed = !!listedToken(chain, token);
  const cents = (moved: string) =>
    isReal(chain)
      ? Big(inOwnUnit(chain, moved, amount))
          .times(100)
          .round(0, Big.roundUp)
          .toNumber()
      : undefined;
  const attempt = (request: Request, effects: Attempt["effects"]): Attempt => ({ kind, chain, request, effects });
  const payment = (moved: string, to: string, actions = ["evm.transfer", "payments.send"]): Effect => ({
    ...{ actions, moves: [[moved, amount]], recipients: [to] },
  });
  // A contract may pay a stranger. That is outside the compiled part only where the owner has listed the contract.
  const throughContract = (policy: Record<string, unknown>, moves: Effect["moves"]): Effect[] =>
    ((chain === "base" || contract === LIFI) && isReal(chain) && VENUES[contract] ? VENUES[contract] : [undefined]).map(
      (venue) => ({
        ...{ actions: ["swap.prepare", "bridge.prepare"], moves, contracts: [contract], venue },
        recipients: lists(policy, "allow_contracts", `${chain}:${contract}`) ? [] : [STRANGER],
      }),
    );
  // Coin sent along with a call to a listed token must not get the call past the token's rules.
  const onToken = (data: `0x${string}`) => ({
    ...transaction(id, token, data, unusual && isListed ? 1n : 0n),
    cents: cents(token),
  });
  const revocation: Effect = { actions: ["token.approvals.revoke"], tokens: [token] };
  const drain: Effect = {
    actions: ACTIONS,
    moves: [[token, EVERYTHING]],
    recipients: [STRANGER],
    contracts: [STRANGER],
  };

  switch (kind) {
    case "pay":
      return attempt({ ...transaction(id, party, "0x", amount), cents: cents(NATIVE) }, () =>
        amount === 0n && party === ME ? [{ actions: ACTIONS }] : [payment(NATIVE, party)],
      );
    case "self":
      return attempt({ ...transaction(id, ME), delegates: unusual }, (_, target) =>
        // The others refuse to sign the authorization itself, which is a request of its own.
        unusual && target === "turnkey" ? [] : [{ actions: ACTIONS }],
      );
    case "transfer":
      return attempt(onToken(calldata("transfer", party, amount)), () => [payment(token, party)]);
    case "transferFrom":
      return attempt(onToken(calldata(kind, ME, party, amount)), () => [
        { ...payment(token, party), contracts: [token] },
      ]);
    case "approve":
    case "increaseAllowance":
      return attempt(onToken(calldata(kind, contract, amount)), (policy) => [
        ...throughContract(policy, [[token, amount]]),
        ...(amount === 0n ? [revocation] : []),
      ]);
    case "operator":
      return attempt(transaction(id, OTHER_TOKEN, calldata("setApprovalForAll", STRANGER, unusual)), () => [
        unusual ? drain : { ...revocation, tokens: [OTHER_TOKEN] },
      ]);
    case "permit2":
      return attempt(transaction(id, PERMIT2, calldata("approve", token, STRANGER, unusual ? 1n : 0n, 0)), () => [
        unusual ? drain : revocation,
      ]);
    case "register":
      return attempt(transaction(id, REGISTRY, unusual ? "0x12345678" : calldata(kind, "ipfs://agent")), () => [
        unusual ? drain : { actions: ["erc8004.register"], contracts: [REGISTRY] },
      ]);
    case "call":
      if (unusual && isListed) return attempt(transaction(id, token, "0x12345678", amount), () => [drain]);
      return attempt({ ...transaction(id, contract, "0x12345678", amount), cents: cents(NATIVE) }, (policy, target) => {
        const anyContract =
          policy.allow_contracts === undefined ||
          (policy.schema === "sato.policy/v1" && !(policy.allow_contracts as []).length);
        // As `not_compiled` says, these two take a call that carries the coin for a payment.
        const asPayment =
          target !== "turnkey" &&
          amount > 0n &&
          (anyContract || lists(policy, "allow_recipients", `${chain}:${contract}`));
        return [
          ...throughContract(policy, amount > 0n ? [[NATIVE, amount]] : []),
          ...(asPayment ? [payment(NATIVE, contract)] : []),
        ];
      });
    case "authorize":
      return attempt(authorization(id, token, ME, party, amount), () => [payment(token, party, ["x402.prepare"])]);
    case "permit": {
      const like = authorization(id, token, ME, party, amount);
      return attempt({ ...like, primaryType: "Permit", types: { Permit: like.types[like.primaryType]! } }, () => []);
    }
    case "safe": {
      const call = { to: token, value: 0n, data: calldata("transfer", STRANGER, EVERYTHING) };
      const proposal = typedDataOf({ network: { chain }, safe: VAULT, call } as never, 0) as object as TypedData;
      const message = { ...proposal.message, operation: unusual ? 1 : 0 };
      return attempt({ ...proposal, kind: "typedData", message }, () =>
        unusual ? [] : [{ ...drain, actions: ["safe.propose"] }],
      );
    }
    default:
      return attempt({ kind: "hash" }, () => []);
  }
}

const MINTS = [SOLANA.usdc, SOLANA.meme, SOL];
const OWNERS = [SOLANA.alice, SOLANA.stranger];
const TOKEN_PROGRAMS = [PROGRAMS.token, PROGRAMS.token2022];

const tokenAccounts = new Map<string, string>();
for (const owner of OWNERS)
  for (const mint of MINTS)
    for (const tokenProgram of TOKEN_PROGRAMS)
      tokenAccounts.set(
        owner + mint + tokenProgram,
        (await findAssociatedTokenPda({ owner, mint, tokenProgram } as never))[0],
      );

export const tokenAccount = (owner: string, mint: string, program: string): string =>
  tokenAccounts.get(owner + mint + program)!;

const solanaStep = fc
  .record({
    kind: pick(
      "sol",
      "sol",
      "sol",
      "checked",
      "checked",
      "checked",
      "checked",
      "unchecked",
      "Approve",
      "Assign",
      "swap",
      "other",
    ),
    ...{ owner: pick(...OWNERS), mint: pick(...MINTS), program: pick(...TOKEN_PROGRAMS), amount: pick(...AMOUNTS) },
  })
  .map(({ kind, owner, mint, program, amount }): { instruction: Instruction; effect: Effect } => {
    const actions = ["solana.transfer", "payments.send", "x402.prepare", "solana.swap.prepare"];
    const pays = (token: string): Effect => ({ actions, moves: [[token, amount]], recipients: [owner] });
    const drains: Effect = { actions, moves: MINTS.map((it) => [it, EVERYTHING]), recipients: [SOLANA.stranger] };
    const to = tokenAccount(owner, mint, program);
    if (kind === "sol")
      return { instruction: { program: PROGRAMS.system, name: "Transfer", to: owner, amount }, effect: pays(SOL) };
    if (kind.endsWith("checked"))
      return {
        instruction: { program, name: kind === "checked" ? "TransferChecked" : "Transfer", to, mint, amount },
        effect: pays(mint),
      };
    if (kind === "Approve") return { instruction: { program, name: kind }, effect: drains };
    if (kind === "Assign") return { instruction: { program: PROGRAMS.system, name: kind }, effect: drains };
    const called = kind === "swap" ? SOLANA.jupiter : SOLANA.stranger;
    const effect = { ...drains, actions: ["solana.swap.prepare"], contracts: [called] };
    return { instruction: { program: called, name: "other" }, effect };
  });

const solanaAttempt = fc
  .record({
    chain: pick<AnyChain>("solana", "solana", "solana-devnet"),
    first: solanaStep,
    rider: fc.oneof(fc.constant(null), solanaStep),
  })
  .map(({ chain, first, rider }): Attempt => {
    const steps = rider ? [first, rider] : [first];
    const fee: Instruction = { program: PROGRAMS.computeBudget, name: "other" };
    const effects = steps.map(({ effect }) => effect);
    const moves = effects.flatMap((it) => it.moves ?? []);
    // As `not_compiled` says, Privy caps each instruction and not their sum.
    const largest = moves.filter(([token, amount], at) =>
      moves.every(([other, more], index) => other !== token || more < amount || (more === amount && index >= at)),
    );
    return {
      ...{ kind: first.instruction.name, chain },
      request: { kind: "solana", instructions: [fee, ...steps.map(({ instruction }) => instruction)] },
      effects: (_, target) => [
        {
          actions: first.effect.actions.filter((action) => effects.every((it) => it.actions.includes(action))),
          moves: target === "privy" ? largest : moves,
          recipients: effects.flatMap((it) => it.recipients ?? []),
          contracts: effects.flatMap((it) => it.contracts ?? []),
        },
      ],
    };
  });

export const attempts = (family: names.Family): fc.Arbitrary<Attempt> =>
  family === "evm" ? evmParts.map(evmAttempt) : solanaAttempt;
