import QuickLRU from "quick-lru";
import {
  type Address,
  formatEther,
  type Hash,
  type Hex,
  hexToBytes,
  keccak256,
  parseEther,
  parseTransaction,
  recoverTransactionAddress,
  TipAboveFeeCapError,
  toHex,
  type TransactionSerializable,
  type TransactionSerialized,
} from "viem";
import { type AnvilClient, BLOCK_GAS_LIMIT, RpcError } from "./anvil.ts";

/** What an OP Stack chain charges for each transaction on top of its gas. */
export interface Surcharge {
  l1Fee: bigint;
  operatorFee: bigint;
}

interface Pooled {
  raw: Hex;
  hash: Hash;
  from: Address;
  nonce: number;
  gas: bigint;
  feeCap: bigint;
  tip: bigint;
  /** The most that it can take from the sender's balance. */
  cost: bigint;
  fields: TransactionSerializable;
}

const INSUFFICIENT_FUNDS = "insufficient funds for gas * price + value";
const TYPES: Record<string, Hex | undefined> = { legacy: "0x0", eip2930: "0x1", eip1559: "0x2" };

function decode(raw: Hex): TransactionSerializable {
  try {
    return parseTransaction(raw);
  } catch (error) {
    if (error instanceof TipAboveFeeCapError)
      throw new RpcError("max priority fee per gas higher than max fee per gas");
    throw new RpcError("rlp: value size exceeds available input length");
  }
}

/** The checks that need no state: SubmitTransaction in op-geth's internal/ethapi, and txpool.ValidateTransaction. */
function checkAlone({ fields, gas, feeCap, tip }: Pooled, chainId: number): void {
  if (gas * feeCap > parseEther("1")) {
    const fee = Number(formatEther(gas * feeCap)).toFixed(2);
    throw new RpcError(`tx fee (${fee} ether) exceeds the configured cap (1.00 ether)`);
  }
  if (!fields.chainId) throw new RpcError("only replay-protected (EIP-155) transactions allowed over RPC");
  if (!TYPES[fields.type ?? ""]) throw new RpcError("transaction type not supported");
  if (gas > BLOCK_GAS_LIMIT) throw new RpcError("exceeds block gas limit");
  if (fields.chainId !== chainId) throw new RpcError("invalid sender");
  const tokens = hexToBytes(fields.data ?? "0x").reduce((sum, byte) => sum + (byte === 0 ? 1 : 4), 0);
  const intrinsic = (fields.to ? 21_000 : 53_000) + 4 * tokens;
  if (gas < intrinsic) throw new RpcError(`intrinsic gas too low: needed ${intrinsic}, allowed ${gas}`);
  // EIP-7623.
  const floor = 21_000 + 10 * tokens;
  if (gas < floor) throw new RpcError(`insufficient gas for floor data gas cost: gas ${gas}, minimum needed ${floor}`);
  if (tip < 1n) throw new RpcError("transaction underpriced: tip needed 1, tip permitted 0");
}

const outbids = (offer: bigint, old: bigint): boolean => offer > old && offer >= (old * 110n) / 100n;

/**
 * op-geth's transaction pool, with the texts of its core/txpool/validation.go. anvil's own accepts a bump of one wei,
 * rejects what is under the base fee and knows no L1 fee, so it gets a transaction only in the moment of mining it.
 */
export class Pool {
  readonly #waiting = new Map<Hash, Pooled>();
  /** Recovering a sender takes milliseconds, and the same bytes are broadcast many times. */
  readonly #decoded = new QuickLRU<Hex, Pooled>({ maxSize: 256 });
  readonly #client: AnvilClient;
  readonly #surcharge: bigint;

  constructor(client: AnvilClient, surcharge: Surcharge) {
    this.#client = client;
    this.#surcharge = surcharge.l1Fee + surcharge.operatorFee;
  }

  async add(raw: Hex): Promise<Hash> {
    const entry = this.#decoded.get(raw) ?? (await this.#read(raw));
    this.#decoded.set(raw, entry);
    const { hash, from, nonce, cost } = entry;
    if (this.#waiting.has(hash)) throw new RpcError("already known");
    checkAlone(entry, this.#client.chain.id);

    const { next, balance } = await this.#account(from);
    if (nonce < next) throw new RpcError(`nonce too low: next nonce ${next}, tx nonce ${nonce}`);
    if (cost > balance) {
      throw new RpcError(`${INSUFFICIENT_FUNDS}: balance ${balance}, tx cost ${cost}, overshot ${cost - balance}`);
    }
    const queue = this.#from(from);
    const rival = queue.find((other) => other.nonce === nonce);
    const queued = queue.reduce((sum, other) => sum + other.cost, 0n);
    const added = cost - (rival?.cost ?? 0n);
    if (queued + added > balance) {
      const costs = `queued cost ${queued}, tx ${rival ? "bumped" : "cost"} ${added}`;
      throw new RpcError(`${INSUFFICIENT_FUNDS}: balance ${balance}, ${costs}, overshot ${queued + added - balance}`);
    }
    if (rival) {
      const enough = outbids(entry.feeCap, rival.feeCap) && outbids(entry.tip, rival.tip);
      if (!enough) throw new RpcError("replacement transaction underpriced");
      this.#waiting.delete(rival.hash);
    }
    this.#waiting.set(hash, entry);
    return hash;
  }

  /** What a block at this base fee can hold: each sender's run of nonces, as far as it pays and is paid for. */
  async executable(baseFee: bigint): Promise<Hex[]> {
    const chosen: Hex[] = [];
    for (const sender of this.#senders()) {
      let { next, balance } = await this.#account(sender);
      for (const { raw, nonce, feeCap, cost } of this.#from(sender)) {
        if (nonce !== next || feeCap < baseFee || cost > balance) break;
        chosen.push(raw);
        next += 1;
        balance -= cost;
      }
    }
    return chosen;
  }

  /** After a block, geth forgets a transaction whose nonce is used, or whose sender can no longer pay for it. */
  async prune(): Promise<void> {
    for (const sender of this.#senders()) {
      const { next, balance } = await this.#account(sender);
      for (const { hash, nonce, cost } of this.#from(sender)) {
        if (nonce < next || cost > balance) this.#waiting.delete(hash);
      }
    }
  }

  clear(): void {
    this.#waiting.clear();
  }

  /** Transactions behind a gap do not count. */
  async pendingNonce(sender: Address): Promise<number> {
    const next = await this.#client.getTransactionCount({ address: sender });
    return this.#from(sender).reduce((free, { nonce }) => (nonce === free ? free + 1 : free), next);
  }

  /** A waiting transaction as geth's RPCTransaction. */
  describe(hash: Hash): object | undefined {
    const entry = this.#waiting.get(hash);
    if (!entry) return undefined;
    const { fields, from, nonce, gas, feeCap, tip } = entry;
    return {
      blockHash: null,
      blockNumber: null,
      transactionIndex: null,
      hash,
      from: from.toLowerCase(),
      to: fields.to ?? null,
      nonce: toHex(nonce),
      gas: toHex(gas),
      gasPrice: toHex(feeCap),
      ...(fields.type === "eip1559" && { maxFeePerGas: toHex(feeCap), maxPriorityFeePerGas: toHex(tip) }),
      ...(fields.type !== "legacy" && { accessList: fields.accessList ?? [], yParity: toHex(fields.yParity ?? 0) }),
      value: toHex(fields.value ?? 0n),
      input: fields.data ?? "0x",
      type: TYPES[fields.type ?? ""],
      chainId: toHex(this.#client.chain.id),
      // EIP-155 folds the chain id into a legacy transaction's v.
      v: toHex((fields.yParity ?? 0) + (fields.type === "legacy" ? 35 + 2 * this.#client.chain.id : 0)),
      r: fields.r,
      s: fields.s,
    };
  }

  async #read(raw: Hex): Promise<Pooled> {
    const fields = decode(raw);
    const from = await recoverTransactionAddress({ serializedTransaction: raw as TransactionSerialized }).catch(() => {
      throw new RpcError("invalid sender");
    });
    const { nonce = 0, gas = 0n, value = 0n } = fields;
    const feeCap = fields.maxFeePerGas ?? fields.gasPrice ?? 0n;
    const tip = fields.maxPriorityFeePerGas ?? fields.gasPrice ?? 0n;
    const cost = value + gas * feeCap + this.#surcharge;
    return { raw, hash: keccak256(raw), from, nonce, gas, feeCap, tip, cost, fields };
  }

  async #account(address: Address): Promise<{ next: number; balance: bigint }> {
    const [next, balance] = await Promise.all([
      this.#client.getTransactionCount({ address }),
      this.#client.getBalance({ address }),
    ]);
    return { next, balance };
  }

  #senders(): Set<Address> {
    return new Set([...this.#waiting.values()].map(({ from }) => from));
  }

  #from(sender: Address): Pooled[] {
    return [...this.#waiting.values()].filter(({ from }) => from === sender).sort((a, b) => a.nonce - b.nonce);
  }
}
