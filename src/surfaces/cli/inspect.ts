import { digestOf } from "../../common/digest.ts";
import { Registry } from "../../core/registry.ts";
import { packsOf, withBuiltInPacks } from "../../packs.ts";
import type { Setup } from "../../setup.ts";
import { serveInspector } from "../inspector/server.ts";
import { fileSource } from "../inspector/file-source.ts";
import type { Source } from "../inspector/source.ts";
import { storeSource } from "../inspector/store-source.ts";
import { readRecording } from "../../recording/file.ts";
import { respond } from "./output.ts";
import { optionsOf, type Flags } from "./flags.ts";
import { openStore } from "./reader.ts";

const STATELY = "https://stately.ai/inspect";

/** With a name for what it shows, so that a page reconnects only to an inspector of the same. */
async function sourceOf(file: string | undefined, options: Setup, registry: Registry): Promise<[Source, string]> {
  if (file !== undefined) {
    const recording = await readRecording(file);
    return [fileSource(recording, file, registry), digestOf(recording)];
  }
  const store = await openStore(options);
  return [storeSource(store, registry), store.dir ?? `${process.cwd()} ${process.env.STP_DATABASE_URL}`];
}

/** Prints the address, and serves until it is interrupted. */
export const inspect = (file: string | undefined, flags: Flags & { port: number; stately?: boolean }): Promise<void> =>
  respond("inspect", flags, async () => {
    const options = await optionsOf(flags);
    const registry = new Registry(packsOf(withBuiltInPacks(options)));
    const [source, subject] = await sourceOf(file, options, registry);
    const server = await serveInspector(source, {
      port: flags.port,
      subject,
      stately: flags.stately ? STATELY : undefined,
    });
    const stop = (): void => void server.close();
    process.once("SIGINT", stop).once("SIGTERM", stop);
    const { url } = server;
    const stately = flags.stately ? `${url}#/stately` : null;
    const lines = [
      `Inspector: ${url}`,
      ...(stately
        ? [`Stately:   ${stately}`, "Opening that shows addresses, amounts and transactions to stately.ai."]
        : []),
      "Anyone on this computer who has the address can read it. Ctrl-C stops it.",
    ];
    return { result: { url, stately }, text: lines.join("\n") };
  });
