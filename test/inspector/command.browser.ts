import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { accounts } from "../../src/store/owner.ts";
import { emptyDatabase, noServer, open } from "../postgres/support.ts";
import { newFolder } from "../support/command.ts";
import { inspect } from "./support.ts";

type Folder = ReturnType<typeof newFolder>;
const filesOf = ({ root }: Folder) => fs.readdirSync(root, { recursive: true }).sort();
const totalAt = async (url: string) => JSON.parse(await (await fetch(`${url}api/operations`)).text()).total;
/** Neither command calls it. */
const EVM = { SATO_RPC_URL_BASE: "http://127.0.0.1:8545" };

describe("stp inspect", () => {
  it("refuses an earlier run's token on the same port, and says where the new one is", async () => {
    const folder = newFolder();
    const first = await inspect(folder);
    // As an open page does.
    await fetch(`${first.url}api/reconnect-key`);
    first.server.kill("SIGINT");
    await once(first.server, "exit");
    const { url } = await inspect(folder, `--port ${new URL(first.url).port}`);
    const old = await fetch(first.url);
    expect([old.status, await old.text()]).toEqual([403, expect.stringContaining("stp inspect")]);
    const sealed = await fetch(new URL("/reconnect?nonce=1", url));
    expect(sealed.status).toBe(200);
    expect(await sealed.text()).not.toContain(new URL(url).pathname.slice(1, -1));
    expect(await totalAt(url)).toBe(0);
  });

  it.each<[string, (folder: Folder) => unknown]>([
    ["nothing configured", () => undefined],
    ["an EVM chain", (folder) => Object.assign(folder.env, EVM)],
    ["an EVM chain on testnet", (folder) => (Object.assign(folder.env, EVM), folder.policy({ network: "testnet" }))],
    [
      "a setup module and a wallet that has never been asked",
      (folder) => {
        fs.writeFileSync(join(folder.cwd, "setup.mjs"), "export default {};");
        folder.env.STP_SETUP = "setup.mjs";
        return folder.serve();
      },
    ],
  ])("creates no file with %s", async (_, configure) => {
    const folder = newFolder();
    await configure(folder);
    const before = filesOf(folder);
    expect(await totalAt((await inspect(folder)).url)).toBe(0);
    expect(filesOf(folder)).toEqual(before);
  });

  it.skipIf(noServer)("claims no account in a database, and starts no devnet for one", async () => {
    const STP_DATABASE_URL = await emptyDatabase();
    const folder = newFolder({ ...EVM, STP_DATABASE_URL });
    expect((await folder.stp("inspect")).stderr).toContain("no devnet has run in this folder");
    folder.policy({ network: "testnet" });
    expect(await totalAt((await inspect(folder)).url)).toBe(0);
    const store = (await open(STP_DATABASE_URL)).store({ network: "testnet", account: "default" });
    expect(await store.transact((tx) => tx.list(accounts))).toEqual([]);
    expect(filesOf(folder)).toEqual(["work", "work/policy.json"]);
  });

  it("finds the state that an engine makes later, as stp export does", async () => {
    const folder = newFolder(EVM);
    expect((await folder.stp("export --all")).stderr).toContain("no operation to export");
    expect(filesOf(folder)).toEqual(["work"]);
    const { url } = await inspect(folder);
    await folder.stp("run stp.open --amount-sats 50000 --no-wait");
    expect(await totalAt(url)).toBe(1);
  });
});
