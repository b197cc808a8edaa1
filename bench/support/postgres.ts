import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import pg from "pg";

export interface PostgresServer {
  url: string;
  version: string;
  /** The processor time that the server has used so far. Linux only. */
  cpuMs(): number;
  /** Stops it without a checkpoint, as a crash would, and starts it again after `downMs`. */
  crash(downMs: number): Promise<void>;
  /** Stops it, and deletes its data. */
  stop(): Promise<void>;
}

const DEBIAN = "/usr/lib/postgresql";
const START_TRIES = 600;

/** Debian keeps the server's programs off the path. */
export function program(name: string): string {
  const newest = fs.existsSync(DEBIAN) ? Math.max(...fs.readdirSync(DEBIAN).map(Number)) : 0;
  const debian = join(DEBIAN, String(newest), "bin", name);
  return fs.existsSync(debian) ? debian : name;
}

/** PostgreSQL refuses to run as root. */
export function account(): { uid: number; gid: number } | undefined {
  const id = (flag: string): number => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export async function sql<Row extends object>(url: string, text: string, values: unknown[] = []): Promise<Row[]> {
  const client = new pg.Client({ connectionString: url }).on("error", () => undefined);
  await client.connect();
  try {
    return (await client.query<Row>(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Makes an empty database on the server, and gives its URL. */
export async function newDatabase(serverUrl: string): Promise<string> {
  const name = `stp_${randomBytes(6).toString("hex")}`;
  await sql(serverUrl, `create database ${pg.escapeIdentifier(name)}`);
  return new URL(`/${name}`, serverUrl).href;
}

/** A process's own time and its children's, whether they have ended or not, in hundredths of a second. */
function ticksOf(pid: number): number {
  try {
    const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    const children = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return [...fields.slice(11, 15).map(Number), ...children.map(Number).map(ticksOf)].reduce((a, b) => a + b, 0);
  } catch {
    return 0;
  }
}

/** A new server in a temporary folder, on loopback, with a random password and PostgreSQL's default durability. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<PostgresServer> {
  const [user, port, password] = [account(), await freePort(), randomBytes(16).toString("hex")];
  const root = fs.mkdtempSync(join(tmpdir(), "stp-postgres-"));
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`;
  fs.writeFileSync(join(root, "password"), password);
  if (user) fs.chownSync(root, user.uid, user.gid);
  try {
    const flags = [
      "-U",
      "postgres",
      "--pwfile=password",
      "-A",
      "scram-sha-256",
      "-E",
      "UTF8",
      "--no-locale",
      "--no-sync",
    ];
    execFileSync(program("initdb"), ["-D", "data", ...flags], { ...user, cwd: root, stdio: "pipe" });
  } catch (cause) {
    fs.rmSync(root, { recursive: true });
    throw new Error("initdb failed. Install PostgreSQL 14 or later; on Debian: apt-get install postgresql", { cause });
  }
  const all = { listen_addresses: "127.0.0.1", port, unix_socket_directories: "", ...settings };
  const args = ["-D", "data", ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];

  async function start(): Promise<ChildProcess> {
    const child = spawn(program("postgres"), args, { ...user, cwd: root, stdio: "ignore" });
    for (let tries = 0; tries < START_TRIES && child.exitCode === null; tries++) {
      if (await sql(url, "select").then(Boolean, () => false)) return child;
      await setTimeout(100);
    }
    child.kill("SIGQUIT");
    throw new Error(`PostgreSQL did not start from ${root}.`);
  }

  let server = await start();
  const abandon = (): void => void server.kill("SIGQUIT");
  process.once("exit", abandon);
  const halt = async (): Promise<unknown> => server.kill("SIGQUIT") && once(server, "exit");
  const [row] = await sql<{ version: string }>(url, "select current_setting('server_version') as version");
  return {
    url,
    version: row?.version ?? "",
    cpuMs: () => ticksOf(server.pid ?? 0) * 10,
    async crash(downMs) {
      await halt();
      await setTimeout(downMs);
      server = await start();
    },
    async stop() {
      process.off("exit", abandon);
      await halt();
      fs.rmSync(root, { recursive: true, force: true });
    },
  };
}
