import { createHash } from "node:crypto";
import { fromBase58, toBase58 } from "@exodus/bytes/base58.js";
import { LEGACY_MEMO_PROGRAM_ADDRESS_V3 } from "@solana-program/memo";
import { address, isOffCurveAddress } from "@solana/kit";
import { PROGRAMS, SOL } from "../../machines/solana/clusters.ts";
import { allows, limitsValue, tokensByCap, without, type Allowed, type Limits } from "./limits.ts";
import type { Source } from "./source.ts";
import { noteIf, type Derived, type Target } from "./target.ts";

export type SolanaRule =
  | { kind: "programs"; programs: string[] }
  | { kind: "sol"; to: Allowed; cap: bigint | undefined }
  /** A TransferChecked, whose `to` are token accounts. */
  | { kind: "token"; mints: Allowed; to: Allowed; cap: bigint | undefined };

export const TOKEN_PROGRAMS = [PROGRAMS.token, PROGRAMS.token2022];
/** They take nothing from the account but fees. */
export const FEE_PROGRAMS = [PROGRAMS.computeBudget, LEGACY_MEMO_PROGRAM_ADDRESS_V3];

/** The library's own derivation is asynchronous, and the compilers are not. */
function associatedAccount(owner: string, program: string, mint: string): string {
  const seeds = Buffer.concat([owner, program, mint].map((it) => fromBase58(it)));
  const suffix = Buffer.concat([fromBase58(PROGRAMS.associatedToken), Buffer.from("ProgramDerivedAddress")]);
  for (let bump = 255; ; bump--) {
    const derived = toBase58(createHash("sha256").update(seeds).update(Buffer.of(bump)).update(suffix).digest());
    if (isOffCurveAddress(address(derived))) return derived;
  }
}

function tokenPayments(limits: Limits): SolanaRule[] {
  const { recipients, known } = limits;
  return tokensByCap(limits).flatMap(({ tokens, cap }): SolanaRule[] => {
    const mints = without(tokens ?? known, [SOL]);
    if (!recipients) return mints.length > 0 ? [{ kind: "token", mints: tokens && mints, to: null, cap }] : [];
    // A transfer names the recipient's token account, which depends on the mint and on the mint's program.
    return mints.map((mint) => ({
      ...{ kind: "token", mints: [mint], cap },
      to: recipients.flatMap((owner) => TOKEN_PROGRAMS.map((program) => associatedAccount(owner, program, mint))),
    }));
  });
}

export function solanaRules(limits: Limits, { mayRun, allow }: Source, target: Target): Derived<SolanaRule> {
  const { recipients, tokens, caps, contracts } = limits;
  const sends = mayRun("solana.transfer", "payments.send");
  const pays = sends || mayRun("x402.prepare");
  const swaps =
    mayRun("solana.swap.prepare") &&
    allows(contracts, PROGRAMS.jupiter) &&
    ["jupiter", "sato"].some((venue) => allows(allow.venues, venue));
  if (!pays && !swaps) return { rules: [], stricter: [] };
  if (!limitsValue(limits)) {
    const basic = [...FEE_PROGRAMS, ...TOKEN_PROGRAMS, PROGRAMS.system, PROGRAMS.associatedToken];
    return { rules: [{ kind: "programs", programs: swaps ? [...basic, PROGRAMS.jupiter] : basic }], stricter: [] };
  }
  if (target.solana === "programs") {
    const reason = `Nothing is signed on Solana. ${target.name}'s limits look at transfers, and would pass an Approve or a SetAuthority beside one.`;
    return { rules: [], stricter: [{ field: "allow_chains", reason }] };
  }
  const cap = allows(tokens, SOL) ? caps.get(SOL) : 0n;
  return {
    rules: [
      ...(sends && cap !== 0n ? [{ kind: "sol" as const, to: recipients, cap }] : []),
      ...(pays ? tokenPayments(limits) : []),
    ],
    stricter: [
      ...noteIf(swaps, "allow_venues", "Swaps are refused, since a signer cannot see what Jupiter's program moves."),
      ...noteIf(
        recipients && !tokens,
        "allow_tokens",
        "Recipients are matched by their token accounts, so only the mints that the engine lists or the policy names can move.",
      ),
    ],
  };
}
