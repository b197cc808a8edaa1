import { MAYBE_LOCKED } from "../../../../machines/stp/rules/locked-coins.ts";
import type { ChannelWatch } from "../../../../machines/stp/workflows/watch.ts";
import { EngineError } from "../../../common/errors.ts";
import { adviceIn, messagesOf, namesWhoCanFree, adviceTextOf, type Advice } from "./advice.ts";
import { Agent, type AgentResult, type StoppedGoal } from "./agent.ts";
import type { Goal } from "./goals.ts";
import { READY } from "./invariants.ts";
import { L1_BLOCK_MS, STALE_MS, SimulatedWorld, Violation } from "./world.ts";
import { count, type Stats } from "./stats.ts";

const TWO_WEEKS_MS = 14 * 86_400_000;
/**
 * With no advice left to follow, the person waits three times: for passing faults to end, for the engine to call the
 * work stale, and for two weeks.
 */
const WAITS_MS = [12 * L1_BLOCK_MS, 2 * STALE_MS, TWO_WEEKS_MS];
/** The longest recovery takes about ten commands, so advice that is still going after this many is a loop. */
const COMMANDS_MAX = 60;
/** More than the channel's reserve and the fees of one unlock. */
const UNLOCKABLE_SATS = 30_000;
/** Enough for a few openings at a high fee rate. */
const WALK_SATS = 1_000_000;

const addSats = ({ devnet }: SimulatedWorld): Promise<unknown> =>
  devnet.fund({ layer: "btc_l1", amount: `${WALK_SATS}` });

const resultText = ({ report, refusals }: AgentResult): string =>
  report ? adviceTextOf(report) : messagesOf(refusals);

/** Each try has a new operation id, and may have a new txid. Without those, the same obstacle has the same text. */
const stripIds = (message: string): string => message.replace(/op_\w+|[0-9a-f]{64}/g, "");

const namesWayOut = (answer: string): boolean => namesWhoCanFree(answer) || answer.includes("in the wallet itself");

/**
 * A person who does only what the engine's messages say, until the wallet can pay again or the watcher says who can
 * free it.
 */
class AdviceWalk {
  private readonly trail: string[] = [];
  /** The commands given since a step last confirmed or time last passed, with all that came of each. */
  private readonly tried = new Map<string, string>();
  private payments = 0;

  constructor(
    private readonly agent: Agent,
    private readonly goal: Goal,
  ) {}

  /** Resolves to `free`, or to the rule of the alarm. */
  async from(message: string): Promise<string> {
    this.trail.push(`${this.goal.action}: ${message}`);
    await this.follow(message);
    for (const ms of WAITS_MS) {
      if ((await this.tryToGetFree()) === "free") return "free";
      this.trail.push(`wait ${ms / 1000} s`);
      await this.agent.world.clock.pass(ms);
      this.tried.clear();
    }
    const lastPoll = await this.tryToGetFree();
    return lastPoll === "free" ? lastPoll : this.checkAlarm(lastPoll);
  }

  private async tryToGetFree(): Promise<"free" | ChannelWatch | null> {
    const seenBefore = new Set<string>();
    for (;;) {
      const obstacle = (await this.useChannel()) ?? (await this.pay());
      if (obstacle === null) return "free";
      const again = seenBefore.has(stripIds(obstacle));
      seenBefore.add(stripIds(obstacle));
      if ((await this.follow(obstacle)) && !again) continue;
      const lastPoll = await this.poll();
      if (!(await this.follow(messagesOf(lastPoll?.problems ?? [])))) return lastPoll;
    }
  }

  private async checkAlarm(lastPoll: ChannelWatch | null): Promise<string> {
    const stuck = lastPoll?.alarm && lastPoll.problems.find(({ message }) => namesWhoCanFree(message));
    if (!stuck) throw this.violation("the wallet is not free, and no alarm says who can free it");
    const circle = adviceIn(messagesOf(lastPoll.problems)).find(
      ({ kind, text }) => kind === "action" && !namesWayOut(this.tried.get(text) ?? ""),
    );
    if (circle) throw this.violation(`the alarm's advice leads in a circle, through ${circle.text}`);
    // The stuck transaction may hold a small wallet's every coin.
    if (this.agent.world.config.initialCoins) await addSats(this.agent.world);
    if ((await this.pay()) !== null) throw this.violation("a plain L1 payment does not work");
    return stuck.rule;
  }

  /** Gives the first untried command of `message`, then that of its answer, and so on. Resolves to whether it gave any. */
  private async follow(message: string): Promise<boolean> {
    const advice = adviceIn(message).find(({ text }) => !this.tried.has(text));
    if (!advice) return false;
    if (this.trail.length > COMMANDS_MAX) throw this.violation("the advice never ends");
    const since = this.trail.length;
    const answer = await this.runAdvice(advice);
    this.tried.set(advice.text, answer);
    await this.follow(answer);
    if (this.tried.has(advice.text)) this.tried.set(advice.text, this.trail.slice(since).join(" "));
    return true;
  }

  private async runAdvice(advice: Advice): Promise<string> {
    if (advice.kind === "action") return (await this.submit(this.goalFor(advice.action))) ?? "";
    if (advice.kind === "watch") return messagesOf((await this.poll())?.problems ?? []);
    const message = advice.kind === "resolve" ? await this.decide(advice) : await this.resume();
    this.trail.push(`${advice.text}: ${message}`);
    return message;
  }

  private async resume(): Promise<string> {
    return (await this.agent.world.engine.resume()).operations.map(adviceTextOf).join(" ");
  }

  /**
   * A printed decision may be refused because the evidence has changed since. That is a violation only if the engine
   * prints it again and refuses it again.
   */
  private async decide(advice: Advice & { kind: "resolve" }, printedAgain = false): Promise<string> {
    const { engine } = this.agent.world;
    const { text, operationId, decision } = advice;
    if (!decision) throw this.violation(`"${text}" was printed without a decision`);
    try {
      return adviceTextOf(await engine.resolve(operationId, decision));
    } catch (error) {
      if (!(error instanceof EngineError)) throw error;
      if (printedAgain) throw this.violation(`"${text}" was printed, and refused: ${error.message}`);
      const message = adviceTextOf(await engine.follow(operationId));
      return message.includes(text) ? this.decide(advice, true) : message;
    }
  }

  private async poll(): Promise<ChannelWatch | null> {
    const { engine } = this.agent.world;
    await engine.watch({ once: true });
    // The first poll may start a claim or wake an operation, so the result that counts is the second's.
    await engine.resume();
    const lastPoll = await engine.watch({ once: true });
    await engine.resume();
    this.trail.push(
      `stp watch: ${lastPoll?.state}${lastPoll?.alarm ? ", alarm" : ""}. ${messagesOf(lastPoll?.problems ?? [])}`,
    );
    return lastPoll;
  }

  /** Advice names no amount, so the person gives the one that they wanted. */
  private goalFor(action: string): Goal {
    const { asset = "sats", amount = "1000" } = this.goal.input;
    if (action === "stp.open") return { action, input: { amount_sats: "200000" } };
    if (action === "stp.expand") return { action, input: { asset } };
    if (action === "stp.exit" || action === "stp.splicing_out")
      return { action, input: { asset, amount, to_l1_address: this.agent.world.devnet.address } };
    return { action, input: /enter|lock|splicing_in/.test(action) ? { asset, amount } : {} };
  }

  private async useChannel(): Promise<string | null> {
    const channel = await this.agent.world.devnet.channel();
    const funded = channel?.status === READY && Number(channel.local) > UNLOCKABLE_SATS;
    const input = { asset: "sats", amount: "1000" };
    return this.submit(
      funded ? { action: "stp.unlock", input } : { action: "stp.enter", input: { ...input, unlock: true } },
    );
  }

  private async pay(): Promise<string | null> {
    // A transcend node has no call for a payment, whatever state it is in.
    if (this.agent.world.config.dialect === "transcend") return null;
    const to = this.agent.world.devnet.newAddress(`payment ${++this.payments} of a walk`);
    const payment = { to, asset: "sats", amount: "1000" };
    return this.submit({ action: "wallet.send_assets", input: { ...payment, layer: "btc_l1" }, payment });
  }

  /** `null` once it has confirmed, and otherwise what the engine says. */
  private async submit(goal: Goal): Promise<string | null> {
    const answer = await this.agent.submit(goal);
    const { outcome = "refused", steps = [] } = answer.report ?? {};
    const message = outcome === "confirmed" ? null : resultText(answer);
    this.trail.push(`${goal.action} ${outcome}: ${message ?? ""}`);
    if (steps.some(({ state }) => state === "confirmed")) this.tried.clear();
    // The watcher cannot see locks that the wallet does not list, so here the report's advice is all there is.
    if (message?.includes(MAYBE_LOCKED)) await addSats(this.agent.world);
    const rate = /Use a fee_rate of (\d+) at most/.exec(message ?? "")?.[1];
    if (!rate || "fee_rate" in goal.input) return message;
    return this.submit({ ...goal, input: { ...goal.input, fee_rate: Number(rate) } });
  }

  private violation(what: string): Violation {
    return new Violation([`${what}, on this walk:`, ...this.trail].join("\n  "));
  }
}

/** No advice can free a wallet that has spent all it had. */
async function topUp(world: SimulatedWorld): Promise<void> {
  const { devnet, config } = world;
  if (config.initialCoins && Number((await devnet.ledger()).l1[devnet.address] ?? 0) < WALK_SATS) await addSats(world);
}

/**
 * Walks from a stopped state, once for each decision that it offers. Each walk has its own copy of the devnet and the
 * store, so the run goes on as if there had been none. `stats` takes the walks' own operations.
 */
function walkFrom({ world, stats: { walks } }: Agent, stop: StoppedGoal, stats: Stats): Promise<void> {
  return world.clock.pausedFor(async () => {
    const message = resultText(stop);
    const decisions = adviceIn(message).filter(({ kind }) => kind === "resolve");
    const snapshot = await world.snapshot();
    for (const chosen of decisions.length > 0 ? decisions : [null]) {
      const chosenOnly = decisions.reduce((text, it) => (it === chosen ? text : text.replace(it.text, "…")), message);
      const agent = new Agent(await SimulatedWorld.from(snapshot), stats, { name: "walk" });
      try {
        await topUp(agent.world);
        count(walks, await new AdviceWalk(agent, stop.goal).from(chosenOnly));
      } finally {
        await agent.world.close();
      }
    }
  });
}

/**
 * Walks from each operation that stops. Goals are drawn at random and most refusals repeat, so a refused one is walked
 * from only if one of its rules has not yet refused anything in the run with the channel in the same condition.
 */
export function adviceWalker(stats: Stats): (agent: Agent, stop: StoppedGoal) => Promise<void> {
  const seenBefore = new Set<string>();
  return async (agent, stop) => {
    if (!stop.report) {
      const channel = await agent.world.devnet.channel();
      const condition = channel && [
        channel.status,
        channel.busy,
        channel.pointSpent,
        channel.peerHeight - channel.height,
      ];
      const known = seenBefore.size;
      for (const { rule } of stop.refusals) seenBefore.add(JSON.stringify([rule, condition]));
      if (seenBefore.size === known) return;
    }
    await walkFrom(agent, stop, stats);
  };
}
