import { describe, expect, it } from "vitest";
import { machines } from "../../machines/stp/index.ts";
import type { Instruction } from "../../machines/stp/model/attempt.ts";
import type { OperationContext } from "../../machines/stp/operations/context.ts";
import { awaitedBy } from "../../src/runtime/tree.ts";
import { claimOf } from "./inputs.ts";
import { EARLIER, machineOf, orderOf, OURS, RECIPIENT, REQUESTS, txid, WALLET, type RequestName } from "./moves.ts";
import { HOURS, PAID, PASS, perform, PROVEN_LOST, reply, say, see, STUCK_SWEEP, unmined } from "./script.ts";
import { ACCEPTED, type Line, type Script } from "./script.ts";
import { begin, stateOf, type Walk } from "./walk.ts";
import { INPUT, LIMITS, type World } from "./world.ts";

const after = (name: RequestName, script: Script) =>
  perform(begin(machines[machineOf(REQUESTS[name])]!, orderOf(name)), script).at(-1)!;
const contextOf = ({ tree }: Walk) => tree.root.context as OperationContext;

describe("a payment that the store does not know", () => {
  it("ends the step with nothing sent once a person names it", () => {
    const end = after("unlock", [PAID, say("applied, earlier")]);
    expect([stateOf(end), contextOf(end)]).toMatchObject(["confirmed", { adopted: EARLIER, attempts: 0 }]);
  });

  it("is passed over once a person calls it another payment, but one that shows later is not", () => {
    const edit = (world: World) =>
      world.duplicates.push({ layer: "satoshinet", txid: txid("later"), confirmations: 1 });
    const next = (line: Line) => stateOf(after("unlock", [PAID, say("not_applied"), line]));
    expect([next(PAID), next({ ...PAID, edit })]).toEqual(["sending", "possibleDuplicate"]);
  });

  it("is not offered to a person until it is as deep as the policy asks", () => {
    const edit = ({ limits }: World) => (limits.confirmations = 2);
    expect(stateOf(after("send_assets", [{ ...PAID, edit }]))).toBe("gating");
  });

  it("may be the first request arriving late, when it stops a retry", () => {
    expect(stateOf(after("unlock", [...PROVEN_LOST, PAID]))).toBe("reconciling");
  });
});

describe("a person's word that a request with no trace did nothing", () => {
  it.each([
    ["unlock", "accepted", false, "may be signed"],
    ["unlock", "accepted, with no ids", false, "failed"],
    ["send_assets", "unknown", true, "may be signed"],
    ["send_assets", "unknown", false, "failed"],
    ["send_assets on SatoshiNet", "unknown", true, "failed"],
  ] as const)("for %s, %s, with the wallet's locks withheld: %s, gives: %s", (name, answer, withheld, outcome) => {
    const sent = after(name, [{ withheld }, reply(answer)]);
    const end = perform({ ...sent, now: sent.now + 60_000 }, [say("not_applied"), see("nothing", { withheld })]).at(
      -1,
    )!;
    expect(contextOf(end).resolution?.objection?.observed ?? stateOf(end)).toBe(outcome);
  });
});

describe("the fees of a payment", () => {
  const priced =
    (sats?: string) =>
    ({ activity }: World) =>
      Object.assign(
        activity.txs.find((tx) => tx.txid === OURS)!,
        {
          inputs: [{ outpoint: INPUT, script: WALLET.script, ...(sats && { sats }) }],
          outputs: [
            { script: RECIPIENT.script, sats: "8000", assets: {} },
            { script: WALLET.script, sats: "1500", assets: {} },
          ],
        },
      );
  const feesAfter = (...inputs: (string | undefined)[]) => {
    const reads = inputs.map((sats) => see("in the mempool", { edit: priced(sats) }));
    return contextOf(after("send_assets", [...ACCEPTED, ...reads, see("booked", { edit: priced() })])).attempt?.status
      ?.fees;
  };

  it("are what left the wallet apart from the amount, and outlast a read that cannot price the inputs", () => {
    expect(feesAfter("10000")).toEqual({ sats: "500", complete: true, fromWallet: "8500" });
  });

  it("are not called complete while an input's value is unknown", () => {
    expect(feesAfter(undefined)?.complete).toBe(false);
  });
});

describe("a sweep", () => {
  /** The rate of each broadcast that the wallet was asked for. */
  const ratesOn = (script: Script, fixedRate = false) => {
    const stepInput = claimOf("sweep");
    const points = perform(begin(machines.sweep!, { ...stepInput, step: { ...stepInput.step, fixedRate } }), script);
    const calls = points.flatMap(({ tree }) => awaitedBy(tree).effects.map(({ input }) => input as Instruction));
    return calls.filter(({ kind }) => kind === "broadcast_sweep").map(({ feeRate }) => feeRate);
  };

  it("follows the estimate up to the policy's limit, and is then left alone", () => {
    expect(ratesOn([...STUCK_SWEEP, unmined(500, { delayMs: HOURS, times: 9 })])).toEqual([2, LIMITS.feeRateMax]);
  });

  it("keeps to its caller's rate", () => {
    const script: Script = [{ claim: "ripe", estimate: 20, times: 2 }, { delayMs: HOURS }, unmined(20, { times: 3 })];
    expect([ratesOn(script), ratesOn(script, true)]).toEqual([[20], [2]]);
  });

  it("is priced again an hour after a replacement that the wallet failed to send", () => {
    const failed: Script = [...STUCK_SWEEP, unmined(20), PASS, { answer: "no answer" }];
    expect(ratesOn([...failed, unmined(20, { times: 3 })])).toEqual([2, 20]);
    expect(ratesOn([...failed, unmined(20, { delayMs: HOURS, times: 9 })])).toEqual([2, 20, 20]);
  });

  it("is priced again from the rate at which it went out, and not from a higher one that failed", () => {
    const failed: Script = [{ claim: "ripe", estimate: 500, times: 2 }, { answer: "no answer" }];
    expect(ratesOn([...failed, ...STUCK_SWEEP, unmined(20, { times: 3 })])).toEqual([LIMITS.feeRateMax, 2, 20]);
  });
});
