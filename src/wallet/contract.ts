import { z } from "zod";
import type { Answer, Instruction, Reply, Request } from "../../machines/model/attempt.ts";
import type { Coverage, Dormant, Place } from "../../machines/model/evidence.ts";
import type { Network } from "../../machines/model/move.ts";
import { placeOf } from "../chain/addresses.ts";
import { listOf } from "../chain/assets.ts";
import { hexSchema, outpointSchema, txidSchema } from "../chain/bytes.ts";
import { EngineError, messageOf, plainText } from "../errors.ts";
import type { Endpoint } from "../http.ts";
import { answerOf } from "./answers.ts";
import type { Dialect, Exported, ForceClosePlan, Identity, KeyCall, Snapshot, WalletRead } from "./dialect.ts";
import { contractInstruction, contractRequest } from "./requests.ts";
import { failureSchema, resultOf, unknownResult } from "./results.ts";
import { channelSchema, reservationSchema } from "./sdk-json.ts";

const flag = z.boolean().nullish();
const word = z.string().regex(/^\w{1,40}$/);

const backupSchema = z
  .object({ status: word })
  .nullish()
  .transform((backup) => (!backup || backup.status === "UNKNOWN" ? null : backup.status === "OK"));

const walletStatusSchema = z.object({
  unlocked: flag,
  stp_ready: flag,
  l1_address: z.string().max(100),
  payment_pubkey: hexSchema.length(66).nullish(),
});

const statusSchema = z.object({
  server_ready: flag,
  channel_address: z.string().max(100).nullish(),
  state_backup: backupSchema,
  locked_utxos: z.array(outpointSchema).nullish(),
  // An absent list would read as "no channel" or "not busy", so these two must be there.
  channels: z.array(channelSchema).nullable(),
  reservations: z.array(reservationSchema).nullable(),
});

const COVERAGE: Coverage[] = ["NO_REVOKED_REMOTE_STATE", "COVERED", "PUNISH_COVERAGE_MISSING"];
const snapshotSchema = z.object({
  status: word,
  raw_status: z.int().nullish(),
  csv_delay: z.int().min(0).nullish(),
  chan_point: outpointSchema,
  commit_height: z.int().min(0),
  local_commitment_present: z.boolean(),
  remote_commitment_present: z.boolean(),
  local_commitment_txid: txidSchema.nullish(),
  remote_commitment_txid: txidSchema.nullish(),
  punish_coverage: z.object({
    status: word.optional(),
    missing: listOf(z.unknown()),
    revoked_commitments: listOf(z.object({ commit_txid: txidSchema, verified: flag, broadcastable: flag })),
  }),
  state_backup: backupSchema,
});

const exportSchema = z.object({
  local_commitment_txid: txidSchema.nullish(),
  remote_commitment_txid: txidSchema.nullish(),
  local_commitment_tx_hex: hexSchema.nullish(),
  remote_commitment_tx_hex: hexSchema.nullish(),
  prev_tx_hex: listOf(hexSchema),
});

const planSchema = z.object({
  commit_txid: txidSchema,
  deanchor_txid: txidSchema.nullable().default(null),
  prev_txids: listOf(txidSchema),
  next_txids: listOf(txidSchema),
});

class WalletRefusal extends Error {
  constructor(
    readonly code: string,
    description: string,
  ) {
    super(description);
  }
}

const bare = ({ address, script }: Place): Place => ({ address, script });

/** The wallet that SAT20's adapter contract describes. */
export class ContractDialect implements Dialect {
  constructor(
    private readonly endpoint: Endpoint,
    private readonly network: Network,
    private readonly now: () => number,
  ) {}

  async identify(): Promise<Identity> {
    return placeOf((await this.ask(walletStatusSchema, "wallet.status")).l1_address);
  }

  async read(channelId: string | null, known: string | null): Promise<WalletRead> {
    const [own, status] = await Promise.all([
      this.ask(walletStatusSchema, "wallet.status"),
      this.ask(statusSchema, "stp.status"),
    ]);
    const listed = (status.channels ?? []).filter(({ channel }) => (channelId ?? channel.address) === channel.address);
    if (listed.length > 1) throw new Error("it has several channels; name one with channel_id");
    const [found] = listed;
    const place = found?.channel.address ?? status.channel_address ?? channelId ?? known;
    const record = place && !found ? await this.record(place) : null;
    return {
      wallet: {
        // The address tells the network, because real adapters repeat whichever chain they are given.
        ...placeOf(own.l1_address),
        unlocked: own.unlocked ?? null,
        ready: own.stp_ready ?? null,
        peerOnline: status.server_ready ?? null,
        backedUp: status.state_backup,
        lockedUtxos: status.locked_utxos ?? null,
        channelPlace: place ? bare(placeOf(place)) : null,
        channel: found?.channel ?? null,
        dormant: record?.dormant ?? null,
        protection: { punish: "engine", sweep: "engine" },
        reservations: status.reservations ?? [],
      },
      redeemScript: found?.redeemScript ?? null,
      walletKey: own.payment_pubkey ?? null,
      covered: record?.covered ?? [],
    };
  }

  async snapshot(channelId: string): Promise<Snapshot> {
    return this.snapshotOf(await this.ask(snapshotSchema, "stp.safety_snapshot", { channel_id: channelId }));
  }

  /** Only the safety calls find a channel that is not ready. */
  private async record(channelId: string): Promise<{ dormant: Dormant; covered: string[] } | null> {
    try {
      const it = await this.ask(snapshotSchema, "stp.safety_snapshot", { channel_id: channelId });
      const { point, height, localCommitment, remoteCommitment, covered } = this.snapshotOf(it);
      return {
        dormant: {
          status: it.raw_status ?? 0,
          csvDelay: it.csv_delay ?? null,
          point,
          height,
          localCommitment,
          remoteCommitment,
        },
        covered,
      };
    } catch (error) {
      if (error instanceof WalletRefusal && error.code === "CHANNEL_NOT_FOUND") return null;
      throw error;
    }
  }

  private snapshotOf(it: z.infer<typeof snapshotSchema>): Snapshot {
    const { status, missing, revoked_commitments: revoked } = it.punish_coverage;
    const covered = revoked.filter((one) => one.verified && one.broadcastable).map((one) => one.commit_txid);
    const gap = missing.length > 0 || covered.length < revoked.length;
    return {
      verdict: it.status,
      point: it.chan_point,
      height: it.commit_height,
      localCommitment: (it.local_commitment_present && it.local_commitment_txid) || null,
      remoteCommitment: (it.remote_commitment_present && it.remote_commitment_txid) || null,
      coverage: gap ? "PUNISH_COVERAGE_MISSING" : (COVERAGE.find((one) => one === status) ?? "PUNISH_COVERAGE_UNKNOWN"),
      covered,
      backedUp: it.state_backup,
    };
  }

  async commitments(channelId: string): Promise<Exported> {
    const it = await this.ask(exportSchema, "stp.commitment_export", { channel_id: channelId });
    const shown = (hex: string | null | undefined): string | null => (hex?.length ? hex : null);
    return {
      local: { txid: it.local_commitment_txid ?? null, hex: shown(it.local_commitment_tx_hex) },
      remote: { txid: it.remote_commitment_txid ?? null, hex: shown(it.remote_commitment_tx_hex) },
      parents: it.prev_tx_hex,
    };
  }

  forceClosePlan(channelId: string): Promise<ForceClosePlan> {
    return this.ask(planSchema, "stp.force_close_plan", { channel_id: channelId });
  }

  async instruct(instruction: Instruction): Promise<Answer> {
    try {
      return answerOf(await this.endpoint("/", { ...contractInstruction(instruction), chain: this.network }));
    } catch (error) {
      return { ok: false, error: plainText(messageOf(error)), final: false };
    }
  }

  async manage({ op, ...secrets }: KeyCall): Promise<string | null> {
    const reply = await this.endpoint("/", { op: `wallet.${op}`, chain: this.network, ...secrets });
    const failure = failureSchema.safeParse(reply).data;
    // The wallet's own words could quote a secret, so only the code is passed on.
    if (failure) throw new EngineError("error", `The wallet refused (${plainText(failure.code)}).`);
    return z.object({ ok: z.literal(true), mnemonic: z.string().nullish() }).parse(reply).mnemonic ?? null;
  }

  async send(request: Request): Promise<Reply> {
    const body = { ...contractRequest(request), chain: this.network };
    const sentAt = this.now();
    if (sentAt > request.sendBy) return { result: "unsent", at: sentAt };
    try {
      return resultOf(await this.endpoint("/", body), sentAt, this.now());
    } catch (error) {
      return unknownResult(messageOf(error), sentAt, this.now());
    }
  }

  /** A wallet on another network is still read, so that the gate can name the mismatch. */
  private async ask<T>(
    result: z.ZodType<T>,
    op: string,
    fields: object = {},
    chain: string = this.network,
  ): Promise<T> {
    const reply = await this.endpoint("/", { op, chain, ...fields });
    const failure = failureSchema.safeParse(reply).data;
    if (!failure) return z.object({ ok: z.literal(true), result }).parse(reply).result;
    if (failure.code === "CHAIN_MISMATCH" && chain === this.network && failure.chain && failure.chain !== chain) {
      return this.ask(result, op, fields, failure.chain);
    }
    throw new WalletRefusal(failure.code, failure.description);
  }
}
