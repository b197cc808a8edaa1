import { Transaction, script as scripts } from "bitcoinjs-lib";
import QuickLRU from "quick-lru";
import { sign, signSchnorr } from "./secp256k1.ts";
import type { KeyPair, Keys } from "./keys.ts";
import { fromHex, toHex } from "./scripts.ts";
import { compactSize, serialize } from "./serialize.ts";
import type { Coin, Tx } from "./state.ts";
import { toWire } from "./transaction.ts";

/** Zero auxiliary randomness keeps Schnorr signatures the same from run to run. */
const NO_AUX = new Uint8Array(32);
const BLANK_SCHNORR = "00".repeat(64);
const BLANK_ECDSA = "00".repeat(71);

/** Whose signatures go into a 2-of-2 witness: both, or only those of the party with this key. */
export type Signers = "both" | KeyPair;

const REMEMBERED = 2048;

/** A transaction is shown at every poll, and its id fixes all that is made from it. */
function memo<T>(): (name: string, make: () => T) => T {
  const made = new QuickLRU<string, T>({ maxSize: REMEMBERED });
  return (name, make) => {
    const known = made.get(name);
    if (known !== undefined) return known;
    const value = make();
    made.set(name, value);
    return value;
  };
}

const digests = memo<Uint8Array>();
const witnesses = memo<string[][]>();
const hexes = memo<string>();
const vsizes = memo<number>();
const nameOf = ({ txid }: Tx, signers: Signers): string =>
  `${txid} ${signers === "both" ? signers : toHex(signers.pubkey)}`;

function l1Witnesses(tx: Tx, keys: Keys, signers: Signers): string[][] {
  let parsed: Transaction | undefined;
  const unsigned = (): Transaction => (parsed ??= Transaction.fromBuffer(serialize(toWire(tx))));
  return tx.inputs.map((input, index) => {
    const ecdsa = (witnessScript: string, { secret }: KeyPair): string => {
      // Both parties sign the same digest.
      const digest = digests(`${tx.txid} ${index}`, () =>
        unsigned().hashForWitnessV0(index, fromHex(witnessScript), input.value, Transaction.SIGHASH_ALL),
      );
      return toHex(scripts.signature.encode(sign(digest, secret), Transaction.SIGHASH_ALL));
    };
    if (tx.claim) {
      const { side, height, witnessScript, revoked } = tx.claim;
      if (revoked) return [ecdsa(witnessScript, keys.revocation(side, height)), "01", witnessScript];
      if (side === "local") return [ecdsa(witnessScript, keys.wallet), "", witnessScript];
      return ["", ...keys.contract.signers.map((key) => ecdsa(witnessScript, key)), "", witnessScript];
    }
    const multisig = keys.multisigFor(input.script);
    if (multisig) {
      const signs = (key: KeyPair): boolean => signers === "both" || signers === key;
      const signatures = multisig.signers.map((key) => (signs(key) ? ecdsa(multisig.witnessScript, key) : ""));
      return ["", ...signatures, multisig.witnessScript];
    }
    const spentScripts = tx.inputs.map(({ script }) => fromHex(script));
    const spentValues = tx.inputs.map(({ value }) => value);
    const signature = ({ secret }: KeyPair, leafHash?: Uint8Array): string => {
      const digest = unsigned().hashForWitnessV1(
        index,
        spentScripts,
        spentValues,
        Transaction.SIGHASH_DEFAULT,
        leafHash,
      );
      return toHex(signSchnorr(digest, secret, NO_AUX));
    };
    if (tx.tapscript === undefined) return [signature(keys.outputKey(input.script))];
    const { leafHash, controlBlock } = keys.envelope(tx.tapscript);
    return [signature(keys.inscriber, leafHash), tx.tapscript, controlBlock];
  });
}

/** L2 witnesses have the real shape and redeem script, with zeros for signatures. */
export function blankWitnesses(tx: Tx, keys: Keys): string[][] {
  return tx.inputs.map(({ script }) => {
    const multisig = keys.multisigFor(script);
    return multisig ? ["", BLANK_ECDSA, BLANK_ECDSA, multisig.witnessScript] : [BLANK_SCHNORR];
  });
}

export function witnessesOf(tx: Tx, keys: Keys, signers: Signers = "both"): string[][] {
  if (tx.layer === "l2") return blankWitnesses(tx, keys);
  return witnesses(nameOf(tx, signers), () => l1Witnesses(tx, keys, signers));
}

export function hexOf(tx: Tx, keys: Keys, signers: Signers = "both"): string {
  return hexes(`${keys.seed} ${nameOf(tx, signers)}`, () =>
    serialize(toWire(tx), witnessesOf(tx, keys, signers)).toString("hex"),
  );
}

/** The size once signed, without signing. An ECDSA signature is counted at its longest, 72 bytes. */
export function vsizeOf(tx: Tx, keys: Keys): number {
  const lengths = ({ script }: Coin): number[] => {
    const { claim, tapscript } = tx;
    if (claim) {
      const signatures = claim.revoked ? [72, 1] : claim.side === "local" ? [72, 0] : [0, 72, 72, 0];
      return [...signatures, claim.witnessScript.length / 2];
    }
    const multisig = keys.multisigFor(script);
    if (multisig) return [0, 72, 72, multisig.witnessScript.length / 2];
    return tapscript === undefined ? [64] : [64, tapscript.length / 2, 33];
  };
  return vsizes(tx.txid, () => {
    const items = tx.inputs.flatMap(lengths).reduce((all, length) => all + compactSize(length).length + length, 0);
    return serialize(toWire(tx)).length + Math.ceil((2 + tx.inputs.length + items) / 4);
  });
}

/** For simulations that spare themselves the signing of every transaction that is looked up. */
export const unsignedHexOf = (tx: Tx, keys: Keys): string =>
  serialize(toWire(tx), blankWitnesses(tx, keys)).toString("hex");
