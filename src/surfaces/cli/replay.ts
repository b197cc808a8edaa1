import { plainText } from "../../common/errors.ts";
import { sideOf } from "../../recording/compare.ts";
import { readRecording } from "../../recording/file.ts";
import { foldPolls } from "../../recording/fold.ts";
import type { StepOutcome, Divergence } from "../../recording/player.ts";
import type { Replayed } from "../../recording/replay.ts";
import { replay } from "../../recordings.ts";
import { optionsOf, type Flags } from "./flags.ts";
import { describeStates, type StoryLine } from "../../recording/story.ts";
import { EXIT, respond } from "./output.ts";
import { listed } from "./format.ts";

const stamp = (at: number): string => new Date(at).toISOString().slice(0, 19).replace("T", " ");
const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const describeStory = (story: StoryLine[]): string[] =>
  foldPolls(story).map(({ first, last, line: { at, event, description } }) =>
    last > first
      ? `${"".padStart(29)}… ${counted(last - first + 1, "step")} of waiting`
      : `${String(first).padStart(6)}  ${stamp(at)}  ${plainText(event)} → ${description}`,
  );

function describeDivergence({ operationId, step, message, recorded, today }: Divergence): string[] {
  const side = (title: string, it: StepOutcome | null, other: StepOutcome | null): string[] =>
    it ? listed(title, [...sideOf(it, other), `ends in ${describeStates(it.states)}`].map(plainText)) : [];
  return [
    `${step > 0 ? `Step ${step} of ${operationId} differs. ` : ""}${plainText(message)}`,
    ...side("Recorded:", recorded, today),
    ...side("Today:", today, recorded),
  ];
}

function describeReplay({ operations, divergence }: Replayed): string {
  const steps = operations.reduce((sum, { story }) => sum + story.length, 0);
  return [
    ...operations.flatMap(({ id, summary, outcome, reasons, story }) => [
      `${plainText(summary)} (${id})`,
      ...describeStory(story),
      ...(divergence?.operationId === id && divergence.step > 0
        ? []
        : [plainText(`Outcome: ${outcome}. ${reasons.join(" ")}`)]),
      "",
    ]),
    ...(divergence
      ? describeDivergence(divergence)
      : [`Today's machines decide the same: ${counted(steps, "step")} of ${counted(operations.length, "operation")}.`]),
  ].join("\n");
}

export const replayFile = (file: string, flags: Flags): Promise<void> =>
  respond("replay", flags, async () => {
    const result = replay(await readRecording(file), await optionsOf(flags));
    return { result, text: describeReplay(result), exitCode: result.ok ? EXIT.done : EXIT.failed };
  });
