import { toJson } from "../../common/json.ts";
import { EngineError } from "../../common/errors.ts";
import { exportRecording } from "../../recordings.ts";
import { stringifyRecording } from "../../recording/file.ts";
import { respond } from "./output.ts";
import { optionsOf, type Flags } from "./flags.ts";
import { openStore } from "./reader.ts";

export const exportOperations = (ids: string[], flags: Flags & { all?: boolean }): Promise<void> =>
  respond("export", flags, async () => {
    if (ids.length > 0 === !!flags.all) {
      throw new EngineError("invalid_input", "Give an operation's id, or --all, but not both. List them: stp status.");
    }
    const options = await optionsOf(flags);
    const store = await openStore(options);
    const result = await exportRecording(store, flags.all ? undefined : ids, options).finally(() => store.close());
    if (result.operations.length === 0) {
      throw new EngineError("invalid_input", "This store has no operation to export. Check the folder and STP_DIR.");
    }
    // Replay needs each bigint back as one, so the envelope holds the stored form.
    return {
      result: JSON.parse(toJson(result)) as unknown,
      text: flags.json ? "" : stringifyRecording(result).trimEnd(),
    };
  });
