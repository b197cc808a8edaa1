import type { Finding } from "../../core/pack.ts";
import type { AnyEngine } from "../../engine.ts";
import { stpAmong } from "../../packs.ts";
import { namesWallet } from "../../packs/stp/config/settings.ts";
import type { Diagnosis } from "../../packs/stp/reports/diagnosis.ts";
import { examineAsSatoKit } from "./doctor-sato.ts";
import { EXIT, respond } from "./output.ts";
import { describeChecks, listed } from "./format.ts";
import { withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

const describeWallet = ({
  address,
  network,
  dialect,
  channel_state,
  checks,
  rules_out,
  healthy,
}: Diagnosis): string[] => [
  `The wallet ${address} is on ${network}, and speaks the ${dialect ?? "unknown"} dialect. Channel: ${channel_state}.`,
  ...describeChecks(checks),
  ...listed("What this means:", rules_out),
  healthy ? "Operations can go ahead." : "Operations on a channel are refused until the above is put right.",
];

async function examine(
  engine: AnyEngine,
): Promise<{ wallet: Diagnosis | null; packs: Record<string, Finding[]>; state: string }> {
  const { core } = engine;
  const packs: Record<string, Finding[]> = {};
  for (const pack of core.registry.packs)
    if (pack.diagnose) packs[pack.id] = await pack.diagnose(await core.contextOf(pack));
  const { network, max_usd_per_day, max_per_day } = core.policy().file;
  const caps = max_usd_per_day !== null || Object.keys(max_per_day).length > 0 ? "a daily cap" : "no daily cap";
  const state = `The policy is for ${network}, with ${caps}. The state is in ${core.store.dir ?? "a database"}.`;
  // Beside a pack that is configured, STP's embedded devnet is not what the user is asking about.
  const hasWallet =
    stpAmong(core.registry.packs) && (namesWallet(core.configuration) || Object.keys(packs).length === 0);
  return { wallet: hasWallet ? await engine.diagnose() : null, packs, state };
}

export function doctor(flags: Flags & { online?: boolean }): Promise<void> {
  return respond("doctor", { ...flags, command: "doctor" }, async () => {
    const [{ wallet, packs, state }, sato] = await withEngine(
      flags,
      async (engine) => [await examine(engine), await examineAsSatoKit(engine, flags.online ?? false)] as const,
    );
    const healthy =
      (wallet?.healthy ?? true) &&
      Object.values(packs)
        .flat()
        .every(({ status }) => status !== "failed");
    const text = [
      ...(Object.keys(packs).length > 0 ? [state] : []),
      ...(wallet ? describeWallet(wallet) : []),
      ...Object.entries(packs).flatMap(([id, findings]) => [`The ${id} pack:`, ...describeChecks(findings)]),
      ...sato.lines,
    ].join("\n");
    return {
      result: { ...sato.fields, ...wallet, packs, healthy },
      text: text || "No pack has anything to check.",
      exitCode: healthy ? EXIT.done : EXIT.failed,
    };
  });
}
