import { Point, verify } from "@noble/secp256k1";
import { initEccLib } from "bitcoinjs-lib";

const lift = (x: Uint8Array): Point => Point.fromBytes(Uint8Array.of(2, ...x));

function isXOnlyPoint(x: Uint8Array): boolean {
  try {
    return x.length === 32 && !lift(x).is0();
  } catch {
    return false;
  }
}

/** bitcoinjs-lib reads a taproot address only once it has these two functions. */
export function enableTaproot(): void {
  initEccLib(eccLib, { DANGER_DO_NOT_VERIFY_ECCLIB: true });
}

const eccLib = {
  isXOnlyPoint,
  xOnlyPointAddTweak(x: Uint8Array, tweak: Uint8Array): { parity: 0 | 1; xOnlyPubkey: Uint8Array } | null {
    const bytes = lift(x)
      .add(Point.BASE.multiply(BigInt(`0x${Buffer.from(tweak).toString("hex")}`)))
      .toBytes(true);
    return { parity: bytes[0] === 3 ? 1 : 0, xOnlyPubkey: bytes.slice(1) };
  },
};

export const verifyEcdsa = (signature: Uint8Array, sighash: Uint8Array, key: Uint8Array): boolean =>
  verify(signature, sighash, key, { prehash: false });
