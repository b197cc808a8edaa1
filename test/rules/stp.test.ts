import { describe, expect, it } from "vitest";
import type { AttemptStatus, Decision } from "../../machines/stp/model/attempt.ts";
import { CS_FORCE_CLOSE_BROADCASTED } from "../../machines/stp/model/codes.ts";
import { valueOf, type Evidence, type OnChainCommitment, type Tx } from "../../machines/stp/model/evidence.ts";
import type { StoredRows } from "../../machines/stp/model/observation.ts";
import type { Step } from "../../machines/stp/model/step.ts";
import { assessAttempt, queryFor } from "../../machines/stp/rules/attempt-status.ts";
import { candidatesIn, chooseMainTx, isNew } from "../../machines/stp/rules/attribution.ts";
import { baselineOf } from "../../machines/stp/rules/baseline.ts";
import { isBlocking } from "../../machines/stp/rules/check.ts";
import { advanceCheckpoint } from "../../machines/stp/rules/checkpoint.ts";
import { countCoins } from "../../machines/stp/rules/coin-selection.ts";
import { feesOf } from "../../machines/stp/rules/core-fees.ts";
import { deadEnds } from "../../machines/stp/rules/dead-ends.ts";
import { positionOf } from "../../machines/stp/rules/economics.ts";
import { feesPaid, paidFor } from "../../machines/stp/rules/fees-paid.ts";
import { runChecks } from "../../machines/stp/rules/gate.ts";
import { checkAgainstLedger } from "../../machines/stp/rules/generations.ts";
import { interpret } from "../../machines/stp/rules/interpret.ts";
import { unsignable } from "../../machines/stp/rules/plans/commitment-costs.ts";
import { planExit } from "../../machines/stp/rules/plans/exit.ts";
import { lostChannelPicks, reopenPick, type UnmanagedUtxo } from "../../machines/stp/rules/provenance.ts";
import { isQuiet, objection } from "../../machines/stp/rules/reconcile.ts";
import { kindOf, openRevocations } from "../../machines/stp/rules/revocation.ts";
import { cleanChannel } from "../../machines/stp/rules/steps/channel-record.ts";
import { close } from "../../machines/stp/rules/steps/close.ts";
import { onL1 } from "../../machines/stp/rules/steps/funds.ts";
import { fundingOf } from "../../machines/stp/rules/steps/open.ts";
import { anchorOf } from "../../machines/stp/rules/steps/types.ts";
import { endsGeneration } from "../../machines/stp/rules/stored-rows.ts";
import { NO_ROWS } from "../../src/packs/stp/evidence/stored-rows.ts";
import { sent } from "../machines/inputs.ts";
import { CHANNEL, HEIGHT, OURS, RECIPIENT, REQUESTS, REVOKED, RUNE, START, STRAY } from "../machines/moves.ts";
import { LOCAL, REMOTE, TERMS, txid, WALLET, type RequestName } from "../machines/moves.ts";
import {
  assetOf,
  evidenceOf,
  healthyWorld,
  INPUT,
  ledgerEntry,
  LIMITS,
  makeDormant,
  POINT,
} from "../machines/world.ts";
import type { World } from "../machines/world.ts";

type Edit = (world: World) => unknown;
const UNCHANGED: Edit = () => undefined;
/** Long after any request could still arrive. */
const LATER = START + 600_000;

function worldFor(step: Step, edit: Edit = UNCHANGED, at = START) {
  const world = healthyWorld(step, at);
  edit(world);
  return world;
}

/** A request whose answer was lost, and what one later read makes of it. */
function lost(name: RequestName, edit: Edit = UNCHANGED, read: Partial<Evidence> = {}) {
  const { stepInput, attempt } = sent(name, "unknown");
  const evidence = evidenceOf(worldFor(stepInput.step, edit, LATER), queryFor(stepInput, attempt));
  return { ...attempt, status: assessAttempt(stepInput, attempt, { ...evidence, ...read }) };
}

const output = (script: string, sats: number, assets = {}) => ({ script, sats: String(sats), assets });
const input = (outpoint: string, script: string, sats: number) => ({ outpoint, script, sats: String(sats) });
/** The payment of `REQUESTS.send_assets`, with a fee of 500 sats. */
const payment = (own: Partial<Tx> = {}): Tx => ({
  ...{ layer: "btc_l1", txid: OURS, confirmations: 1, height: 101, assetsKnown: true, claimedBy: null },
  inputs: [input(INPUT, WALLET.script, 10_000)],
  outputs: [output(RECIPIENT.script, 8000), output(WALLET.script, 1500)],
  ...own,
});
const matching = (name: RequestName, own: Partial<Step> = {}) => ({
  step: { ...REQUESTS[name], ...own },
  baseline: sent(name, "unknown").attempt.baseline,
  channelScript: CHANNEL.script,
});

it.each([
  ["splicing_in", CHANNEL],
  ["splicing_out", RECIPIENT],
] as const)(
  "does not take a commitment or a close for a %s of tokens, though it pays the same script first",
  (name, to) => {
    const isCandidate = (...inputs: Tx["inputs"]) => {
      const tx = payment({ inputs, outputs: [output(to.script, 330)], assetsKnown: false });
      return candidatesIn({ txs: [tx], ledger: [] }, matching(name, { asset: RUNE, to }), null).length > 0;
    };
    const [point, stub] = [input(POINT, CHANNEL.script, 30_000), input(STRAY, CHANNEL.script, 330)];
    expect([isCandidate(point, stub), isCandidate(point, input(INPUT, WALLET.script, 330))]).toEqual([false, true]);
  },
);

it.each([
  [false, ["9670", "330"], 2],
  [false, ["3000"], 1],
  [true, ["4670", "330"], 2],
  [true, ["4999"], 0],
])(
  "with the last channel ended: %s, takes anchored outputs of %j sats for %i of a lost channel's",
  (ended, sizes, count) => {
    const evidence = evidenceOf(worldFor(REQUESTS.unlock), { step: REQUESTS.unlock });
    evidence.memory.channel!.ended = ended;
    const anchored = sizes.map(
      (sats) => ({ outpoint: STRAY, sats, assets: {}, provenance: "continued", resumable: false }) as const,
    );
    expect(lostChannelPicks(anchored, evidence)).toHaveLength(count);
  },
);

it("raises an alarm while our share of a close lies beside an anchored output, which bars taking it in", () => {
  const alarmsWith = (splicePoints: string[]) => {
    const share = `${REVOKED}:1`;
    const unmanaged = [share, STRAY].map((outpoint) => ({ outpoint, sats: "20000", assets: {} }));
    const world = worldFor(REQUESTS.unlock, (it) =>
      Object.assign(it.addressScan, { unmanaged, splicePoints, returned: [share] }),
    );
    return deadEnds(evidenceOf(world, { step: REQUESTS.unlock, addressScan: true })).map(({ message }) => message);
  };
  expect([alarmsWith([]), alarmsWith([STRAY])]).toEqual([[], [expect.stringContaining("with just that output")]]);
});

describe("a channel's output that is spent on L1", () => {
  const adviceWith = (spent: string, known: Partial<Evidence> = {}) => {
    const evidence = { ...evidenceOf(worldFor(REQUESTS.unlock), { step: REQUESTS.unlock }), ...known };
    valueOf(evidence.wallet)!.channel!.outpointsL1.push(STRAY);
    valueOf(evidence.l1)!.spent.push(spent);
    return runChecks(REQUESTS.unlock, TERMS, evidence).find(({ id }) => id === "channel_point")?.message;
  };

  it("sends a person to stp.recover when a close has spent the point", () => {
    expect(adviceWith(POINT, { closedBy: txid("close") })).toMatch(/Use stp\.recover\.$/);
  });

  it("names the Core Node's operator too when no known transaction has spent the point", () => {
    expect(adviceWith(POINT)).toMatch(/Use stp\.recover.*only the Core Node's operator/);
  });

  it("sends nobody to stp.recover when an inscription has spent another output than the point", () => {
    expect(adviceWith(STRAY)).toMatch(/only the Core Node's operator can free the channel's funds\.$/);
  });
});

describe("silence after a lost request", () => {
  it("counts towards a retry when everything was read", () => {
    expect([isQuiet(lost("unlock").status), isQuiet(lost("send_assets").status)]).toEqual([true, true]);
  });

  it.each<[string, Edit]>([
    ["the L1 indexer is behind", ({ l1 }) => (l1.indexed -= 5)],
    ["the SatoshiNet indexer is behind", ({ l2 }) => (l2.indexed -= 20)],
    ["an indexer leaves the search incomplete", ({ activity }) => (activity.incomplete = true)],
  ])("does not count while %s", (_, edit) => expect(isQuiet(lost("unlock", edit).status)).toBe(false));

  it("does not count when the indexers answer, but cannot list the new transactions", () => {
    expect(isQuiet(lost("unlock", UNCHANGED, { activity: { ok: false, error: "timeout" } }).status)).toBe(false);
  });
});

describe("a person's word that a request did nothing", () => {
  const NOT_APPLIED: Decision = { decision: "not_applied" };
  const reservation = { id: "ours", pending: false, failed: false, named: true };
  function objected(seen: Partial<AttemptStatus>) {
    const attempt = lost("unlock");
    return objection(NOT_APPLIED, { ...attempt, status: { ...attempt.status, ...seen } })?.rule;
  }

  it("is taken when nothing shows the request, or the wallet's reservation failed", () => {
    expect([objected({}), objected({ reservation: { ...reservation, failed: true } })]).toEqual([undefined, undefined]);
  });

  it.each<[string, Partial<AttemptStatus>]>([
    ["the wallet answered with a transaction that does something else", { misdirected: OURS }],
    ["the channel's address was emptied on SatoshiNet", { drain: OURS }],
    ["the wallet is still working on it", { reservation: { ...reservation, pending: true } }],
    ["the wallet has finished its reservation", { reservation }],
    ["the wallet shows it as done", { wallet: "moved", walletShows: "yes" }],
  ])("is refused when %s", (_, seen) => expect(objected(seen)).toBe("EVIDENCE_CONTRADICTS"));
});

describe("a transaction", () => {
  it("is new on SatoshiNet only after the block of the send, and on L1 within a reorg's depth of it", () => {
    const { baseline } = matching("unlock");
    const isNewAt = (layer: Tx["layer"]) => (height: number) => isNew({ layer, txid: OURS, height }, baseline);
    expect([50, 51].map(isNewAt("satoshinet"))).toEqual([false, true]);
    expect([90, 95].map(isNewAt("btc_l1"))).toEqual([false, true]);
  });

  it("of a force close whose answer was lost is looked up by our commitment's id", () => {
    const { stepInput, attempt } = sent("force_close", "unknown");
    expect(queryFor(stepInput, attempt).since?.txs).toContainEqual({ layer: "btc_l1", txid: OURS });
  });
});

describe("a payment on L1", () => {
  const isCandidate = (own: Partial<Tx>) =>
    candidatesIn({ txs: [payment(own)], ledger: [] }, matching("send_assets"), "op/0").length === 1;
  const inputs = [input(`${txid("another coin")}:0`, WALLET.script, 10_000)];

  it("is found after a reorg has mined it below the height at which it was sent", () => {
    expect(isCandidate({ height: 99 })).toBe(true);
  });

  it("from a coin that the wallet did not have before the send is ours only in a later block", () => {
    expect([100, 101].map((height) => isCandidate({ height, inputs }))).toEqual([false, true]);
  });

  it("that a person named is dropped once they name another", () => {
    const attempt = lost("send_assets");
    const mainTx = { txid: OURS, inputs: [], attribution: "person" as const };
    const kept = (operatorTxid: string) =>
      chooseMainTx({ ...attempt, operatorTxid, status: { ...attempt.status, mainTx } }, [], []);
    expect([kept(OURS), kept(txid("another"))]).toEqual([mainTx, null]);
  });

  it("is seen to be under way while its coin is spent and no indexer names it", () => {
    const unmined = (edit: Edit) => lost("send_assets", edit).status.unmined;
    expect([unmined(UNCHANGED), unmined(({ l1 }) => l1.spent.push(INPUT))]).toEqual([false, true]);
  });
});

describe("a splice's anchor", () => {
  it("is the ledger's ascent with its transaction, and never a descent", () => {
    const ledger = [
      ledgerEntry("ascending", { l2TxId: txid("older"), l1TxIds: [txid("funding")] }),
      ledgerEntry("descending", { l1TxIds: [OURS] }),
    ];
    const anchor = ledgerEntry("ascending", { l2TxId: txid("anchor"), l1TxIds: [OURS] });
    const found = [ledger, [...ledger, anchor]].map((it) => anchorOf(OURS, { txs: [], ledger: it }).txid);
    expect(found).toEqual([null, anchor.l2TxId]);
  });
});

describe("the fees that a step paid", () => {
  it("are not complete while any one input has no value", () => {
    const inputs = [...payment().inputs, { outpoint: `${txid("unread")}:0`, script: WALLET.script }];
    expect(feesPaid([payment({ inputs })], matching("send_assets"), "0").complete).toBe(false);
  });

  it("leave out what another party put in", () => {
    const inputs = [...payment().inputs, input(`${txid("theirs")}:0`, "another script", 700)];
    expect(feesPaid([payment({ inputs })], matching("send_assets"), "0").sats).toBe("500");
  });

  it("count the sats that carry a Rune to the payee on L1, but not the payee's output on SatoshiNet", () => {
    const outputs = [output(RECIPIENT.script, 330, { [RUNE]: "5" }), output(WALLET.script, 9170)];
    const paid = (layer: Tx["layer"]) =>
      feesPaid([payment({ layer, outputs })], matching("send_assets", { asset: RUNE, amount: "5", layer }), "0").sats;
    expect([paid("btc_l1"), paid("satoshinet")]).toEqual(["830", "500"]);
  });

  it("do not include a stranger's payment to the wallet, which it spent", () => {
    const gift = payment({ txid: txid("input"), inputs: [input(`${txid("theirs")}:0`, "another script", 20_000)] });
    const own = payment();
    expect(paidFor([own], { txs: [own, gift], ledger: [] }, matching("send_assets"))).toEqual([own]);
  });

  it("name as the Core Node's only the outputs of a splicing-out that are not the payee's or ours", () => {
    const splice = payment({
      inputs: [input(POINT, CHANNEL.script, 120_000)],
      outputs: [output(RECIPIENT.script, 7000), output(CHANNEL.script, 110_500), output("core node", 2000)],
    });
    expect(feesPaid([splice], matching("splicing_out"), "0")).toMatchObject({ sats: "2500", toCoreNode: "2000" });
  });

  it("are not complete for a token's expand while the wallet has not named the transaction of its stubs", () => {
    const { stepInput, attempt } = sent("expand", "unknown");
    const isComplete = (asset: string) => {
      const step = { ...stepInput.step, asset };
      const world = worldFor(step, ({ channel }) => channel.outpointsL1.push(STRAY));
      const evidence = evidenceOf(world, queryFor(stepInput, attempt));
      return assessAttempt({ ...stepInput, step }, attempt, evidence).fees?.complete;
    };
    expect([isComplete("::"), isComplete(RUNE)]).toEqual([true, false]);
  });

  it("include the new transaction that funded it, and no other of the wallet's", () => {
    const funding = payment({ txid: txid("input"), inputs: [input(`${txid("coin")}:0`, WALLET.script, 20_000)] });
    const unrelated = { ...funding, txid: txid("unrelated") };
    const own = payment();
    const charged = paidFor([own], { txs: [own, funding, unrelated], ledger: [] }, matching("send_assets"));
    expect(charged.map((tx) => tx.txid)).toEqual([OURS, funding.txid]);
  });
});

describe("the gate", () => {
  const blocking = (step: Step, edit: Edit) =>
    runChecks(step, TERMS, evidenceOf(worldFor(step, edit), { step, addressScan: true }))
      .filter(isBlocking)
      .map(({ rule }) => rule);

  it("refuses an amount with more decimals than its asset has", () => {
    const step = { ...REQUESTS["splicing_in of a Rune"], amount: "1.25" };
    const withDecimals = (decimals: number) => blocking(step, ({ asset }) => (asset!.decimals = decimals));
    expect([withDecimals(2), withDecimals(1)]).toEqual([[], ["ASSET_UNSUPPORTED"]]);
  });

  it("refuses an opening while the last channel is still closing", () => {
    const closing: Edit = (world) => makeDormant(world, CS_FORCE_CLOSE_BROADCASTED);
    expect([blocking(REQUESTS.open, UNCHANGED), blocking(REQUESTS.open, closing)]).toEqual([[], ["CHANNEL_NOT_READY"]]);
  });

  it("refuses a payment on SatoshiNet that leaves nothing for its fee", () => {
    const paying = (amount: string) => blocking({ ...REQUESTS["send_assets on SatoshiNet"], amount }, UNCHANGED);
    expect([paying("49000"), paying("50000")]).toEqual([[], ["INSUFFICIENT_SPENDABLE_BALANCE"]]);
  });

  it("stops a payment after an overcharge, but not a force close", () => {
    const edit: Edit = ({ memory }) => (memory.overcharges = [{ operationId: "earlier", paid: "9", limit: "1" }]);
    expect([blocking(REQUESTS.unlock, edit), blocking(REQUESTS.force_close, edit)]).toEqual([["OVERCHARGED"], []]);
  });

  describe("for a close that a person has allowed without punish coverage", () => {
    const step: Step = { ...REQUESTS.close, consent: ["coverage_missing"] };
    const degraded = (edit: Edit) =>
      blocking(step, (world) => {
        Object.assign(world.safety, { verdict: "READY_DEGRADED", coverage: "PUNISH_COVERAGE_MISSING" });
        edit(world);
      });

    it("passes over the wallet's READY_DEGRADED", () => expect(degraded(UNCHANGED)).toEqual([]));

    it("still needs the Core Node to agree, and both commitments", () => {
      expect(degraded(({ peer }) => (peer!.height += 1))).toEqual(["PEER_STATE_MISMATCH"]);
      expect(degraded(({ safety }) => (safety.remoteCommitment = null))).toContain("SAFETY_SNAPSHOT_REQUIRED");
    });
  });
});

describe("a wallet with dust", () => {
  const dust = Array.from({ length: 30 }, () => "1000");

  it("is expected to take small coins for a splice's amount, and none of its stubs for a payment", () => {
    const spend = { sats: "5000", target: "5000", vbytes: 200 };
    const stubs = dust.map(() => "330");
    expect(countCoins(["900000", ...dust], { ...spend, picks: "spliceAmount" }, 2).own).toBe(5);
    expect(countCoins(["900000", ...stubs], { ...spend, picks: "payment" }, 2).own).toBe(1);
  });

  it("is told to spend its largest coin in a splice", () => {
    const world = worldFor(REQUESTS.splicing_in, ({ wallet, l1 }) => {
      wallet.takesCoins = true;
      Object.assign(l1, { coins: ["900000", ...dust], largest: [{ outpoint: INPUT, sats: "900000" }] });
    });
    expect(baselineOf(REQUESTS.splicing_in, evidenceOf(world))?.coins).toEqual([INPUT]);
  });
});

describe("an opening that needs the wallet's locked coins", () => {
  const step = { ...REQUESTS.open, amount: "40000", feeRate: 2 };
  const [free, locked] = [
    ["5325", "5325", "5325", "5325", "5325", "4063", "1383"],
    ["5325", "5325"],
  ];
  function minerFeeWith(coins: string[], lockedCoins?: string[]) {
    const world = worldFor(step, ({ l1 }) => Object.assign(l1, { balances: { "::": "42721" }, coins, lockedCoins }));
    return onL1(fundingOf(step), step, positionOf(evidenceOf(world))!).miner.sats;
  }

  it("is previewed at what it costs once they are free", () => {
    // Nine inputs and a margin of one, 140 vB besides, and change that is too small to keep.
    expect(minerFeeWith([...locked, ...free])).toBe(String(2 * (10 * 58 + 140) + 330));
    expect(minerFeeWith(free, locked)).toBe(minerFeeWith([...locked, ...free]));
  });

  it("is priced without them where the free ones can pay", () => {
    expect(minerFeeWith([...locked, ...free], ["900000"])).toBe(minerFeeWith([...locked, ...free]));
  });
});

describe("a payment after a stale record is deleted", () => {
  const step = { ...REQUESTS.open, feeRate: 2 };
  const spend = { picks: "payment", target: "4000", sats: "4000", vbytes: 140 } as const;
  const world = worldFor(step, ({ l1 }) => Object.assign(l1, { coins: ["29328"], lockedCoins: ["2791", "331"] }));
  const position = positionOf(evidenceOf(world))!;

  it("is priced with the small coins that the record may have locked", () => {
    const cleaned = cleanChannel.predict(step, position, world.wallet).position;
    expect(onL1(spend, step, position).miner.sats).toBe(String(2 * (2 * 58 + 140) + 330));
    expect(onL1(spend, step, cleaned).miner.sats).toBe(String(2 * (4 * 58 + 140) + 330));
  });
});

describe("a channel that holds BRC-20", () => {
  it("takes no step at a fee rate at which its stubs cannot pay for the inscription", () => {
    const position = positionOf(
      evidenceOf(worldFor(REQUESTS.unlock, ({ channel }) => (channel.local["brc20:f:devb"] = "5"))),
    )!;
    expect([1, 100].map((rate) => unsignable(REQUESTS.unlock, position, rate).length)).toEqual([0, 1]);
  });
});

describe("an exit", () => {
  it("draws on SatoshiNet first, unless it is to come from the channel", () => {
    const evidence = evidenceOf(worldFor(REQUESTS.splicing_out));
    const planner = {
      evidence,
      position: positionOf(evidence)!,
      wallet: WALLET,
      asset: assetOf("::"),
      feeRate: 2,
      notes: {},
    };
    const kinds = (from: "channel" | null) =>
      planExit({ amount: "7000", to: RECIPIENT, from }, planner).steps.map(({ kind }) => kind);
    expect([kinds(null), kinds("channel")]).toEqual([["lock", "splicing_out"], ["splicing_out"]]);
  });
});

describe("a penalty of two transactions", () => {
  it("is half out when L1 shows one of them, and has punished only when it shows both", () => {
    const read: Omit<Evidence, "memory"> & Partial<Pick<Evidence, "memory">> = evidenceOf(worldFor(REQUESTS.unlock));
    // With its memory, `interpret` would take it for evidence and pass it through.
    delete read.memory;
    const progress = (penaltyConfirmations: number[]) => {
      const found = { txid: REVOKED, seen: [], listedPenalty: ["a", "b"], confirmations: 1, outputs: [] };
      const { onChainCommitment } = interpret({
        ...{ ...read, owner: WALLET.address, rows: NO_ROWS, ledger: null, unlistedCommitments: [], abandoned: [] },
        remembered: { displacedBy: null },
        foundCommitment: { ok: true, value: { ...found, penaltyConfirmations } },
      });
      const { halfPunished = false, punished = false } = valueOf(onChainCommitment)!;
      return [halfPunished, punished];
    };
    expect([[], [1], [1, 1]].map(progress)).toEqual([
      [false, false],
      [true, false],
      [false, true],
    ]);
  });
});

describe("a reopening", () => {
  it("is not planned on an output that has been anchored", () => {
    const utxo = (provenance: UnmanagedUtxo["provenance"], sats: string): UnmanagedUtxo => ({
      ...{ outpoint: `${txid(provenance)}:0`, sats, assets: {}, provenance, resumable: false },
    });
    const fees = feesOf(evidenceOf(worldFor(REQUESTS.reopen)));
    expect(reopenPick([utxo("anchored", "90000"), utxo("fresh", "50000")], fees)?.provenance).toBe("fresh");
  });
});

describe("what the engine remembers of a channel", () => {
  const read = (edit?: Edit) => evidenceOf(worldFor(REQUESTS.unlock, edit));
  const checkpoint = read().memory.channel!;
  const rows: StoredRows = { ...NO_ROWS, checkpoint };

  it("keeps the point before a splice until the splice is past any reorg", () => {
    const former = [`${txid("before the splice")}:0`];
    const after = (confirmations: number) =>
      advanceCheckpoint(
        { ...checkpoint, former },
        read(({ l1 }) => (l1.pointTx!.confirmations = confirmations)),
      )?.former;
    expect([after(1), after(6), after(7)]).toEqual([former, former, []]);
  });

  it("does not end its generation while the wallet is still closing it", () => {
    const ended = (status: number) =>
      advanceCheckpoint(
        checkpoint,
        read((world) => (makeDormant(world, status), world.l1.spent.push(POINT))),
      )?.ended;
    expect([ended(CS_FORCE_CLOSE_BROADCASTED), ended(0)]).toEqual([false, true]);
  });

  it("ends its generation once a commitment is confirmed", () => {
    const ends = (confirmations: number) => {
      const foundCommitment = { ok: true, value: { confirmations } } as never;
      return endsGeneration(rows, { channelAddress: CHANNEL, limits: LIMITS, foundCommitment });
    };
    expect([ends(0), ends(1)]).toEqual([false, true]);
  });

  it("counts a force close that it did not see as a generation that may have revoked any height", () => {
    const row = { legacy: false, l1TxIds: [txid("point")], outpoints: [] };
    const revokedBelow = (...endings: string[]) =>
      checkAgainstLedger(
        {
          ...{ ...rows, checkpoint: { ...checkpoint, generation: 1 } },
          earlierGenerations: { revokedBelow: 7, sealed: false, succeeded: false },
        },
        [
          { ...row, direction: "ascending", operation: "ascending", l2Height: 1 },
          ...endings.map((operation) => ({ ...row, direction: "descending" as const, operation, l2Height: 2 })),
        ],
      ).earlierGenerations?.revokedBelow;
    expect([revokedBelow("close"), revokedBelow("close", "force_close")]).toEqual([7, null]);
  });

  it("doubts our commitment until a later height has replaced it", () => {
    const possibleRevocations = [{ requestId: "op/0/1", height: HEIGHT }];
    const left = (height: number) => openRevocations({ ...rows, possibleRevocations }, { ...checkpoint, height });
    expect([left(HEIGHT), left(HEIGHT + 1)]).toEqual([possibleRevocations, []]);
  });

  it.each<[string, number, number, OnChainCommitment["kind"]]>([
    ["the present height", HEIGHT, 1, "current"],
    ["a lower height", HEIGHT - 1, 1, "revoked"],
    ["a greater height of an earlier generation", HEIGHT + 9, 0, "revoked"],
  ])("tells whether the Core Node's commitment of %s is revoked", (_, height, generation, kind) => {
    const seen = [{ txid: txid("theirs"), ours: null, height, generation }];
    expect(kindOf({ txid: txid("theirs"), seen }, read(), { ...checkpoint, generation: 1 })).toBe(kind);
  });
});

describe("a close that pays us less than its fee rate explains", () => {
  const [short, coreNode] = [20_000, { script: "core node", assets: {} }];
  const matches = (toCoreNode: number, inputSats?: string, { local = {}, feeMax = "1000" as string | null } = {}) => {
    const { stepInput, attempt } = structuredClone(sent("close", "accepted"));
    Object.assign(attempt.baseline.channel!.local, local);
    stepInput.step.feeMax = feeMax ?? undefined;
    const tx: Tx = {
      ...{ txid: OURS, layer: "btc_l1", confirmations: 0, height: null, assetsKnown: true, claimedBy: null },
      inputs: [{ outpoint: POINT, script: CHANNEL.script, ...(inputSats && { sats: inputSats }) }],
      outputs: [
        { script: WALLET.script, sats: String(LOCAL - short), assets: {} },
        { ...coreNode, sats: String(REMOTE + toCoreNode) },
      ],
    };
    return close.matchesTx(tx, { step: stepInput.step, baseline: attempt.baseline, channelScript: CHANNEL.script });
  };

  const capacity = String(LOCAL + REMOTE);

  it("is not ours where the Core Node has some, though inscribing a BRC-20 at that rate could cost as much", () => {
    const brc20 = { local: { "brc20:f:devb": "10" } };
    expect([matches(0, capacity, brc20), matches(10_000, capacity, brc20)]).toEqual([true, false]);
  });

  it("is not ours where the step has no fee limit to flag it", () => {
    expect(matches(0, capacity, { feeMax: null })).toBe(false);
  });

  it("is ours only if the miner is known to have all of the difference", () => {
    expect([matches(0, capacity), matches(1, capacity), matches(0)]).toEqual([true, false, false]);
  });
});
