import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

type Env = NodeJS.ProcessEnv;

/** Outside the checkout, so that nothing is found in its node_modules. */
export const ROOT = fs.mkdtempSync(join(tmpdir(), "stp-install-"));
const servers: ChildProcess[] = [];

export async function run(cwd: string, env: Env, file: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(file, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

/** Starts a Node program, and gives the first line of its output that matches `ready`. */
export async function start(cwd: string, env: Env, ready: RegExp, ...args: string[]): Promise<string> {
  const server = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  servers.push(server);
  const complaints = text(server.stderr);
  for await (const line of createInterface(server.stdout)) if (ready.test(line)) return line;
  throw new Error(`${args.join(" ")} ended before it was ready.\n${await complaints}`);
}

export const npm = (cwd: string, ...args: string[]) =>
  run(cwd, process.env, "npm", ...args, "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error");

/** An empty project into which `packages` are installed, with the files of `project/`. */
export async function newProject(...packages: string[]): Promise<string> {
  const dir = fs.mkdtempSync(join(ROOT, "project-"));
  fs.writeFileSync(join(dir, "package.json"), '{ "private": true }');
  fs.cpSync(new URL("project", import.meta.url), dir, { recursive: true });
  await npm(dir, "install", ...packages);
  return dir;
}

/** Prints how one check went. A failure does not stop the others. */
export async function check(name: string, work: () => Promise<string | void>): Promise<void> {
  const started = performance.now();
  try {
    const found = await work();
    console.log(`ok    ${name}${found ? `: ${found}` : ""} (${Math.round((performance.now() - started) / 1000)} s)`);
  } catch (error) {
    console.log(`FAIL  ${name}\n${(error as Error).message}`);
    process.exitCode = 1;
  }
}

export async function cleanUp(): Promise<void> {
  await Promise.all(servers.map((server) => server.kill() && once(server, "exit")));
  fs.rmSync(ROOT, { recursive: true, force: true });
}
