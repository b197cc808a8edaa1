import { z } from "zod";
import { messageFaultSchema, serviceSchema } from "./fault-schema.ts";

export const STATE_VERSION = 1;

export const chainSchema = z.enum(["devnet", "testnet", "mainnet"]);
export type Chain = z.infer<typeof chainSchema>;

export const withheldSchema = z.enum([
  "reservation_ids",
  "finished_reservations",
  "peer_state",
  "state_backup",
  "commitment_hex",
]);
export type Withheld = z.infer<typeof withheldSchema>;

export const satsSchema = z
  .string()
  .regex(/^\d{1,16}$/, "expected a whole number of sats as a decimal string")
  .transform((text) => BigInt(text));

const txid = z.string().length(64);

const outputSchema = z.object({ script: z.string(), value: satsSchema });
export type Output = z.infer<typeof outputSchema>;

const coinSchema = outputSchema.extend({ outpoint: z.string() });
export type Coin = z.infer<typeof coinSchema>;

/** The script that holds a commitment's outputs for its owner. */
const delaySchema = z.object({
  side: z.enum(["local", "remote"]),
  height: z.int(),
  csvDelay: z.int(),
  witnessScript: z.string(),
});
export type Delay = z.infer<typeof delaySchema>;

/** Kept unsigned: signatures are deterministic, so they are made only when someone asks for the bytes. */
const txSchema = z.object({
  txid,
  layer: z.enum(["l1", "l2"]),
  kind: z.enum([
    "coinbase",
    "funding",
    "splicing_in",
    "splicing_out",
    "closing",
    "local_commitment",
    "remote_commitment",
    "punish",
    "punish_sweep",
    "sweep",
    "server_punish",
    "server_sweep",
    "payment",
    "contract_payment",
    "replacement",
    "anchor",
    "deanchor",
    "unlock",
    "lock",
    "withdraw",
  ]),
  version: z.int(),
  inputs: z.array(coinSchema),
  outputs: z.array(outputSchema),
  /** The input script of a transaction that spends nothing: a coinbase or an anchor. */
  mintScript: z.string().optional(),
  lockTime: z.int().optional(),
  /** For a commitment, its owner's script. */
  delay: delaySchema.optional(),
  /** For a punish or a sweep, the script that it spends and by which branch. */
  claim: delaySchema.extend({ revoked: z.boolean() }).optional(),
  /** For a splice, the outputs that carry on what was anchored before it. */
  continuations: z.array(z.int()).optional(),
  /** What the Core Node earns by this transaction. */
  serviceFee: satsSchema.optional(),
  /** For an anchor or de-anchor, its counterpart on L1. */
  crossing: z
    .object({ script: z.string(), operation: z.string(), l1TxId: txid, l1Outpoints: z.array(z.string()) })
    .optional(),
});
export type Tx = z.infer<typeof txSchema>;

const blocksSchema = z.object({
  height: z.int(),
  /** Every transaction that the node knows, parents first. A null height is the mempool. */
  entries: z.record(z.string(), z.object({ height: z.int().nullable(), time: z.number() })),
  nextBlockAt: z.number().nullable(),
});
export type Blocks = z.infer<typeof blocksSchema>;

/** Both parties hold the channel as the client sees it: `local` is always the wallet's balance. */
const channelSchema = z.object({
  status: z.int(),
  height: z.int(),
  openedAt: z.int(),
  csvDelay: z.int(),
  local: satsSchema,
  remote: satsSchema,
  chanPoint: coinSchema,
  fundingUtxos: z.array(coinSchema),
  utxosL2: z.array(coinSchema),
  pendingUtxosL2: z.array(coinSchema),
  lastPaymentId: z.string(),
  localCommitment: z.string(),
  remoteCommitment: z.string(),
  sweep: txid.optional(),
});
export type Channel = z.infer<typeof channelSchema>;

const reserved = { id: z.int(), status: z.int() };
const reservationSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["open", "splicing_in", "splicing_out", "close"]), ...reserved, l1: txid, l2: txid }),
  z.object({ kind: z.literal("force_close"), ...reserved, l1: txid, l2: txid.optional() }),
  z.object({ kind: z.enum(["pay", "expand"]), ...reserved, l2: txid }),
  z.object({
    kind: z.literal("lock_with_expand"),
    ...reserved,
    shortfall: satsSchema,
    feeRate: z.int(),
    /** The transaction that the action is waiting for. */
    awaited: txid,
    steps: z.array(z.object({ action: z.enum(["lock", "withdraw", "expand"]), txid })),
  }),
]);
export type Reservation = z.infer<typeof reservationSchema>;

const partySchema = z.object({
  channel: channelSchema.nullable(),
  reservations: z.array(reservationSchema),
  punishRecords: z.array(z.object({ commitTxid: txid, punishTxids: z.array(txid) })),
});
export type Party = z.infer<typeof partySchema>;

const requestRecordSchema = z.object({
  op: z.string(),
  asset: z.string(),
  amount: z.string(),
  to: z.string(),
  at: z.number(),
  applied: z.boolean(),
});
export type RequestRecord = z.infer<typeof requestRecordSchema>;

const conditionSchema = z.object({
  kind: z.string(),
  service: serviceSchema.optional(),
  until: z.number().nullable(),
  frozenHeight: z.int().optional(),
});
export type Condition = z.infer<typeof conditionSchema>;

const faultsSchema = z.object({
  messages: z.array(messageFaultSchema),
  conditions: z.array(conditionSchema),
  /** How long the next L1 transaction will be kept out of the mempool. */
  evictNextMs: z.number().nullable(),
  replaceNext: z.boolean(),
  random: z.object({ seed: z.int(), rate: z.number(), draws: z.int() }).nullable(),
});
export type Faults = z.infer<typeof faultsSchema>;

export const stateSchema = z.object({
  version: z.literal(STATE_VERSION),
  chain: chainSchema,
  seed: z.int(),
  settings: z.object({
    l1BlockMs: z.number().positive(),
    l2BlockMs: z.number().positive(),
    csvDelay: z.int(),
    withhold: z.array(withheldSchema),
    walletPunishes: z.boolean(),
  }),
  now: z.number(),
  /** Devnet time less real time, or null when time is virtual. */
  clockOffset: z.number().nullable(),
  lastId: z.int(),
  txs: z.record(z.string(), txSchema),
  l1: blocksSchema,
  l2: blocksSchema,
  wallet: partySchema,
  core: partySchema,
  /** The wallet's channel before its latest update. */
  previous: channelSchema.nullable(),
  /** The last state that the wallet acknowledged, kept away from the wallet. */
  backup: z.object({ channel: channelSchema, punishRecords: partySchema.shape.punishRecords }).nullable(),
  passwordHash: z.string(),
  /** The Core Node holds the wallet's revocation secret for every height below this, whichever life gave it. */
  secretsGiven: z.int(),
  /** The Core Node's commitments in this life, by height, and the one kept for a drill. */
  serverCommitments: z.array(txid),
  retained: txid.nullable(),
  /** Commitments that were broadcast. A life is known by its channel's `openedAt`. */
  published: z.array(z.object({ txid, life: z.int(), revoked: z.boolean(), serverClaim: txid.optional() })),
  withdrawals: z.array(z.object({ invoke: txid, amount: satsSchema, feeRate: z.int(), payment: txid.nullable() })),
  evicted: z.array(z.object({ txid, until: z.number() })),
  delayed: z.array(z.object({ at: z.number(), body: z.record(z.string(), z.unknown()) })),
  faults: faultsSchema,
  requests: z.array(requestRecordSchema),
});
export type State = z.output<typeof stateSchema>;
export type DevnetSnapshot = z.input<typeof stateSchema>;

export function stringifyState(state: object): string {
  return JSON.stringify(state, (_key, value: unknown) => (typeof value === "bigint" ? value.toString() : value));
}
