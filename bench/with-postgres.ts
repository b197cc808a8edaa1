import { spawn } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "./support/postgres.ts";

// Runs a command with a temporary server in STP_TEST_DATABASE_URL.

const [file, ...args] = process.argv.slice(2);
if (!file) throw new Error("Name the command to run.");
const server = await startPostgres({ max_connections: "200" });
try {
  const child = spawn(file, args, { stdio: "inherit", env: { ...process.env, STP_TEST_DATABASE_URL: server.url } });
  const [code] = (await once(child, "exit")) as [number | null];
  process.exitCode = code ?? 1;
} finally {
  await server.stop();
}
