import { execFileSync } from "node:child_process";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import type { Services } from "../../src/packs/stp/config/services.ts";
import type { EngineOptions } from "../../src/index.ts";

/** What a devnet answered to each kind of call, in order, as JSON text. */
export const tapeSchema = z.object({ startedAt: z.number(), replies: z.record(z.string(), z.array(z.string())) });
export type Tape = z.infer<typeof tapeSchema>;

export const kindOf = (service: string, path: string, body: unknown): string =>
  `${service} ${path} ${(body as { op?: string } | undefined)?.op ?? ""}`;

/** Made by another process, so that this one has checked none of the tape's signatures. */
function record(seed: number, wallets: number, unlocks: number, heights: number[]): Tape[] {
  const script = fileURLToPath(new URL("record.mjs", import.meta.url));
  const args = [script, ...[seed, wallets, unlocks, ...heights].map(String)];
  const text = execFileSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 29 });
  return z.array(tapeSchema).parse(JSON.parse(text));
}

/** A tape for each commit height of one wallet. */
export const recordTapes = (seed: number, unlocks: number, heights = [0]): Tape[] => record(seed, 1, unlocks, heights);

/** A tape for each of some different wallets. */
export const recordWallets = (wallets: number, unlocks: number): Tape[] => record(1, wallets, unlocks, [0]);

/** Services that answer at once from a tape, and then repeat its last answers. Waiting takes no time. */
export function playing(
  { startedAt, replies }: Tape,
  onReply?: (kind: string, text: string) => void,
  onWait?: () => void,
): EngineOptions {
  const heard = new Map<string, number>();
  let now = startedAt;
  const endpoint =
    (service: string): Services["wallet"] =>
    (path, body) => {
      const kind = kindOf(service, path, body);
      const index = heard.get(kind) ?? 0;
      const text = replies[kind]?.[index] ?? replies[kind]?.at(-1);
      if (text === undefined) return Promise.reject(new Error(`The tape has no reply to ${kind}.`));
      heard.set(kind, index + 1);
      onReply?.(kind, text);
      return Promise.resolve(JSON.parse(text));
    };
  async function sleepUntil(at: number, signal: AbortSignal): Promise<void> {
    onWait?.();
    await setImmediate(undefined, { signal });
    now = Math.max(now, at);
  }
  return {
    env: {},
    policy: { schema: "stp.policy/v1" },
    services: { wallet: endpoint("wallet"), l1: endpoint("l1"), l2: endpoint("l2"), coreNode: endpoint("core") },
    clock: { now: () => now, sleepUntil, idleUntil: sleepUntil },
  };
}
