import { address as coder, networks } from "bitcoinjs-lib";
import QuickLRU from "quick-lru";
import type { Parsed } from "../../machines/model/amount.ts";
import type { Place } from "../../machines/model/evidence.ts";
import type { Network } from "../../machines/model/move.ts";
import { fromHex, toHex } from "./bytes.ts";
import { isXOnlyPoint, taprootKey } from "./curve.ts";

const PARAMS = { mainnet: networks.bitcoin, testnet: networks.testnet, devnet: networks.regtest };
const NETWORKS: Network[] = ["mainnet", "testnet", "devnet"];

/** Checking a taproot key takes a square root on the curve, and every read would repeat it. */
const decoded = new QuickLRU<string, Place | null>({ maxSize: 2048 });

function decode(text: string, network: Network): Place | null {
  const key = `${network} ${text}`;
  if (!decoded.has(key)) decoded.set(key, decodeAfresh(text, network));
  return decoded.get(key) ?? null;
}

function decodeAfresh(text: string, network: Network): Place | null {
  try {
    if (!text.toLowerCase().startsWith(`${PARAMS[network].bech32}1`)) {
      return { address: text, script: toHex(coder.toOutputScript(text, PARAMS[network])) };
    }
    // bitcoinjs-lib takes witness versions that anyone could spend today, and needs a global set for taproot.
    const { version, data, prefix } = coder.fromBech32(text);
    const spendable = version === 0 ? [20, 32].includes(data.length) : version === 1 && isXOnlyPoint(data);
    if (!spendable || prefix !== PARAMS[network].bech32) return null;
    return { address: text.toLowerCase(), script: toHex(Uint8Array.of(version && 0x51, data.length, ...data)) };
  } catch {
    return null;
  }
}

export const networkOf = (address: string): Network | undefined => NETWORKS.find((it) => decode(address, it));

export function parseAddress(typed: string, network: Network): Parsed<Place> {
  const text = typed.trim();
  const place = decode(text, network);
  if (place) return { ok: true, value: place };
  const other = networkOf(text);
  const wanted = `give one that starts with ${PARAMS[network].bech32}1`;
  return {
    ok: false,
    reason: other
      ? `is a ${other} address, and this is ${network}; ${wanted}`
      : `is not a valid ${network} address; check it for a typing error, and ${wanted}`,
  };
}

/** For an address that a service gave, on whichever network it belongs to. */
export function placeOf(address: string): Place & { network: Network } {
  for (const network of NETWORKS) {
    const place = decode(address, network);
    if (place) return { network, ...place };
  }
  throw new Error("an address in the reply is not valid");
}

const derived = new QuickLRU<string, string>({ maxSize: 256 });

/** The address that a SAT20 wallet has on both layers. */
export function taprootAddress(publicKey: string, network: Network): string {
  const address =
    derived.get(network + publicKey) ?? coder.toBech32(taprootKey(fromHex(publicKey)), 1, PARAMS[network].bech32);
  derived.set(network + publicKey, address);
  return address;
}
