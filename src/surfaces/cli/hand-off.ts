import { followHashes, handToWallet } from "../hand-off/outside-wallet.ts";
import type { Flags } from "./flags.ts";
import { describeReport } from "./format.ts";
import { resultOfReport } from "./outcomes.ts";
import { respond } from "./output.ts";
import { finalReport, watching, withEngine } from "./session.ts";

export function calls({
  intent,
  again,
  fork,
  ...flags
}: Flags & { intent: string; again?: boolean; fork?: boolean }): Promise<void> {
  return respond("hand-off.calls", flags, async () => {
    const result = await withEngine({ ...flags, quiet: true }, (engine) =>
      handToWallet(engine, intent, { again, fork }),
    );
    const { request, report } = result;
    if (request) {
      const text = [
        `${report.intent} (${report.operationId}). Have the wallet send these calls, in order and once:`,
        JSON.stringify(request, null, 2),
        `Next: ${report.nextCheck}`,
      ];
      return { result, text: text.join("\n") };
    }
    const mayBeAskedAgain = !again && report.handOff?.to === "wallet" && report.steps[0]?.state === "awaitingHash";
    const hint = `The calls were given out before. Only if the wallet never got them, run: stp hand-off calls --intent ${intent} --again`;
    return {
      ...resultOfReport(report),
      result,
      text: [describeReport(report), ...(mayBeAskedAgain ? [hint] : [])].join("\n"),
    };
  });
}

export function follow(id: string, hashes: string[], flags: Flags): Promise<void> {
  return respond("hand-off.follow", flags, async () => {
    const report = await withEngine(watching(flags), (engine, wait) => followHashes(engine, id, hashes, wait));
    return resultOfReport(await finalReport(flags, report));
  });
}
