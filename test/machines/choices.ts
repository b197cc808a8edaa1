import fc from "fast-check";
import { ANSWERS, CLAIM_PHASES, SITUATIONS, type Situation } from "./claims.ts";
import { FAULTS } from "./faults.ts";
import { PHASES } from "./phases.ts";
import type { World } from "./world.ts";

const weighted = <const T>(...options: [number, T][]) =>
  fc.constantFrom(...options.flatMap(([weight, value]) => Array<T>(weight).fill(value)));

/** Everything that chance decides for one step. Most is unused, since only the tree says what is awaited. */
const choice = fc.record({
  act: weighted([26, "answer"], [1, "stale"], [3, "event"]),
  event: weighted(
    [3, "RECHECK"],
    [3, "applied"],
    [1, "applied, wrongly"],
    [1, "applied, earlier"],
    [3, "not_applied"],
    [1, "abandon"],
  ),
  reply: weighted(
    [3, "accepted"],
    [1, "accepted, with no ids"],
    [3, "unknown"],
    [1, "unknown, asking the user"],
    [2, "interrupted"],
    [2, "unsent"],
    [1, "rejected for now"],
    [1, "rejected"],
    [1, "rejected by the policy"],
    [1, "rejected through the SDK"],
    [1, "rejected through the SDK, for now"],
  ),
  faults: fc.oneof(
    { weight: 5, arbitrary: fc.constant<string[]>([]) },
    {
      weight: 1,
      arbitrary: fc.array(fc.constantFrom(...FAULTS.map(({ name }) => name)), { minLength: 1, maxLength: 2 }),
    },
  ),
  withheld: weighted([11, false], [1, true]),
  /** Neither of the unusual settings stops a request, but each forbids a retry. */
  plannerInput: weighted([22, "usual"], [1, "mainnet"], [1, "a wallet that asks its user"]),
  /** Someone else has used the channel. */
  advanced: weighted([9, false], [1, true]),
  /** Taken up by a send, and by a read when `drifts`. */
  phase: weighted<(typeof PHASES)[number]>(
    [10, "nothing"],
    [7, "booked"],
    ...PHASES.map((it) => [1, it] as [1, typeof it]),
  ),
  drifts: weighted([3, false], [1, true]),
  claim: fc.constantFrom(...CLAIM_PHASES, "ripe", "ripe"),
  claimant: weighted([8, "engine"], [1, "wallet"], [1, "nobody"]),
  /** The indexer's fee estimate for a claim, in sat/vB. The highest is above what the policy allows. */
  estimate: fc.constantFrom(null, 2, 20, 500),
  /** The engine has its own copy of the penalty for a revoked commitment. */
  saved: fc.boolean(),
  answer: fc.constantFrom(...ANSWERS, "sound", "sound", "sound", "ids only"),
  drill: weighted([4, "revoked"], [1, "not revoked"], [1, "on mainnet"]),
  situation: fc.oneof(fc.constant("a ready channel"), fc.constantFrom(...(Object.keys(SITUATIONS) as Situation[]))),
  delayMs: weighted([30, 0], [20, 300], [8, 4000], [1, 7_200_000]),
  pick: fc.nat(50),
});

/** `edit` is for a test that needs a world of its own. With `unchanged`, a query's probe shows no change. */
export type Choice = (typeof choice extends fc.Arbitrary<infer T> ? T : never) & {
  edit?: (world: World) => void;
  unchanged?: true;
};

/** The first number picks the machine's input. The bias to small values is off, as it would starve the rare paths. */
export const walks = fc.noBias(fc.tuple(fc.nat(1000), fc.array(choice, { minLength: 1, maxLength: 70, size: "max" })));

export const CALM: Choice = {
  act: "answer",
  event: "abandon",
  reply: "accepted",
  faults: [],
  withheld: false,
  plannerInput: "usual",
  advanced: false,
  phase: "booked",
  drifts: false,
  claim: "claim mined",
  claimant: "engine",
  estimate: null,
  saved: false,
  answer: "sound",
  drill: "revoked",
  situation: "a ready channel",
  delayMs: 0,
  pick: 0,
};
