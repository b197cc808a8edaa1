import type { BatchObservableCallback } from "@opentelemetry/api";
import { z } from "zod";
import { statement, type Connection } from "../../store/postgres/connection.ts";
import { loadOpenTelemetry } from "../../common/optional-peer.ts";

export interface Metrics {
  countOutcome(attributes: { outcome: string; action: string; network: string }): void;
  stop(): void;
}

// A channel that nobody has polled lately is not known to be safe.
const GAUGES = statement(
  "gauges",
  `select coalesce((select date_part('epoch', stp.now() - min(created_at)) from stp.live where name = 'operations'), 0) as age,
     (select count(*) from stp.enrolled where not safe or look_at < (select stp.now()) - interval '5 minutes')::int as unsafe`,
  z.object({ age: z.number(), unsafe: z.int() }),
);

/** Reports to the meter provider that the host has registered. Without one, the gauges are never read. */
export async function startMetrics(connection: Connection): Promise<Metrics> {
  const { metrics } = await loadOpenTelemetry();
  const meter = metrics.getMeter("stp-engine");
  const outcomes = meter.createCounter("stp.operations", {
    description: "Operations that this worker took to an outcome",
    unit: "{operation}",
  });
  const age = meter.createObservableGauge("stp.operations.oldest_pending_age", {
    description: "The age of the database's oldest unfinished operation",
    unit: "s",
  });
  const unsafe = meter.createObservableGauge("stp.channels.not_safe", {
    description: "Enrolled wallets whose channel is not known to be safe",
    unit: "{channel}",
  });
  const observe: BatchObservableCallback = async (result) => {
    const row = await connection.one(GAUGES);
    result.observe(age, row.age);
    result.observe(unsafe, row.unsafe);
  };
  meter.addBatchObservableCallback(observe, [age, unsafe]);
  return {
    countOutcome: (attributes) => outcomes.add(1, attributes),
    stop: () => meter.removeBatchObservableCallback(observe, [age, unsafe]),
  };
}
