import { crypto } from "bitcoinjs-lib";
import { pointAddScalar, pointFromScalar } from "./secp256k1.ts";
import { fromHex, multisigScript, p2wsh, sha256, toHex } from "./scripts.ts";
import { compactSize } from "./serialize.ts";

const ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;
const scalar = (bytes: Uint8Array): bigint => BigInt(`0x${toHex(bytes)}`) % ORDER;
const bytesOf = (value: bigint): Uint8Array => fromHex((value % ORDER).toString(16).padStart(64, "0"));

function finite(point: Uint8Array | null): Uint8Array {
  if (!point) throw new Error("a key is the point at infinity");
  return point;
}

export interface KeyPair {
  secret: Uint8Array;
  pubkey: Uint8Array;
}

export interface Multisig {
  signers: KeyPair[];
  witnessScript: string;
  script: string;
}

function keyPair(value: bigint): KeyPair {
  const secret = bytesOf(value);
  return { secret, pubkey: finite(pointFromScalar(secret)) };
}

function tapTweak(pubkey: Uint8Array, root: Uint8Array = new Uint8Array()): bigint {
  return scalar(crypto.taggedHash("TapTweak", Buffer.concat([pubkey.subarray(1), root])));
}

function outputKey(pubkey: Uint8Array, root?: Uint8Array): Uint8Array {
  return finite(pointAddScalar(Uint8Array.of(2, ...pubkey.subarray(1)), bytesOf(tapTweak(pubkey, root))));
}

/** The BIP 86 key-path output of a compressed public key. */
export const taprootScript = (pubkey: Uint8Array): string => `5120${toHex(outputKey(pubkey).subarray(1))}`;

/** A taproot output with one script leaf. */
export interface Envelope {
  script: string;
  leafHash: Uint8Array;
  controlBlock: string;
}

const LEAF_VERSION = 0xc0;

function envelope(pubkey: Uint8Array, tapscript: Buffer): Envelope {
  const leafHash = crypto.taggedHash(
    "TapLeaf",
    Buffer.of(LEAF_VERSION, ...compactSize(tapscript.length), ...tapscript),
  );
  const key = outputKey(pubkey, leafHash);
  const controlBlock = toHex(Uint8Array.of(LEAF_VERSION + Number(key[0] === 3), ...pubkey.subarray(1)));
  return { script: `5120${toHex(key.subarray(1))}`, leafHash, controlBlock };
}

function multisig(...signers: KeyPair[]): Multisig {
  const witnessScript = multisigScript(signers.map(({ pubkey }) => pubkey));
  return {
    signers: signers.toSorted((a, b) => Buffer.compare(a.pubkey, b.pubkey)),
    witnessScript,
    script: p2wsh(witnessScript),
  };
}

/** Whose commitment: the wallet's is `local`, the Core Node's `remote`. */
export type Side = "local" | "remote";

/** Every key of one devnet. Anyone who knows the seed knows them all, so they must never hold real money. */
export class Keys {
  readonly wallet: KeyPair;
  readonly walletScript: string;
  readonly coreScript: string;
  readonly channel: Multisig;
  /** The Core Node's own channel with the bootstrap node, which takes its fees and backs its contract. */
  readonly contract: Multisig;
  readonly core: KeyPair;
  /** Signs every reveal. The real wallet makes a new key each time. */
  readonly inscriber: KeyPair;
  readonly inscriberScript: string;
  readonly faucetScript: string;
  readonly #envelopes = new Map<string, Envelope>();
  readonly #derived = new Map<string, KeyPair>();
  readonly #strangers = new Map<string, string>();

  constructor(readonly seed: number) {
    this.wallet = this.#named("wallet");
    this.core = this.#named("core");
    this.walletScript = taprootScript(this.wallet.pubkey);
    this.coreScript = taprootScript(this.core.pubkey);
    this.inscriber = this.#named("inscriber");
    this.inscriberScript = taprootScript(this.inscriber.pubkey);
    this.faucetScript = taprootScript(this.#named("faucet").pubkey);
    this.channel = multisig(this.wallet, this.core);
    this.contract = multisig(this.core, this.#named("bootstrap"));
  }

  /** The key that signs for one of the devnet's own P2TR addresses. */
  outputKey(script: string): KeyPair {
    return this.#cached(`output ${script}`, () => {
      const owners = [this.wallet, this.core, this.inscriber, this.#named("faucet")];
      const owner = owners.find(({ pubkey }) => taprootScript(pubkey) === script);
      if (!owner) throw new Error(`the devnet has no key for ${script}`);
      const { secret, pubkey } = owner;
      return (pubkey[0] === 2 ? scalar(secret) : ORDER - scalar(secret)) + tapTweak(pubkey);
    });
  }

  envelope(tapscript: string): Envelope {
    const made = this.#envelopes.get(tapscript) ?? envelope(this.inscriber.pubkey, fromHex(tapscript));
    this.#envelopes.set(tapscript, made);
    return made;
  }

  strangerScript(label: string): string {
    const script = this.#strangers.get(label) ?? taprootScript(this.#named(`stranger ${label}`).pubkey);
    this.#strangers.set(label, script);
    return script;
  }

  /** BOLT 3's revocation key. As in the real wallet it depends on the height alone, so it repeats after a reopen. */
  revocation(side: Side, height: number): KeyPair {
    return this.#cached(`${side} revocation ${height}`, () => {
      const base = this.#named(`revocation base against ${side}`);
      const commit = this.#named(`${side} commitment ${height}`);
      return (
        scalar(base.secret) * scalar(sha256(base.pubkey, commit.pubkey)) +
        scalar(commit.secret) * scalar(sha256(commit.pubkey, base.pubkey))
      );
    });
  }

  multisigFor(script: string): Multisig | undefined {
    return [this.channel, this.contract].find((candidate) => candidate.script === script);
  }

  #named(name: string): KeyPair {
    return this.#cached(name, () => scalar(sha256(`stp devnet ${this.seed} ${name}`)));
  }

  #cached(name: string, derive: () => bigint): KeyPair {
    const pair = this.#derived.get(name) ?? keyPair(derive());
    this.#derived.set(name, pair);
    return pair;
  }
}

const REMEMBERED_SEEDS = 16;
const recent = new Map<number, Keys>();

/** Curve arithmetic is most of the devnet's running time, so devnets with one seed share their keys. */
export function keysFor(seed: number): Keys {
  const keys = recent.get(seed) ?? new Keys(seed);
  if (recent.size >= REMEMBERED_SEEDS && !recent.has(seed)) recent.clear();
  recent.set(seed, keys);
  return keys;
}
