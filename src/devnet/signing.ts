import { Transaction, script as scripts } from "bitcoinjs-lib";
import { sign, signSchnorr } from "tiny-secp256k1";
import type { KeyPair, Keys } from "./keys.ts";
import { fromHex, toHex } from "./scripts.ts";
import { serialize } from "./serialize.ts";
import type { Tx } from "./state.ts";
import { toWire } from "./transaction.ts";

/** Zero auxiliary randomness keeps Schnorr signatures the same from run to run. */
const NO_AUX = new Uint8Array(32);
const BLANK_SCHNORR = "00".repeat(64);
const BLANK_ECDSA = "00".repeat(71);

/** Whose signatures go into a 2-of-2 witness: both, or only those of the party with this key. */
export type Signers = "both" | KeyPair;

function l1Witnesses(tx: Tx, keys: Keys, signers: Signers): string[][] {
  const unsigned = Transaction.fromBuffer(serialize(toWire(tx)));
  return tx.inputs.map((input, index) => {
    const ecdsa = (witnessScript: string, { secret }: KeyPair): string => {
      const digest = unsigned.hashForWitnessV0(index, fromHex(witnessScript), input.value, Transaction.SIGHASH_ALL);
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
      const digest = unsigned.hashForWitnessV1(index, spentScripts, spentValues, Transaction.SIGHASH_DEFAULT, leafHash);
      return toHex(signSchnorr(digest, secret, NO_AUX));
    };
    if (tx.tapscript === undefined) return [signature(keys.outputKey(input.script))];
    const { leafHash, controlBlock } = keys.envelope(tx.tapscript);
    return [signature(keys.inscriber, leafHash), tx.tapscript, controlBlock];
  });
}

/** L2 witnesses have the real shape and redeem script, with zeros for signatures. */
function blankWitnesses(tx: Tx, keys: Keys): string[][] {
  return tx.inputs.map(({ script }) => {
    const multisig = keys.multisigFor(script);
    return multisig ? ["", BLANK_ECDSA, BLANK_ECDSA, multisig.witnessScript] : [BLANK_SCHNORR];
  });
}

const REMEMBERED_TXS = 4096;
const signed = new Map<string, string[][]>();

export function witnessesOf(tx: Tx, keys: Keys, signers: Signers = "both"): string[][] {
  if (tx.layer === "l2") return blankWitnesses(tx, keys);
  const name = `${tx.txid} ${signers === "both" ? signers : toHex(signers.pubkey)}`;
  const witnesses = signed.get(name) ?? l1Witnesses(tx, keys, signers);
  if (signed.size >= REMEMBERED_TXS) signed.clear();
  signed.set(name, witnesses);
  return witnesses;
}

export function hexOf(tx: Tx, keys: Keys, signers: Signers = "both"): string {
  return serialize(toWire(tx), witnessesOf(tx, keys, signers)).toString("hex");
}

/** For simulations, in which signing every transaction that is looked up would take most of the time. */
export const unsignedHexOf = (tx: Tx, keys: Keys): string =>
  serialize(toWire(tx), blankWitnesses(tx, keys)).toString("hex");
