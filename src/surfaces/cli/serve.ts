import { failureOf } from "../envelope.ts";
import { messageOf } from "../../common/errors.ts";
import { answerRequest } from "../serve/adapter-proxy.ts";
import { serveAdapterProxy } from "../serve/http.ts";
import { failureFrom } from "../serve/replies.ts";
import { requestIn } from "../serve/requests.ts";
import { fail, note, say } from "./output.ts";
import { reportWatching, withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

interface ServeFlags extends Flags {
  port: number;
  answerWithin: number;
  walletUrl?: string;
  walletCmd?: string;
}

/**
 * The environment for the proxy's own wallet. When a client runs `stp serve` as its wallet command, the inherited
 * variables name the proxy itself, so they are replaced by the flags.
 */
function environmentFor({ walletUrl, walletCmd }: ServeFlags, asCommand: boolean): NodeJS.ProcessEnv {
  if (!asCommand && !walletUrl && !walletCmd) return process.env;
  return {
    ...process.env,
    SAT20_ADAPTER_URL: walletUrl,
    SAT20_CLIENT_CMD: walletCmd,
    STP_ADAPTER_URL: undefined,
    STP_CLIENT_CMD: undefined,
  };
}

/** In SAT20's contract a non-zero exit code means that the process broke, so every answer exits 0, even a refusal. */
async function answerOne(request: string, flags: ServeFlags): Promise<void> {
  let printed = false;
  const print = (reply: object): Promise<void> =>
    new Promise((resolve, reject) => {
      printed = true;
      process.stdout.write(`${JSON.stringify(reply)}\n`, (error) => (error ? reject(error) : resolve()));
    });
  await withEngine(
    { ...flags, env: environmentFor(flags, true), quiet: true, watches: "meanwhile" },
    async (engine, { signal }) => {
      const { reply, delivered } = await answerRequest(engine, requestIn(request), flags.answerWithin * 1000, signal);
      await print(reply);
      await delivered?.();
    },
  ).catch((error: unknown) => (printed ? note(messageOf(error)) : print(failureFrom(error))));
}

export async function serve(request: string | undefined, flags: ServeFlags): Promise<void> {
  if (request !== undefined) return answerOne(request, flags);
  try {
    await withEngine({ ...flags, env: environmentFor(flags, false), watches: "itself" }, async (engine, { signal }) => {
      const server = await serveAdapterProxy(engine, { port: flags.port, waitMs: flags.answerWithin * 1000 });
      say(
        flags.json
          ? JSON.stringify({ env: { SAT20_ADAPTER_URL: server.url } })
          : `export SAT20_ADAPTER_URL=${server.url}`,
      );
      reportWatching(engine);
      await engine.watch({ signal }).finally(() => server.close());
    });
  } catch (error) {
    fail(failureOf("serve", error), flags.json);
  }
}
