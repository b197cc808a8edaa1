import { Point, verify } from "@noble/secp256k1";
import { crypto } from "bitcoinjs-lib";

/** A taproot output whose key is not on the curve can never be spent. */
export function isXOnlyPoint(x: Uint8Array): boolean {
  try {
    return x.length === 32 && !Point.fromBytes(Uint8Array.of(2, ...x)).is0();
  } catch {
    return false;
  }
}

export const verifyEcdsa = (signature: Uint8Array, sighash: Uint8Array, key: Uint8Array): boolean =>
  verify(signature, sighash, key, { prehash: false });

/** BIP 86: the output key of a taproot address with no scripts. */
export function taprootKey(publicKey: Uint8Array): Uint8Array {
  const x = publicKey.slice(1);
  const tweak = BigInt(`0x${Buffer.from(crypto.taggedHash("TapTweak", x)).toString("hex")}`);
  return Point.fromBytes(Uint8Array.of(2, ...x))
    .add(Point.BASE.multiply(tweak))
    .toBytes(true)
    .slice(1);
}
