import { z } from "zod";
import { parseReply } from "../../../common/http.ts";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import type { Request } from "../../../../machines/stp/model/attempt.ts";
import { CS_READY } from "../../../../machines/stp/model/codes.ts";
import type { Wallet } from "../../../../machines/stp/model/evidence.ts";
import { placeOf } from "../chain/addresses.ts";
import { listOf } from "../chain/assets.ts";
import { hexSchema, txidSchema } from "../chain/bytes.ts";
import { answerTo, lacking, mnemonicIn, sendOnce, succeeded } from "./adapter.ts";
import { penaltyIn } from "./answers.ts";
import { contractInstruction, contractRequest, namedCoins, type Fields } from "./contract-requests.ts";
import type { Dialect, WalletConnection } from "./dialect.ts";
import { ASKING_MS } from "./results.ts";
import { recordOf, snapshotOf } from "./safety-calls.ts";
import { planSchema } from "./safety-json.ts";
import {
  bare,
  chosen,
  inactiveChannelOf,
  sdkChannelOf,
  snapshotFrom,
  UNKNOWN_COVERAGE,
  UNREPORTED_FLAGS,
  type SdkChannel,
} from "./sdk-channels.ts";
import { reservationIdSchema, reservationSchema } from "./sdk-json.ts";

const ownSchema = z.object({
  wallet: z.object({ locked: z.boolean(), address: z.string().max(100), public_key: hexSchema.length(66).nullish() }),
});
const channelsSchema = listOf(z.unknown());
const statusSchema = ownSchema.extend({
  channels: z.object({
    all: z.object({
      result: z.object({
        channels: z.string().transform((text) => channelsSchema.parse(parseReply(text), FIRST_FAULT).map(sdkChannelOf)),
      }),
    }),
    reservations: z.object({ result: z.object({ reservations: z.array(reservationSchema).nullable() }) }),
  }),
});

const txid = z.union([txidSchema, z.literal("")]).optional();
const acceptedSchema = z.object({ ok: z.literal(true), result: z.unknown() });
const dataSchema = z.object({
  txId: txid,
  closeTxId: txid,
  deAnchorTxId: txid,
  unlockTxId: txid,
  lockTxId: txid,
  resvId: reservationIdSchema.nullish(),
  id: reservationIdSchema.nullish(),
});

/** The PWA passes the SDK's own fields on, and none of the contract's. */
function asContract(reply: unknown, { step }: Request): unknown {
  const accepted = acceptedSchema.safeParse(reply).data;
  if (!accepted) return reply;
  const { txId, closeTxId, deAnchorTxId, unlockTxId, lockTxId, resvId, id } = dataSchema.parse(accepted.result);
  const onL2 = step.layer === "satoshinet";
  const [l1, l2] = [
    [!onL2 && txId, closeTxId],
    [onL2 && txId, deAnchorTxId, unlockTxId, lockTxId],
  ];
  return {
    ok: true,
    reservation_id: resvId ?? id,
    layer_tx_ids: { btc_l1: l1.filter(Boolean), satoshinet: l2.filter(Boolean) },
  };
}

function pwaRequest(request: Request): Fields {
  const { kind, to, layer, notes } = request.step;
  return {
    ...contractRequest(request),
    ...namedCoins(request),
    to: to?.address,
    // It ignores `mode`, and takes any text in `force` for true.
    ...(kind === "force_close" && { force: true }),
    ...((kind === "lock" || kind === "unlock") && { fee_utxos: [] }),
    ...(layer === "satoshinet" && { memo: Buffer.from(notes.memo ?? "").toString("hex") }),
  };
}

const LACKS: Wallet["lacks"] = [
  "reopen",
  "rebuild",
  "restore",
  "clean_channel",
  "expand",
  "expand_all",
  "deploy_runes",
  "drill",
];

/** SAT20's PWA wallet. Its first version has no safety calls, and so refuses every operation on a channel. */
export function pwaDialect(connection: WalletConnection, version: "pwa" | "pwa-a"): Dialect {
  const call = (fields: object): Promise<unknown> => connection.endpoint("/", { ...fields, chain: connection.network });
  const ask = async <T>(schema: z.ZodType<T>, op: string, channel_id?: string): Promise<T> =>
    schema.parse(succeeded(await call({ op, channel_id })), FIRST_FAULT);

  async function listed(channelId: string): Promise<SdkChannel> {
    const found = chosen((await ask(statusSchema, "wallet.status")).channels.all.result.channels, channelId);
    if (found) return found;
    throw new Error("the channel is no longer listed");
  }

  /** The first version's snapshot has the address for the channel point, so only its status and height are of use. */
  const record = async (channelId: string): ReturnType<typeof recordOf> =>
    version === "pwa-a" ? undefined : recordOf((schema, op) => ask(schema, op, channelId));

  return {
    name: () => Promise.resolve(version),
    identify: async () => placeOf((await ask(ownSchema, "wallet.status")).wallet.address),

    async read(channelId, known) {
      const { wallet, channels } = await ask(statusSchema, "wallet.status");
      const found = chosen(channels.all.result.channels, channelId);
      const place = found?.channel.address ?? channelId ?? known.channelId;
      const ended = place && !found ? await record(place) : undefined;
      const ready = found?.channel.status === CS_READY;
      const punish = version === "pwa-a" ? "nobody" : connection.network === "mainnet" ? "wallet" : "engine";
      return {
        wallet: {
          ...placeOf(wallet.address),
          ...UNREPORTED_FLAGS,
          unlocked: !wallet.locked,
          channelAddress: bare(place),
          channel: ready ? found.channel : null,
          inactiveChannel: found ? (ready ? null : inactiveChannelOf(found)) : (ended?.inactiveChannel ?? null),
          protection: { punish, sweep: "wallet" },
          reservations: channels.reservations.result.reservations ?? [],
          lacks: LACKS,
          asksUser: true,
          takesCoins: true,
        },
        redeemScript: found?.redeemScript ?? null,
        walletKey: wallet.public_key ?? null,
        penalties: ended?.penalties ?? {},
      };
    },

    async snapshot(channelId) {
      if (version === "pwa") return snapshotOf((schema, op) => ask(schema, op, channelId));
      return snapshotFrom(inactiveChannelOf(await listed(channelId)), UNKNOWN_COVERAGE);
    },

    commitments: async (channelId) => (await listed(channelId)).commitments,
    forceClosePlan: (channelId) => ask(planSchema, "stp.force_close_plan", channelId),

    unsupportedReason({ kind, amount, to }, own) {
      if (version === "pwa-a" && kind !== "send_assets") {
        return "This version of the PWA cannot show its punish coverage, and so refuses every operation on a channel, closing included. Update it.";
      }
      if (kind === "unlock" && to?.script !== own.script) {
        return "The PWA ignores an unlock's destination, and pays itself. Unlock to the wallet, then use wallet.send_assets.";
      }
      const exact = ["close", "force_close", "punish", "sweep"].includes(kind) || String(Number(amount)) === amount;
      return exact
        ? null
        : `The PWA would turn ${amount} into ${Number(amount)}. Use at most 15 significant digits, and at least 0.000001.`;
    },

    async send(request) {
      const reply = await sendOnce(connection, request, async (dated) =>
        asContract(await call(pwaRequest(dated)), request),
      );
      // The call hangs while the PWA asks its user.
      return reply.result === "unknown" && reply.error === "timeout"
        ? { ...reply, askingUntil: reply.at + ASKING_MS }
        : reply;
    },

    instruct: (instruction) =>
      answerTo(() =>
        instruction.kind === "broadcast_sweep"
          ? Promise.resolve(lacking("call to sweep"))
          : call(contractInstruction(instruction)),
      ),
    penalty: async (channel_id, commit_txid) =>
      penaltyIn(await call({ op: "stp.punish_build", channel_id, commit_txid })),
    manage: async ({ op, password, ...rest }) =>
      mnemonicIn(
        await call({ op: `wallet.${op}`, [op === "change_password" ? "old_password" : "password"]: password, ...rest }),
      ),
  };
}
