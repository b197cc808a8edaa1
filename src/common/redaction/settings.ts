import { escape, unescape } from "node:querystring";
import { split } from "shlex";
import { withHost } from "../database-url.ts";
import { isAddress, SETTING_NAME } from "./names.ts";

// A service may quote a login or a key with nothing around it that marks it as one, so the configured ones are kept.

/**
 * The secrets of every engine in the process. A worker shares settings among wallets, so one wallet's error can quote a
 * secret that another's engine noted. The set is global because the command has one copy of this module, and the packs
 * of a setup module have another.
 */
const known = ((globalThis as Record<symbol, Set<string> | undefined>)[Symbol.for("stp-engine.secrets/v1")] ??=
  new Set());

/** Removing a short word or number everywhere would spoil ordinary text. It is still removed in a URL, or when named. */
const isDistinctive = (value: string): boolean => value.length >= (/^([a-z]+|\d+)$/i.test(value) ? 9 : 6);

function keep(value: string): void {
  for (const spelling of [value, unescape(value), escape(value)]) {
    if (isDistinctive(spelling)) known.add(spelling).add(JSON.stringify(spelling).slice(1, -1));
  }
}

/** Providers put a key in the path, where only its look tells it from a route. */
const looksLikeKey = (part: string): boolean =>
  /^[\w=+~%-]{8,}$/.test(part) &&
  (part.length >= 20 || (/\d/.test(part) && /[a-z]/i.test(part))) &&
  !/testnet|mainnet/i.test(part) &&
  !isAddress(part);

function keepOfUrl(given: string): void {
  const text = withHost(given);
  if (!URL.canParse(text)) return;
  const { username, password, protocol, pathname, searchParams } = new URL(text);
  const web = protocol.startsWith("http");
  // With no password, the user's name is the key.
  keep(password || (web ? username : ""));
  if (username || password) keep(Buffer.from(unescape(`${username}:${password}`)).toString("base64"));
  if (web) pathname.split("/").filter(looksLikeKey).forEach(keep);
  for (const [name, value] of searchParams) if (SETTING_NAME.test(name) || (web && looksLikeKey(value))) keep(value);
}

function wordsOf(command: string): string[] {
  try {
    return split(command);
  } catch {
    // Its quotes are wrong, which is reported where the command is set up.
    return command.split(/\s+/);
  }
}

function keepOfCommand(command: string): void {
  const words = wordsOf(command);
  for (const [index, word] of words.entries()) {
    const before = words[index - 1] ?? "";
    const [, name = before.startsWith("-") ? before : "", value = word] = /^([\w-]+)(?:=|: )(.*)$/s.exec(word) ?? [];
    keepOfUrl(value);
    if (/^(-u|--user)$/.test(name)) keep(value.split(":").slice(1).join(":"));
    else if (SETTING_NAME.test(name) || name === "-p") keep(value.replace(/^(Bearer|Basic) /i, ""));
    else if (index > 0 && !value.startsWith("-") && value.length >= 20 && looksLikeKey(value)) keep(value);
  }
}

/** A wallet's command inherits the environment, so any variable that is named as a secret may be quoted back. */
const SECRET_VARIABLE = /(PASS(WORD|WD|PHRASE)|_PASS|SECRET|TOKEN|MNEMONIC|_SEED|_WIF|_KEY)$/;

/** Notes the secret parts of the settings, so that no text shows them from now on. */
export function noteSecretsIn(env: Record<string, string | undefined>): void {
  for (const [name, given] of Object.entries(env)) {
    const value = typeof given === "string" ? given.trim() : "";
    if (/^((STP|SAT20)_\w*(URL|BASE)|SATO_RPC_URL_\w+)$/.test(name)) keepOfUrl(value);
    else if (/^(STP|SAT20)_CLIENT_CMD$/.test(name)) keepOfCommand(value);
    else if (SECRET_VARIABLE.test(name) && !isAddress(value)) keep(value);
  }
}

/** Shorter than this, a secret could be part of a txid or a word by chance, and must stand by itself. */
const UNMISTAKABLE = 12;
const isAlphanumeric = (character = ""): boolean => /[a-z\d]/i.test(character);

export function replaceSettings(text: string, mark: string): string {
  // The longest first, since one secret may contain another.
  const found = [...known].filter((secret) => text.includes(secret)).sort((a, b) => b.length - a.length);
  return found.reduce(
    (rest, secret) =>
      rest.replaceAll(secret, (_secret: string, at: number) =>
        secret.length < UNMISTAKABLE && (isAlphanumeric(rest[at - 1]) || isAlphanumeric(rest[at + secret.length]))
          ? secret
          : mark,
      ),
    text,
  );
}
