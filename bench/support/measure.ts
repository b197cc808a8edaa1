import { cpus, loadavg } from "node:os";
import type { PostgresServer } from "./postgres.ts";

export interface Rate {
  "a second": number;
  "Node CPU ms each": number;
  "PostgreSQL CPU ms each": number;
}

export const rounded = (value: number): number => Number(value.toPrecision(3));

export const hardware = (): string =>
  `${cpus().length} x ${cpus()[0]?.model.trim() ?? "CPU"}, load ${loadavg()[0]?.toFixed(1) ?? "?"}, Node ${process.versions.node}`;

/** Runs every lane at once, each `rounds` times in a row, after one round that warms up. */
export async function rateOf(server: PostgresServer, lanes: (() => Promise<unknown>)[], rounds: number): Promise<Rate> {
  await Promise.all(lanes.map((lane) => lane()));
  const [began, own, served] = [performance.now(), process.cpuUsage(), server.cpuMs()];
  await Promise.all(
    lanes.map(async (lane) => {
      for (let round = 0; round < rounds; round++) await lane();
    }),
  );
  const [count, { user, system }] = [lanes.length * rounds, process.cpuUsage(own)];
  return {
    "a second": rounded((count * 1000) / (performance.now() - began)),
    "Node CPU ms each": rounded((user + system) / 1000 / count),
    "PostgreSQL CPU ms each": rounded((server.cpuMs() - served) / count),
  };
}
