import { subscribe } from "node:diagnostics_channel";
import { rounded } from "./measure.ts";

export interface Cost {
  "ms each": number;
  "CPU ms each": number;
  "requests each": number;
}

let requests = 0;
// `fetch` does not go through `node:http`.
for (const channel of ["http.client.request.start", "undici:request:create"]) subscribe(channel, () => requests++);

/**
 * What each side costs this process for one payment, where a call makes `payments` of them. The sides take turns, so that
 * a busy moment slows them alike.
 */
export async function race<Name extends string>(
  rounds: number,
  payments: number,
  sides: Record<Name, () => Promise<void>>,
): Promise<Record<Name, Cost>> {
  const totals = Object.entries<() => Promise<void>>(sides).map(([name, pay]) => ({
    name,
    pay,
    ms: 0,
    cpu: 0,
    made: 0,
  }));
  for (let round = 0; round < rounds; round++) {
    for (const side of totals) {
      const [began, used, made] = [performance.now(), process.cpuUsage(), requests];
      await side.pay();
      const { user, system } = process.cpuUsage(used);
      side.ms += performance.now() - began;
      side.cpu += (user + system) / 1000;
      side.made += requests - made;
    }
  }
  const each = (total: number): number => rounded(total / rounds / payments);
  return Object.fromEntries(
    totals.map(({ name, ms, cpu, made }) => [
      name,
      { "ms each": each(ms), "CPU ms each": each(cpu), "requests each": each(made) },
    ]),
  ) as Record<Name, Cost>;
}
