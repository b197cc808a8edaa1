import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { account, freePort, sql, startPostgres } from "../../bench/support/postgres.ts";
import { connectDatabase } from "../../src/postgres.ts";
import { newFolder } from "../support/command.ts";
import { emptyDatabase, eventually, noServer, open, WALLET } from "./support.ts";

const PGBOUNCER = "/usr/sbin/pgbouncer";

/** A folder that the account of the servers can write to. */
function serverFolder() {
  const [dir, user] = [fs.mkdtempSync(join(tmpdir(), "stp-server-")), account()];
  if (user) fs.chownSync(dir, user.uid, user.gid);
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** The URL of the same database through a new PgBouncer. */
async function pooled(url: string, settings: object) {
  const [dir, port, target] = [serverFolder(), await freePort(), new URL(url)];
  const all = { listen_addr: "127.0.0.1", listen_port: port, unix_socket_dir: "", ...settings };
  const lines = Object.entries({ ...all, auth_type: "scram-sha-256", auth_file: "users" }).map((it) => it.join("="));
  const databases = `[databases]\n* = host=127.0.0.1 port=${target.port}`;
  fs.writeFileSync(join(dir, "users"), `"${target.username}" "${target.password}"`);
  fs.writeFileSync(join(dir, "pgbouncer.ini"), `${databases}\n[pgbouncer]\n${lines.join("\n")}\n`);
  const child = spawn(PGBOUNCER, ["pgbouncer.ini"], { ...account(), cwd: dir, stdio: "ignore" });
  onTestFinished(async () => void (child.kill("SIGKILL") && (await once(child, "exit"))));
  target.port = String(port);
  await eventually(() => sql(target.href, "select"));
  return target.href;
}

describe.skipIf(noServer)("a server's socket", () => {
  it("is reached by a URL with a login and no host, from the library and the command", async () => {
    const dir = serverFolder();
    const server = await startPostgres({ unix_socket_directories: dir });
    onTestFinished(() => server.stop());
    const { password, port } = new URL(server.url);
    const url = `postgres://postgres:${password}@/postgres?host=${dir}&port=${port}`;
    const database = await open(url);
    await database.enrol([WALLET]);
    expect(await database.retire(WALLET)).toBe(true);
    const callers = "select distinct client_port from pg_stat_activity where application_name = 'stp-engine'";
    expect(await sql(server.url, callers)).toEqual([{ client_port: -1 }]);

    const folder = newFolder({ STP_DATABASE_URL: url });
    await folder.serve();
    expect(await folder.json("run stp.open --amount-sats 50000")).toMatchObject({ result: { outcome: "confirmed" } });
    folder.env.STP_DATABASE_URL = url.replace(dir, `${dir}/none`);
    const { stderr } = await folder.stp("status");
    expect(stderr).toContain(`The database at ${dir}/none/postgres cannot be used`);
    expect(stderr).not.toContain(password);
  });
});

describe.skipIf(noServer || !fs.existsSync(PGBOUNCER))("PgBouncer", () => {
  it.each([
    { pool_mode: "transaction" },
    { pool_mode: "transaction", default_pool_size: 1 },
    { pool_mode: "transaction", server_round_robin: 1 },
    { pool_mode: "statement" },
  ])("is refused by name before anything is created, with %j", async (settings) => {
    const direct = await emptyDatabase();
    const url = await pooled(direct, settings);
    // A pool that is in use has several sessions to choose from.
    await Promise.all([1, 2, 3].map(() => sql(url, "select pg_sleep(0.1)")));
    await expect(connectDatabase(url, { connections: 1 })).rejects.toMatchObject({
      code: "not_configured",
      message: expect.stringMatching(/transaction mode, such as PgBouncer.*session mode/),
    });
    expect(await sql(direct, "select from pg_namespace where nspname = 'stp'")).toEqual([]);
  });

  it("serves in session mode", async () => {
    const folder = newFolder({ STP_DATABASE_URL: await pooled(await emptyDatabase(), { pool_mode: "session" }) });
    await folder.serve();
    expect(await folder.json("run stp.open --amount-sats 50000")).toMatchObject({ result: { outcome: "confirmed" } });
  });
});
