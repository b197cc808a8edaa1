import { Point, verify } from "@noble/secp256k1";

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
