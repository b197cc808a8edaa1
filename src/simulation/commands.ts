import fc from "fast-check";
import type { Fault } from "../devnet/index.ts";
import type { Report } from "../engine.ts";
import type { Agent } from "./agent.ts";
import { healingFault, lastingFault, wishes, type Wish } from "./arbitraries.ts";
import { appliedAtMostOnce, breachPunished } from "./invariants.ts";
import { CSV_DELAY, hold, L1_BLOCK_MS, SETTLE_MS } from "./stage.ts";
import type { Garbling, Lie } from "./trouble.ts";

/** What a run remembers of itself. */
export interface Model {
  payees: number;
  /** A request has arrived after it was given up, and the run ends with that. */
  over: boolean;
}

export type Command = fc.AsyncCommand<Model, Agent>;

const command = (label: string, run: Command["run"]): Command => ({
  check: ({ over }) => !over,
  run,
  toString: () => label,
});

/** A fault may not fit the moment, such as a rollback with no earlier state. */
const inject = ({ stage }: Agent, fault: Fault): Promise<boolean> =>
  stage.devnet.fault(fault).then(
    () => true,
    () => false,
  );

function goalOf({ goal }: Wish, model: Model, { stage: { devnet } }: Agent): ReturnType<Wish["goal"]> {
  return goal(devnet.newAddress(`payee ${++model.payees}`), devnet.address, devnet.channelAddress);
}

/** Someone else makes the wallet unlock or lock, with no care for the engine. */
async function secondUser({ stage }: Agent, op: "unlock" | "lock", amount: number): Promise<void> {
  const { devnet, setting, meant } = stage;
  const [channel, amt] = [devnet.channelAddress, `${amount}`];
  meant.push({ op: `stp.${op}`, amount: amt });
  const call =
    setting.dialect === "transcend"
      ? devnet.request("wallet", `/channel/${op}`, { channel, assetName: "::", amt })
      : devnet.request("wallet", "/", {
          op: `stp.${op}`,
          chain: devnet.chain,
          channel_id: channel,
          asset: "::",
          amount: amt,
          fee_utxos: [],
        });
  await call.catch(() => undefined);
}

interface Mishaps {
  before: Fault | null;
  outage: { kind: "crash" | "failed_write"; writes: number } | null;
  /** While the engine is down. */
  meanwhile: { fault: Fault | null; ms: number; skewMs: number; unlocks: number | null };
  garbling: { how: Garbling; replies: number } | null;
  lie: { how: Lie; answers: number } | null;
}

const sometimes = <T>(arbitrary: fc.Arbitrary<T>, oneIn: number): fc.Arbitrary<T | null> =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(null) }, { weight: 1, arbitrary });
const upTo = (max: number): fc.Arbitrary<number> => fc.noBias(fc.nat(max));

function mishaps(hostile: boolean): fc.Arbitrary<Mishaps> {
  const fault = hostile
    ? fc.oneof({ weight: 9, arbitrary: healingFault }, { weight: 1, arbitrary: lastingFault })
    : healingFault;
  const ifHostile = <T>(arbitrary: fc.Arbitrary<T>, oneIn: number): fc.Arbitrary<T | null> =>
    hostile ? sometimes(arbitrary, oneIn) : fc.constant(null);
  return fc.record({
    before: sometimes(fault, 3),
    outage: sometimes(fc.record({ kind: fc.constantFrom("crash", "crash", "failed_write"), writes: upTo(10) }), 4),
    meanwhile: fc.record({
      fault: sometimes(fault, 2),
      ms: upTo(3 * L1_BLOCK_MS),
      skewMs: sometimes(fc.noBias(fc.integer({ min: -600_000, max: 3_000_000 })), 6).map((ms) => ms ?? 0),
      unlocks: ifHostile(fc.integer({ min: 100, max: 500 }), 5),
    }),
    garbling: sometimes(fc.record({ how: fc.constantFrom("cut", "null", "hollow"), replies: upTo(80) }), 8),
    lie: ifHostile(fc.record({ how: fc.constantFrom("hides", "flatters"), answers: upTo(20) }), 10),
  });
}

const pursue = (wish: Wish, { before, outage, meanwhile, garbling, lie }: Mishaps): Command =>
  command(
    `${wish.label} ${JSON.stringify({ before, outage, meanwhile: outage && meanwhile, garbling, lie }, (_key, value: unknown) => value ?? undefined)}`,
    async (model, agent) => {
      const { stage } = agent;
      if (before) await inject(agent, before);
      Object.assign(stage.trouble, structuredClone({ outage, garbling, lie }));
      const report = await agent.pursue(goalOf(wish, model, agent), async () => {
        if (meanwhile.fault) await inject(agent, meanwhile.fault);
        if (meanwhile.unlocks) await secondUser(agent, "unlock", meanwhile.unlocks);
        await stage.devnet.advance(meanwhile.ms);
        stage.skewMs += meanwhile.skewMs;
      });
      stage.trouble.end();
      // An agent that is refused waits a little, and one whose channel is lost asks to recover it.
      if (!report) await stage.devnet.advance(10 * L1_BLOCK_MS);
      if (report?.outcome === "needs_operator") await agent.pursue({ action: "stp.recover", input: {} });
    },
  );

/** The Core Node broadcasts the commitment that it revoked last, with only the watcher to stop it. */
const breach = (fault: Fault | null): Command =>
  command(`the Core Node cheats ${JSON.stringify(fault ?? {})}`, async (_model, agent) => {
    const { devnet } = agent.stage;
    await devnet.heal();
    await devnet.advance(3 * L1_BLOCK_MS);
    const before = await devnet.ledger();
    const { channel } = before;
    if (!channel?.defended || !(await inject(agent, { kind: "peer_broadcasts", height: channel.height - 1 }))) return;
    agent.tally.breaches++;
    if (fault) await inject(agent, fault);
    const reports: Report[] = [];
    for (let blocks = 0; blocks <= CSV_DELAY; blocks += 3) {
      await agent.stage.engine.watch({ once: true });
      reports.push(...(await agent.stage.engine.resume()).operations);
      await devnet.advance(3 * L1_BLOCK_MS);
    }
    hold(breachPunished(await devnet.ledger(), before));
    for (const report of new Map(reports.map((it) => [it.operationId, it])).values()) await agent.account(report);
    await agent.pursue({ action: "stp.recover", input: {} });
  });

/** A request arrives long after the engine gave it up, which is beyond its assumption. It must then be noticed. */
const lateRequest = (amount: number): Command =>
  command(`an unlock of ${amount} arrives very late`, async (model, agent) => {
    const { devnet, meant } = agent.stage;
    await devnet.heal();
    await devnet.advance(SETTLE_MS);
    await inject(agent, { kind: "request_delayed", ms: 20 * SETTLE_MS, op: "stp.unlock" });
    await agent.pursue({ action: "stp.unlock", input: { asset: "sats", amount: `${amount}` } });
    await devnet.heal();
    await devnet.advance(25 * SETTLE_MS);
    const duplicate = appliedAtMostOnce(await devnet.ledger(), meant);
    if (!duplicate) return;
    const { policy } = await agent.stage.engine.prepare("stp.unlock", { asset: "sats", amount: "1" });
    hold(policy.refusals.some(({ rule }) => rule === "LATE_ARRIVAL") ? null : `${duplicate}, and that went unnoticed`);
    meant.push({ op: "stp.unlock", amount: `${amount}` });
    agent.tally.lateArrivals++;
    model.over = true;
  });

const gift = (layer: "btc_l1" | "satoshinet", amount: number): Command =>
  command(`a stranger pays ${amount} sats on ${layer}`, async (_model, { stage }) => {
    await stage.devnet.fund({ layer, amount: `${amount}` });
  });

/** With `hostile`, also lies, rollbacks, a second user, a cheating Core Node and requests that come too late. */
export function commands(hostile: boolean): fc.Arbitrary<Command> {
  const choices: [number, fc.Arbitrary<Command>][] = [
    [100, fc.tuple(wishes, mishaps(hostile)).map((it) => pursue(...it))],
    [
      3,
      fc
        .tuple(fc.constantFrom("btc_l1", "satoshinet"), fc.integer({ min: 20_000, max: 60_000 }))
        .map((it) => gift(...it)),
    ],
    [
      hostile ? 3 : 0,
      fc
        .tuple(fc.constantFrom("unlock", "lock"), fc.integer({ min: 100, max: 500 }))
        .map(([op, amount]) =>
          command(`a second user does ${op} ${amount}`, (_model, agent) => secondUser(agent, op, amount)),
        ),
    ],
    [
      hostile ? 2 : 0,
      sometimes(
        fc.constantFrom<Fault>(
          { kind: "partial_broadcast" },
          { kind: "request_lost" },
          { kind: "reply_lost" },
          { kind: "eviction" },
        ),
        2,
      ).map(breach),
    ],
    [hostile ? 1 : 0, fc.integer({ min: 501, max: 599 }).map(lateRequest)],
  ];
  return fc.oneof(...choices.filter(([weight]) => weight > 0).map(([weight, arbitrary]) => ({ weight, arbitrary })));
}
