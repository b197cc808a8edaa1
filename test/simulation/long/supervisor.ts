import { fork, type ChildProcess } from "node:child_process";
import type { PackName, SeedResult } from "./results.ts";

/** Its failure holds the recording's text. */
export type Answer = Pick<SeedResult, "operations" | "cpuMs" | "counts" | "failure">;

/** Runs make many short-lived objects, which a larger young generation collects less often. */
const NODE_FLAGS = ["--max-semi-space-size=64"];

/** Runs seeds in a process of their own, so that one which crashes it or never yields is a failure like any other. */
export class Supervisor {
  private worker: ChildProcess | undefined;

  constructor(
    private readonly script: string | URL,
    private readonly pack: PackName,
    private readonly limitMs: number,
  ) {}

  async run(seed: number): Promise<Answer> {
    // In a group of its own, it gets no Ctrl-C, and can be ended together with its anvil.
    const worker = (this.worker ??= fork(this.script, [this.pack], { detached: true, execArgv: NODE_FLAGS }));
    let timer: NodeJS.Timeout | undefined;
    const answer = await new Promise<Answer>((resolve) => {
      const lost = (violation: string): void =>
        resolve({ operations: 0, cpuMs: 0, counts: {}, failure: { violation } });
      timer = setTimeout(() => lost(`its process has not answered after ${this.limitMs / 1000} s`), this.limitMs);
      worker.removeAllListeners("exit").removeAllListeners("message");
      worker.once("exit", (code, signal) => lost(`its process ended with ${signal ?? `code ${code}`}`));
      worker.once("message", resolve);
      worker.send(seed, (error) => error && lost(`its process had ended: ${error.message}`));
    });
    clearTimeout(timer);
    // Whatever a failed run has left going must not reach the next.
    if (answer.failure) this.stop();
    return answer;
  }

  stop(): void {
    const { pid } = this.worker ?? {};
    this.worker = undefined;
    try {
      if (pid) process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL");
    } catch {
      // It has ended already.
    }
  }
}
