import { createHash, createPublicKey, verify } from "node:crypto";
import { toBase58 } from "@exodus/bytes/base58.js";
import {
  type Address,
  getAddressDecoder,
  getAddressEncoder,
  getCompiledTransactionMessageDecoder,
  getTransactionDecoder,
  type ReadonlyUint8Array,
  type Transaction,
} from "@solana/kit";
import QuickLRU from "quick-lru";
import { bufferOf, type State } from "./accounts.ts";
import { PROGRAMS } from "./addresses.ts";
import { invalidParams } from "./errors.ts";

const PACKET_BYTES = 1232;
const SIGNATURE_FEE = 5000n;
const MAX_COMPUTE_UNITS = 1_400_000;
export const LOOKUP_TABLE_HEADER_BYTES = 56;

export interface Message {
  version: "legacy" | 0;
  header: { numRequiredSignatures: number; numReadonlySignedAccounts: number; numReadonlyUnsignedAccounts: number };
  staticKeys: Address[];
  blockhash: string;
  instructions: { program: Address; programIdIndex: number; accounts: number[]; data: Buffer }[];
  lookups: { accountKey: Address; writableIndexes: number[]; readonlyIndexes: number[] }[];
}

export interface Submitted extends Message {
  bytes: Buffer;
  decoded: Transaction;
  /** The first signature, which names the transaction. */
  id: string;
  signatures: string[];
  messageHash: string;
}

export interface Loaded {
  writable: Address[];
  readonly: Address[];
}

export const base58 = (bytes: ReadonlyUint8Array): string => toBase58(bufferOf(bytes));

const messageDecoder = getCompiledTransactionMessageDecoder();
const transactionDecoder = getTransactionDecoder();

function deserialize<Value>(read: () => Value): Value {
  try {
    return read();
  } catch {
    throw invalidParams("failed to deserialize solana_transaction::versioned::VersionedTransaction: io error");
  }
}

export function readMessage(bytes: ReadonlyUint8Array): Message {
  const message = deserialize(() => messageDecoder.decode(bytes));
  if (message.version === 1) throw invalidParams("invalid transaction: Transaction version is unsupported");
  const { version, header, staticAccounts } = message;
  const unsound = "invalid transaction: Transaction failed to sanitize accounts offsets correctly";
  if (header.numSignerAccounts <= header.numReadonlySignerAccounts) throw invalidParams(unsound);
  return {
    version,
    header: {
      numRequiredSignatures: header.numSignerAccounts,
      numReadonlySignedAccounts: header.numReadonlySignerAccounts,
      numReadonlyUnsignedAccounts: header.numReadonlyNonSignerAccounts,
    },
    staticKeys: staticAccounts,
    blockhash: message.lifetimeToken,
    instructions: message.instructions.map(({ programAddressIndex, accountIndices = [], data = new Uint8Array() }) => {
      const program = staticAccounts[programAddressIndex];
      if (!program) throw invalidParams(unsound);
      return { program, programIdIndex: programAddressIndex, accounts: accountIndices, data: bufferOf(data) };
    }),
    lookups: (message.version === 0 ? (message.addressTableLookups ?? []) : []).map((lookup) => ({
      accountKey: lookup.lookupTableAddress,
      writableIndexes: [...lookup.writableIndexes],
      readonlyIndexes: [...lookup.readonlyIndexes],
    })),
  };
}

/** Follows `decode_and_deserialize` in Agave's rpc/src/rpc.rs. */
function decodeTransaction(bytes: Buffer): Submitted {
  if (bytes.length > PACKET_BYTES) {
    const type = "solana_transaction::versioned::VersionedTransaction";
    throw invalidParams(`decoded ${type} too large: ${bytes.length} bytes (max: ${PACKET_BYTES} bytes)`);
  }
  const decoded = deserialize(() => transactionDecoder.decode(bytes));
  const signatures = Object.values(decoded.signatures).map((signature) => base58(signature ?? new Uint8Array(64)));
  const messageHash = createHash("sha256").update(bufferOf(decoded.messageBytes)).digest("hex");
  return { ...readMessage(decoded.messageBytes), bytes, decoded, id: signatures[0] ?? "", signatures, messageHash };
}

// The same bytes are simulated and broadcast many times, and reading and verifying them is costly.
const known = new QuickLRU<string, Submitted>({ maxSize: 256 });
const verified = new WeakSet<Submitted>();

export function readTransaction(bytes: Buffer): Submitted {
  const key = bytes.toString("base64");
  const transaction = known.get(key) ?? decodeTransaction(bytes);
  known.set(key, transaction);
  return transaction;
}

export function isSigned(transaction: Submitted): boolean {
  if (!verified.has(transaction) && hasEverySignature(transaction)) verified.add(transaction);
  return verified.has(transaction);
}

function hasEverySignature({ decoded }: Submitted): boolean {
  return Object.entries(decoded.signatures).every(([signer, signature]) => {
    const x = bufferOf(getAddressEncoder().encode(signer as Address)).toString("base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    return signature !== null && verify(null, bufferOf(decoded.messageBytes), key, signature);
  });
}

export function tableAddresses(data: ReadonlyUint8Array): Address[] {
  const length = (data.length - LOOKUP_TABLE_HEADER_BYTES) / 32;
  return Array.from({ length }, (_, index) => getAddressDecoder().decode(data, LOOKUP_TABLE_HEADER_BYTES + 32 * index));
}

/** Agave resolves lookups while it sanitizes, so a bad one is refused even without preflight. */
export function loadAddresses(message: Message, state: State): Loaded {
  const loaded: Loaded = { writable: [], readonly: [] };
  for (const { accountKey, writableIndexes, readonlyIndexes } of message.lookups) {
    const table = state(accountKey);
    if (table?.owner !== PROGRAMS.lookupTable) {
      throw invalidParams("invalid transaction: Transaction loads an address table account that doesn't exist");
    }
    const addresses = tableAddresses(table.data);
    const pick = (index: number): Address => {
      const address = addresses[index];
      if (!address) throw invalidParams("invalid transaction: Transaction address table lookup uses an invalid index");
      return address;
    };
    loaded.writable.push(...writableIndexes.map(pick));
    loaded.readonly.push(...readonlyIndexes.map(pick));
  }
  return loaded;
}

function budgetSetting(message: Message, tag: number, bytes: number): Buffer | undefined {
  return message.instructions.find(
    ({ program, data }) => program === PROGRAMS.computeBudget && data[0] === tag && data.length > bytes,
  )?.data;
}

/** In micro-lamports for each compute unit. */
export const unitPrice = (message: Message): bigint => budgetSetting(message, 3, 8)?.readBigUInt64LE(1) ?? 0n;

/** The priority fee is paid on the limit, used or not. Without one, a built-in instruction counts 3,000 units (SIMD-0170). */
export function feeOf(message: Message): bigint {
  const builtIn = [PROGRAMS.system, PROGRAMS.computeBudget] as Address[];
  const implied = message.instructions.reduce(
    (sum, { program }) => sum + (builtIn.includes(program) ? 3000 : 200_000),
    0,
  );
  const limit = Math.min(budgetSetting(message, 2, 4)?.readUInt32LE(1) ?? implied, MAX_COMPUTE_UNITS);
  const priority = (BigInt(limit) * unitPrice(message) + 999_999n) / 1_000_000n;
  return BigInt(message.header.numRequiredSignatures) * SIGNATURE_FEE + priority;
}

/** Whether it begins by advancing a nonce account that holds what stands in place of its blockhash. */
export function usesDurableNonce(message: Message, state: State): boolean {
  const [first] = message.instructions;
  if (first?.program !== PROGRAMS.system || first.data.toString("hex") !== "04000000") return false;
  const address = message.staticKeys[first.accounts[0] ?? -1];
  const nonce = address && state(address);
  return nonce?.owner === PROGRAMS.system && base58(nonce.data.slice(40, 72)) === message.blockhash;
}
