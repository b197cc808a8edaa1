import type { Layer } from "../../model/evidence.ts";
import type { AnyStep, Step, StepKind, RequestKind } from "../../model/step.ts";
import { punish, sweep } from "./claims.ts";
import { close } from "./close.ts";
import { deployRunes } from "./deploy-runes.ts";
import { expand } from "./expand.ts";
import { forceClose } from "./force-close.ts";
import { lockWithExpand } from "./lock-with-expand.ts";
import { lock } from "./lock.ts";
import { open } from "./open.ts";
import { cleanChannel, restore } from "./channel-record.ts";
import { rebuild, reopen } from "./reopen.ts";
import { sendAssets } from "./send-assets.ts";
import type { StepRules, PlanRules } from "./types.ts";
import { splicingIn } from "./splicing-in.ts";
import { splicingOut } from "./splicing-out.ts";
import { unlock } from "./unlock.ts";

export const STEP_RULES: Record<RequestKind, StepRules> = {
  open,
  reopen,
  rebuild,
  restore,
  clean_channel: cleanChannel,
  expand,
  expand_all: expand,
  splicing_in: splicingIn,
  splicing_out: splicingOut,
  unlock,
  lock,
  lock_with_expand: lockWithExpand,
  close,
  force_close: forceClose,
  send_assets: sendAssets,
  deploy_runes: deployRunes,
};

export const PLAN_RULES: Record<StepKind, PlanRules> = { ...STEP_RULES, punish, sweep };

export const isRequest = (step: AnyStep): step is Step => step.kind in STEP_RULES;
export const layerOf = (step: Step): Layer => step.layer ?? STEP_RULES[step.kind].layer;

/** Whether the Core Node signs a new state of the channel for it. */
export const isNegotiated = ({ kind }: AnyStep): boolean => ["channel", "no_channel"].includes(PLAN_RULES[kind].needs);

/**
 * Whether a step reads SatoshiNet. A force close and the claims must not, since SatoshiNet may be down together with
 * the Core Node.
 */
export const usesL2 = (step: AnyStep): boolean =>
  isNegotiated(step) || step.layer === "satoshinet" || step.kind === "restore";

const FREE_OF_L1_FEES: StepKind[] = ["lock", "unlock", "restore", "clean_channel", "rebuild", "punish"];
export const paysMiners = ({ kind, layer }: Pick<AnyStep, "kind" | "layer">): boolean =>
  !FREE_OF_L1_FEES.includes(kind) && layer !== "satoshinet";

export const needsAddressScan = ({ kind, subjects }: AnyStep): boolean =>
  !!subjects || kind === "restore" || kind === "open";

export const actionOf = ({ kind }: Pick<AnyStep, "kind">): string =>
  kind === "send_assets" ? "wallet.send_assets" : kind === "force_close" ? "stp.close" : `stp.${kind}`;

/** Whether the wallet begins the step by burning whatever lies at the channel's address on SatoshiNet. */
export const drains = ({ kind }: AnyStep): boolean => kind === "open" || kind === "reopen";
