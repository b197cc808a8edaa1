import type { Happening } from "../core/explanation.ts";

/** A step in words. */
export interface StoryLine extends Happening {
  at: number;
  /** Where the step left each machine, and what that means. */
  state: string;
  description: string;
}

export const WAIT_ENDED = "A wait ended";

/** One step, or a run of polls that changed nothing. Steps count from 1. */
export interface Fold {
  first: number;
  last: number;
  /** Of a run, the latest step that is not the end of a wait. */
  line: StoryLine;
}

/** The longest round of a poll: wait, look, and send the same bytes again. */
const ROUND_MAX = 3;

function isPoll(lines: StoryLine[], line: StoryLine, index: number): boolean {
  if (line.tone === "quiet" || line.tone === "person") return line.tone === "quiet";
  const round = lines.slice(Math.max(0, index - ROUND_MAX), index);
  return round.some(({ event, state }) => event === line.event && state === line.state);
}

/** A long wait is thousands of like steps, so each run of them is one row. */
export function foldPolls(lines: StoryLine[]): Fold[] {
  const folds: Fold[] = [];
  let run: Fold | null = null;
  for (const [index, line] of lines.entries()) {
    const [step, polls] = [index + 1, isPoll(lines, line, index)];
    if (polls && run) {
      run.last = step;
      if (line.event !== WAIT_ENDED) run.line = line;
      continue;
    }
    const fold = { first: step, last: step, line };
    folds.push(fold);
    run = polls ? fold : null;
  }
  return folds;
}
