import { requireUnbundled } from "../../../common/installed.ts";

export const { pointAddScalar, pointFromScalar, sign, signSchnorr } = requireUnbundled(
  "tiny-secp256k1",
  "The STP devnet",
) as typeof import("tiny-secp256k1");
