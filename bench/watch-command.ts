import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { kindOf, recordTapes } from "./support/tape.ts";
import { scratch } from "./support/timing.ts";

// The resident memory of `stp watch` itself, as it polls an idle channel over HTTP as often as a policy allows.

const POLLS = Number(process.argv[2] ?? 100_000);
const SAMPLE_EVERY = 50;

const [tape] = recordTapes(1, 0, [10]);
if (!tape) throw new Error("There is no tape.");
const rows: Record<string, object> = {};
let samples: number[] = [];
let polls = 0;

function count(): void {
  if (++polls % SAMPLE_EVERY !== 0) return;
  const kibibytes = execFileSync("ps", ["-o", "rss=", "-p", String(watcher.pid)], { encoding: "utf8" });
  samples.push((Number(kibibytes) * 1024) / 1_000_000);
  if (polls % (POLLS / 5) !== 0) return;
  const mean = samples.reduce((sum, mb) => sum + mb) / samples.length;
  rows[`to poll ${polls}`] = { "mean MB": Math.round(mean), "peak MB": Math.round(Math.max(...samples)) };
  samples = [];
  if (polls === POLLS) watcher.kill();
}

const server = createServer((request, response) => {
  void text(request).then((body) => {
    const [, service = "", path = "/"] = /^\/(\w+)(\/.*)?/.exec(request.url ?? "") ?? [];
    const kind = kindOf(service, path, body ? JSON.parse(body) : undefined);
    if (kind.endsWith("stp.status")) count();
    response.end(tape.replies[kind]?.at(-1));
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");

const [cwd, base] = [scratch(), `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
fs.writeFileSync(join(cwd, "policy.json"), JSON.stringify({ schema: "stp.policy/v1", timing: { poll_s: 0.001 } }));
const watcher = spawn(process.execPath, [resolve("dist/stp.cjs"), "watch"], {
  cwd,
  stdio: "inherit",
  env: {
    STP_DIR: "state",
    SAT20_ADAPTER_URL: `${base}/wallet`,
    STP_L1_INDEXER_BASE: `${base}/l1`,
    STP_L2_INDEXER_BASE: `${base}/l2`,
    STP_CORE_NODE_URL: `${base}/core`,
  },
});
await once(watcher, "exit");
server.close();
if (polls < POLLS) throw new Error(`The watcher stopped after ${polls} polls.`);
console.table(rows);
