import type { Flags } from "./flags.ts";
import { describeReport } from "./format.ts";
import { EXIT, respond } from "./output.ts";
import { watching, withEngine } from "./session.ts";

const EXIT_BY_RESULT = { withdrawn: EXIT.done, stopped: EXIT.done, pending: EXIT.unfinished, too_late: EXIT.failed };

export const cancel = (id: string, flags: Flags): Promise<void> =>
  respond("cancel", flags, async () => {
    const result = await withEngine(watching(flags), (engine, wait) => engine.cancel(id, wait));
    const report = result.operation ? [describeReport(result.operation)] : [];
    return { result, text: [result.message, ...report].join("\n"), exitCode: EXIT_BY_RESULT[result.result] };
  });
