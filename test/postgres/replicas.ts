import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { account, freePort, program, sql, startPostgres } from "../../bench/support/postgres.ts";
import { eventually } from "./support.ts";

/** A primary with one synchronous standby. After a failover the standby answers at the primary's URL. */
export async function primaryAndStandby(settings: Record<string, string> = {}) {
  const primary = await startPostgres({ synchronous_standby_names: "*", ...settings });
  const { url } = primary;
  const cwd = fs.mkdtempSync(join(tmpdir(), "stp-standby-"));
  const user = account();
  if (user) fs.chownSync(cwd, user.uid, user.gid);
  let standby: ChildProcess | undefined;
  let promoted = false;

  function startStandby(port: number | string) {
    const args = ["-D", "data", "-p", String(port), "-h", "127.0.0.1", "-k", ""];
    standby = spawn(program("postgres"), args, { ...user, cwd, stdio: "ignore" });
  }
  async function stopStandby() {
    if (standby?.kill("SIGQUIT")) await once(standby, "exit");
  }
  onTestFinished(async () => {
    await stopStandby();
    if (!promoted) await primary.stop();
    fs.rmSync(cwd, { recursive: true });
  });

  const flags = ["-D", "data", "-d", url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"];
  execFileSync(program("pg_basebackup"), flags, { ...user, cwd, stdio: "pipe" });
  startStandby(await freePort());
  const until = (condition: string) => eventually(() => sql(url, `select 1 / (${condition})::int`));
  await until("exists (select from pg_stat_replication where sync_state = 'sync')");

  return {
    url,
    stopStandby,
    restartPrimary: () => primary.crash(0),
    /** The commits of a wallet's records that are waiting for the standby. */
    waiting: () =>
      sql<{ pid: number; began: string }>(
        url,
        "select pid, query_start::text as began from pg_stat_activity where wait_event = 'SyncRep' and query ~ 'stp.commit'",
      ),
    async failOver() {
      await primary.stop();
      promoted = true;
      await eventually(() => {
        // A server exits at once if the old one's processes still hold its port or its shared memory.
        if (standby?.exitCode !== null || standby.killed) startStandby(new URL(url).port);
        return sql(url, "select 1 / pg_promote()::int");
      });
    },
  };
}
