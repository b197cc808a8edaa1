import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { entropyToMnemonic } from "@scure/bip39";
import { wordlist } from "@scure/bip39/wordlists/english.js";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { variablesOf } from "../../src/packs/stp/config/settings.ts";
import { messageOf, plainText } from "../../src/common/errors.ts";
import { askService, unless } from "../../src/common/http.ts";
import { newFolder } from "../support/command.ts";
import { newWorld, sats } from "../support/world.ts";
import { SEED } from "../support/seed.ts";
import { textsUnder } from "../support/stored-files.ts";

const PHRASE = "legal winner thank year wave sausage worth useful legal winner thank yellow";
const TXID = "4a5e1e4baab89f3a32518a88c31bc87f618f76673e2cc77ab2127b7afdeda33b";
const ADDRESS = "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0";
const capitalised = (word: string) => word[0]!.toUpperCase() + word.slice(1);

describe("text from outside", () => {
  it.each<[string, (words: string[]) => string]>([
    ["spaces", (words) => words.join(" ")],
    ["capitals and commas", (words) => words.join(", ").toUpperCase()],
    ["a numbered list", (words) => words.map((word, at) => `${at + 1}. ${capitalised(word)}`).join("\r\n")],
    ["a JSON array", (words) => JSON.stringify(words)],
    ["escaped line breaks", (words) => words.join("\\n")],
    ["URL encoding", (words) => words.join("%20")],
    ["hyphens", (words) => words.join("-")],
    ["four letters a word", (words) => words.map((word) => word.slice(0, 4)).join(" ")],
    ["a typing error", (words) => words.with(5, "sausge").join(" ")],
    ["a word missing", (words) => words.slice(1).join(" ")],
  ])("loses a recovery phrase written with %s", (_name, spell) => {
    const entropy = fc.constantFrom(16, 20, 32).chain((size) => fc.uint8Array({ minLength: size, maxLength: size }));
    fc.assert(
      fc.property(entropy, (bytes) => {
        const phrase = spell(entropyToMnemonic(bytes, wordlist).split(" "));
        expect(plainText(`failed for ${phrase} at ${TXID}`)).toMatch(
          new RegExp(`^failed for [^a-zA-Z]*removed[^a-zA-Z]* at ${TXID}$`),
        );
      }),
      { seed: SEED, numRuns: 200 },
    );
  });

  it.each(
    [
      ["Post http://alice:hunter2@node.example:9061/x: EOF", "hunter2"],
      ["dial https://alice:p@ss/w0rd@node.example", "w0rd"],
      ["dial root:hunter2@tcp(db:3306)/wallet", "hunter2"],
      ["GET https://node.example/x?network=test&apikey=abcd&page=2", "abcd"],
      ["GET https://node.example/v3/9aa3d95b3bc440fa88ea12eaa4456161: 401", "9aa3d95b"],
      ['bad request {"old_password":"correct horse","op":"x"}', "horse"],
      ['bad request "{\\"password\\":\\"correct horse\\"}"', "horse"],
      ["request {Password:hunter Op:unlock}", "hunter"],
      ["wrong password: hunter", "hunter"],
      ["passphrase: correct horse battery staple was refused", "staple"],
      ["the password is hunter2", "hunter2"],
      ["wallet --rpcpassword hunter --send", "hunter"],
      ["WALLET_PASS=hunter wallet", "hunter"],
      [`private key ${TXID} is out of range`, TXID],
      [`revocationSecret=${TXID}`, TXID],
      ["Authorization: Bearer abcdefgh", "abcdefgh"],
      ["import 5HueCGU8rMjxEXxiPuD5BDku4MkFqeZyd4dZ1jvhTVqvbTLvyTJ", "5HueCGU8"],
      ["import KwdMAjGmerYanjeui5SHS7JkmpZvVipYvB2LJGU1ZxJwYvP98617", "KwdMAjGm"],
      [`wpkh(tprv${"8ZgxMBicQKsPd".repeat(8)}/0/*)`, "8ZgxMB"],
      [`rejected 02000000000101${TXID.repeat(3)}`, "0200000000"],
      ["cannot finalise cHNidP8BAHUCAAAAASaBcTce3", "AHUCAAAA"],
      ["助记词错误 的 一 是 在 不 了 有 和 人 这 中 大", "不 了"],
      [`${"x ".repeat(135)}${PHRASE}`, "winner"],
      [`${"ab".repeat(500_000)} ${PHRASE}`, "winner"],
    ].map(([text, secret]) => ({ start: text!.slice(0, 60), text: text!, secret: secret! })),
  )("loses the secret in $start", ({ text, secret }) => {
    expect(plainText(text)).not.toContain(secret);
    expect(plainText(plainText(text))).toBe(plainText(text));
    expect(messageOf(new Error(text))).not.toContain(secret);
  });

  it.each([
    `utxo ${TXID}:1 has been locked`,
    `can't find channel ${ADDRESS}`,
    `GET https://indexer.example/btc/testnet/v3/address/summary/${ADDRESS}?start=0: HTTP 502`,
    `GET http://127.0.0.1:8009/btc/rawtx/${TXID}`,
    `public key 02${TXID} does not match`,
    "INVALID_PASSWORD: the password is incorrect",
    "invalid mnemonic: checksum mismatch",
    "unknown token: runes:f:DOG•GO•TO•THE•MOON",
    "Send 5 ordx:f:secret to 1BvBMSEYstWetqTFn5Au4m4GFg7xJaNVN2",
    "please make sure you have enough balance before you try again later",
    "unable to open channel because input amount below dust limit",
    "season pass 2026-27",
    "monthly pass: March",
    "https://shop.example/orders/2026-12-31-order-000123",
    `public key ${TXID}`,
    "Basic authentication is required; write to help@example.com",
  ])("keeps %s as it is", (text) => expect(plainText(text)).toBe(text));

  it.each([`invalid key ${TXID}`, `{"key":"${TXID}"}`, `sk=${TXID}`, "pw=Hunter2!x"])("loses the key in %s", (text) =>
    expect(plainText(text)).toMatch(/^(invalid key |\{"key":"|sk=|pw=)\[removed\]("\})?$/),
  );

  it("may be as large as a reply", () => expect(plainText("a".repeat(16 * 1024 * 1024)).length).toBeLessThan(302));

  it("loses the few characters that JSON.parse quotes", async () => {
    const error = await Promise.resolve(`{"mnemonic": ${PHRASE}}`).then(JSON.parse).catch(messageOf);
    expect(error).not.toContain("legal");
  });

  it.each([
    [{ SAT20_ADAPTER_URL: "http://alice:tr0ub%40dor@wallet.example" }, "tr0ub@dor"],
    [{ SAT20_ADAPTER_URL: "http://bob:pw@wallet.example" }, "Ym9iOnB3"],
    [{ STP_L1_INDEXER_BASE: "https://l1.example/k3yInPath/btc/testnet4" }, "k3yInPath"],
    [{ STP_L2_INDEXER_BASE: "https://l2.example/?key=in-the-query" }, "in-the-query"],
    [{ STP_DATABASE_URL: "postgres://stp:db-l0gin@db.example/stp" }, "db-l0gin"],
    [{ SAT20_CLIENT_CMD: "wallet --password 'open sesame' --network testnet4" }, "open sesame"],
    [{ SAT20_CLIENT_CMD: "curl -H 'X-Api-Key: in-a-header' -d" }, "in-a-header"],
    [{ WALLET_PASSWORD: "inherited-1" }, "inherited-1"],
  ])("loses what %j configures, with nothing around it", (env, secret) => {
    variablesOf(env);
    expect(plainText(`testnet4 rejects ${secret} for ${TXID}`)).toBe(`testnet4 rejects [removed] for ${TXID}`);
  });

  it("is still recognised as a refusal when a secret is among its words", async () => {
    variablesOf({ WALLET_PASSWORD: "no such widget" });
    const reply = () => Promise.resolve({ code: -1, msg: "no such widget" });
    expect(await askService(reply, z.unknown(), "/").catch(unless(/no such widget/))).toBeNull();
  });
});

describe("a secret", () => {
  it("in a wallet's error reaches no output, export, receipt or file of the store", async () => {
    const folder = newFolder();
    folder.env.STP_DIR = join(folder.cwd, "state");
    const devnet = await folder.serve();
    const message = `no fee for ${PHRASE} at http://alice:hunter2@node.example`;
    await devnet.fault({ kind: "error_reply", code: "INVALID_PARAMS", message });
    const run = await folder.stp("run stp.open --amount-sats 50000 --json");
    const exported = await folder.stp(`export ${JSON.parse(run.stdout).result.operationId}`);
    const files = textsUnder(folder.cwd);
    const all = [run.stdout, run.stderr, exported.stdout, ...files].join("\n");
    expect([exported.code, /sausage|hunter2/.test(all)]).toEqual([0, false]);
    expect(run.stdout).toContain("no fee for [removed] at http://[removed]@node.example");
  });

  it("from an indexer's URL is not shown when the indexer quotes it", async () => {
    const server = createServer(({ url }, response) =>
      response.end(JSON.stringify({ code: -1, msg: `${url?.split("/")[1]} is over its quota` })),
    );
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    const folder = newFolder();
    await folder.serve();
    folder.env.STP_L1_INDEXER_BASE = `http://127.0.0.1:${(server.address() as AddressInfo).port}/k3y0fTheIndexer`;
    expect((await folder.stp("doctor")).stdout).toContain("[removed] is over its quota");
  });

  it("in a memo is refused, and not repeated", async () => {
    const { engine } = await newWorld();
    const refusal = await engine.prepare("stp.enter", sats(5_000, { memo: PHRASE })).catch(messageOf);
    expect(refusal).toMatch(/memo: seems to hold a password, a key or a recovery phrase/);
    expect(refusal).not.toContain("sausage");
  });
});
