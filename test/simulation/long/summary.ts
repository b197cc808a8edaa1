import { grouped } from "../../../machines/amount.ts";
import { emptyPackSimulation } from "../../../src/testing/simulation/simulate.ts";
import { UNPUNISHABLE_REASONS } from "../../../src/testing/stp/simulation/breach-window.ts";
import { PAIRINGS } from "../../../src/testing/stp/simulation/displacement.ts";
import { figuresOf } from "../../../src/testing/stp/simulation/figures.ts";
import { emptyStats } from "../../../src/testing/stp/simulation/stats.ts";
import { PACKS, type SeedResult, type Tally } from "./results.ts";

type Cell = string | number;

function addTo(total: Tally, counts: Tally): void {
  for (const [name, value] of Object.entries(counts))
    if (typeof value === "number") total[name] = Number(total[name] ?? 0) + value;
    else addTo((total[name] ??= {}) as Tally, value);
}

function summed<Total extends object>(empty: Total, results: SeedResult[]): Total {
  for (const { counts } of results) addTo(empty as Tally, counts);
  return empty;
}

const sumOf = (results: SeedResult[], name: "operations" | "cpuMs" | "wallMs"): number =>
  results.reduce((sum, it) => sum + it[name], 0);

function markdown(head: string[], rows: Cell[][]): string {
  const line = (cells: Cell[]): string =>
    `| ${cells.map((it) => (typeof it === "number" ? grouped(String(it)) : it.trim())).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

/** Rounded down, so that a share just under an aim is not shown as meeting it. */
const share = (part: number, whole: number): string =>
  whole ? `${(Math.floor((10_000 * part) / whole) / 100).toFixed(2)}%` : "";

function rangesOf(results: SeedResult[]): string {
  const seeds = new Set(results.map(({ seed }) => seed).sort((a, b) => a - b));
  const lasts = [...seeds].filter((seed) => !seeds.has(seed + 1));
  const firsts = [...seeds].filter((seed) => !seeds.has(seed - 1));
  return firsts.map((first, at) => (first === lasts[at] ? first : `${first} to ${lasts[at]}`)).join(", ");
}

function stpTables(results: SeedResult[]): string[] {
  const empty = { healing: emptyStats(), hostile: emptyStats(), advised: emptyStats() };
  const { healing, hostile, advised } = summed(empty, results);
  const columns = [healing, hostile, advised];
  const unaided = healing.operations - (healing.outcomes.needs_operator ?? 0);
  return [
    markdown(
      ["", "Faults that heal", "Every fault", "Following advice"],
      [
        ...figuresOf(columns),
        ...Object.entries(UNPUNISHABLE_REASONS).map(([key, why]) => [
          `Excused: ${why}`,
          ...columns.map(({ excused }) => excused[key] ?? 0),
        ]),
      ],
    ),
    `STP: under faults that heal, ${share(unaided, healing.operations) || "none"} ended without a person. ` +
      `${Object.keys(hostile.displaced).length} of the ${PAIRINGS.length} pairings were reached.`,
  ];
}

function packRow(pack: string, results: SeedResult[]): Cell[] {
  const { operations, outcomes, plans, crashes, neededPerson, healing } = summed(emptyPackSimulation(), results);
  return [
    ...[pack, rangesOf(results), operations, outcomes.confirmed ?? 0, plans, crashes, neededPerson],
    ...[healing.operations, share(healing.operations - healing.neededPerson, healing.operations)],
  ];
}

function costRow(pack: string, results: SeedResult[]): Cell[] {
  const operations = sumOf(results, "operations");
  const each = (name: "cpuMs" | "wallMs"): number => Math.round(sumOf(results, name) / (operations || 1));
  const distinct = (name: "commit" | "node"): string => [...new Set(results.map((it) => it[name]))].join(", ");
  const cpuMinutes = (sumOf(results, "cpuMs") / 60_000).toFixed(1);
  return [
    pack,
    rangesOf(results),
    operations,
    cpuMinutes,
    each("cpuMs"),
    each("wallMs"),
    distinct("commit"),
    distinct("node"),
  ];
}

/** The docs' tables. A seed that was run twice counts once, by its last result, and every violation is listed. */
export function summaryOf(all: SeedResult[]): string {
  const results = [...new Map(all.map((it) => [`${it.pack} ${it.seed}`, it])).values()];
  const byPack = PACKS.map((pack) => [pack, results.filter((it) => it.pack === pack)] as const).filter(
    ([, own]) => own.length > 0,
  );
  const packRows = byPack.flatMap(([pack, own]) => (pack === "stp" ? [] : [packRow(pack, own)]));
  const packHead = ["Pack", "Seeds", "Operations", "Confirmed", "Plans", "Crashes", "Stopped for a person"];
  const costHead = ["Pack", "Seeds", "Operations", "CPU minutes", "CPU ms each", "Wall ms each", "Commit", "Node"];
  const violations = all.flatMap((it) => (it.failure ? describeFailure(it) : []));
  return [
    ...byPack.flatMap(([pack, own]) => (pack === "stp" ? stpTables(own) : [])),
    ...(packRows.length > 0
      ? [markdown([...packHead, "Under faults that heal", "Of those, ended without a person"], packRows)]
      : []),
    markdown(
      costHead,
      byPack.map(([pack, own]) => costRow(pack, own)),
    ),
    ...violations,
    `Violations: ${violations.length}, in ${results.length} seeds.`,
  ].join("\n\n");
}

export const describeFailure = ({ pack, seed, commit, failure }: SeedResult): string =>
  [
    `Violation at ${commit}: ${failure?.violation}`,
    `  Again: stp simulate --pack ${pack} --runs 1 --seed ${seed}`,
    ...(failure?.recording ? [`  See it: stp inspect ${failure.recording}`] : []),
  ].join("\n");
