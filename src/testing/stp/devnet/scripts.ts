import QuickLRU from "quick-lru";
import { hash } from "node:crypto";
import { address as addresses, networks, opcodes as OP, script as scripts } from "bitcoinjs-lib";
import type { Chain } from "./state.ts";

const NETWORKS = { devnet: networks.regtest, testnet: networks.testnet, mainnet: networks.bitcoin };

export const toHex = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
export const fromHex = (hex: string): Buffer => Buffer.from(hex, "hex");
export const toBase64 = (hex: string): string => fromHex(hex).toString("base64");

export function sha256(...parts: (Uint8Array | string)[]): Buffer {
  return hash("sha256", Buffer.concat(parts.map((part) => Buffer.from(part))), "buffer");
}

/** `ops` are opcodes and data pushes; the result is hex, as scripts are everywhere in the devnet. */
function compile(...ops: (number | Uint8Array)[]): string {
  return toHex(scripts.compile(ops));
}

const sortKeys = (keys: Uint8Array[]): Uint8Array[] => keys.toSorted((a, b) => Buffer.compare(a, b));

const twoOfTwo = (keys: Uint8Array[]): (number | Uint8Array)[] => [
  OP.OP_2,
  ...sortKeys(keys),
  OP.OP_2,
  OP.OP_CHECKMULTISIG,
];
const afterDelay = (csv: number): (number | Uint8Array)[] => [
  scripts.number.encode(csv),
  OP.OP_CHECKSEQUENCEVERIFY,
  OP.OP_DROP,
];

export const multisigScript = (keys: Uint8Array[]): string => compile(...twoOfTwo(keys));
export const p2wsh = (witnessScript: string): string => `0020${toHex(sha256(fromHex(witnessScript)))}`;

export function clientDelayedScript(revocation: Uint8Array, csv: number, client: Uint8Array): string {
  return compile(OP.OP_IF, revocation, OP.OP_ELSE, ...afterDelay(csv), client, OP.OP_ENDIF, OP.OP_CHECKSIG);
}

export function serverDelayedScript(revocation: Uint8Array, csv: number, keys: Uint8Array[]): string {
  return compile(OP.OP_IF, revocation, OP.OP_CHECKSIG, OP.OP_ELSE, ...afterDelay(csv), ...twoOfTwo(keys), OP.OP_ENDIF);
}

/** From satoshinet indexer/common/transcend.go. */
const CONTENT_TYPES = { channelId: 0, ascending: 1, descending: 2, performAction: 20, invokeContract: 22 };

/** A SatoshiNet data output: OP_RETURN, the SAT20 magic number, a content type and a payload. */
export function markerScript(type: keyof typeof CONTENT_TYPES, payload: string | Uint8Array): string {
  return compile(OP.OP_RETURN, OP.OP_16, scripts.number.encode(CONTENT_TYPES[type]), Buffer.from(payload));
}

export const isOpReturn = (script: string): boolean => script.startsWith("6a");

/** The input script of an anchor: the L1 outpoint, who holds it, its value, its assets and the invoice signature. */
export function anchorScript(outpoint: string, witnessScript: string, value: bigint, assets?: Buffer): string {
  const digits: number[] = [];
  for (let rest = value; rest > 0n; rest >>= 8n) digits.push(Number(rest & 0xffn));
  if ((digits.at(-1) ?? 0) >= 0x80) digits.push(0);
  return compile(
    Buffer.from(outpoint),
    fromHex(witnessScript),
    Buffer.from(digits),
    assets ?? OP.OP_0,
    Buffer.alloc(71),
  );
}

// Taproot is handled here because bitcoinjs-lib needs a process-wide curve library for it.
const encoded = new QuickLRU<string, string>({ maxSize: 256 });

export function addressOf(script: string, chain: Chain): string {
  const address = encoded.get(`${chain} ${script}`) ?? encodeAddress(script, chain);
  encoded.set(`${chain} ${script}`, address);
  return address;
}

function encodeAddress(script: string, chain: Chain): string {
  return script.startsWith("5120")
    ? addresses.toBech32(fromHex(script.slice(4)), 1, NETWORKS[chain].bech32)
    : addresses.fromOutputScript(fromHex(script), NETWORKS[chain]);
}

/** Remembered, since every read of an indexer names an address. */
const decoded = new QuickLRU<string, string | undefined>({ maxSize: 256 });

/** The output script of an address, or undefined when it is not an address of this chain. */
export function scriptOf(address: string, chain: Chain): string | undefined {
  const key = `${chain} ${address}`;
  if (!decoded.has(key)) decoded.set(key, decodeAddress(address, chain));
  return decoded.get(key);
}

function decodeAddress(address: string, chain: Chain): string | undefined {
  const network = NETWORKS[chain];
  const lower = address.toLowerCase();
  try {
    if (!lower.startsWith(`${network.bech32}1`)) return toHex(addresses.toOutputScript(address, network));
    const { version, data } = addresses.fromBech32(address);
    if (version === 1 && data.length === 32) return `5120${toHex(data)}`;
    return version === 0 ? toHex(addresses.toOutputScript(lower, network)) : undefined;
  } catch {
    return undefined;
  }
}
