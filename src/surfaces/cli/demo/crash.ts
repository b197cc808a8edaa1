import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { EngineError } from "../../../common/errors.ts";

export interface Doomed {
  /** Whether the process has ended. */
  ended(): boolean;
  /** Sends SIGKILL, and gives the process's id once it is gone. */
  kill(): Promise<number | undefined>;
  exited: Promise<unknown>;
}

/** Starts `stp run` in another process, which has `env` and nothing of the user's. */
export function startRun(args: string[], cwd: string, env: Record<string, string>): Doomed {
  const command = [...process.execArgv, fs.realpathSync(process.argv[1] ?? ""), "run", ...args];
  const child = spawn(process.execPath, command, { cwd, env, stdio: "ignore" });
  const exited = once(child, "exit");
  return {
    exited,
    ended: () => child.exitCode !== null || child.signalCode !== null,
    async kill() {
      if (!child.kill("SIGKILL"))
        throw new EngineError("error", "The demo's second process ended before it could be killed.");
      await exited;
      return child.pid;
    },
  };
}
