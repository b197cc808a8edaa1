import { z } from "zod";
import type { Request, WalletCall } from "../../../../machines/stp/model/attempt.ts";
import { CS_READY } from "../../../../machines/stp/model/codes.ts";
import type { InactiveChannel, Reservation, Wallet } from "../../../../machines/stp/model/evidence.ts";
import { placeOf, taprootAddress } from "../chain/addresses.ts";
import { unlessTooLarge } from "../../../common/http.ts";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import { answerTo, lacking, mnemonicIn, sendOnce, succeeded } from "./adapter.ts";
import { penaltyIn } from "./answers.ts";
import { contractInstruction, contractRequest, namedCoins, type Fields } from "./contract-requests.ts";
import type { Dialect, Exported, Identity, WalletConnection } from "./dialect.ts";
import { coverageOf, planSchema, revokedSchema } from "./safety-json.ts";
import { bare, chosen, inactiveChannelOf, snapshotFrom, UNREPORTED_FLAGS, type SdkChannel } from "./sdk-channels.ts";

/** A transcend node, reached directly or through SAT20's Python adapter. */
export interface TranscendNode {
  name: "transcend" | "python";
  /** The channels that are opening or ready, and the reservations. */
  status(): Promise<{ channels: SdkChannel[]; reservations: Reservation[] }>;
  /** A channel in any state; `null` when the node says that it has none. */
  record(channelId: string): Promise<InactiveChannel | null>;
  commitments(channelId: string): Promise<Exported & Pick<InactiveChannel, "point" | "height">>;
  /** Takes the Python adapter's request, and resolves to its form of reply. */
  call(request: Fields): Promise<unknown>;
}

/** It reads `to` and `force`. Left out, they mean the wallet's own address and a cooperative close. */
const nodeRequest = (request: Request): Fields => ({
  ...contractRequest(request),
  ...namedCoins(request),
  to: request.step.to?.address,
  force: request.step.kind === "force_close",
  network: "",
});

const LACKS: Wallet["lacks"] = ["send_assets", "deploy_runes", "drill"];
const PENALTIES: WalletCall[] = ["build_punish", "broadcast_punish"];
const punishSchema = z.object({
  revoked_commitments: z
    .array(z.unknown())
    .nullable()
    .transform((list) => revokedSchema.parse(list, FIRST_FAULT)),
});

export function transcendDialect(connection: WalletConnection, node: TranscendNode): Dialect {
  const ask = async <T>(schema: z.ZodType<T>, op: string, channel_id: string): Promise<T> =>
    schema.parse(succeeded(await node.call({ op, channel_id })).result, FIRST_FAULT);
  const coverage = async (channelId: string): Promise<ReturnType<typeof coverageOf>> =>
    coverageOf((await ask(punishSchema, "stp.punish_status", channelId)).revoked_commitments);

  /** The node has no call for its address, but a channel holds its key. */
  function identityOf(found: SdkChannel | undefined, known: string | null): Identity {
    const address = found?.walletKey
      ? taprootAddress(found.walletKey, placeOf(found.channel.address).network)
      : (connection.address ?? known);
    if (address) return placeOf(address);
    throw new Error("a transcend node does not tell its address until it has a channel; set STP_WALLET_ADDRESS");
  }

  return {
    name: () => Promise.resolve(node.name),
    identify: async () => identityOf((await node.status()).channels[0], null),

    async read(channelId, known) {
      const { channels, reservations } = await node.status();
      const found = chosen(channels, channelId);
      const place = found?.channel.address ?? channelId ?? known.channelId;
      const ended = place && !found ? await node.record(place) : null;
      const ready = found?.channel.status === CS_READY;
      return {
        wallet: {
          ...identityOf(found ?? channels[0], known.address),
          ...UNREPORTED_FLAGS,
          unlocked: null,
          channelAddress: bare(place),
          channel: ready ? found.channel : null,
          inactiveChannel: found ? (ready ? null : inactiveChannelOf(found)) : ended,
          protection: { punish: connection.network === "mainnet" ? "nobody" : "engine", sweep: "wallet" },
          reservations,
          lacks: LACKS,
          takesCoins: true,
        },
        redeemScript: found?.redeemScript ?? null,
        walletKey: found?.walletKey ?? null,
        penalties: (place && ended && (await coverage(place).catch(unlessTooLarge))?.penalties) || {},
      };
    },

    // The Python adapter's own snapshot says READY_SAFE whatever the coverage, so it is not used.
    async snapshot(channelId) {
      const penalties = await coverage(channelId);
      const { point, height, local, remote } = await node.commitments(channelId);
      return snapshotFrom(
        { status: CS_READY, csvDelay: null, point, height, localCommitment: local.txid, remoteCommitment: remote.txid },
        penalties,
      );
    },

    commitments: (channelId) => node.commitments(channelId),
    forceClosePlan: (channelId) => ask(planSchema, "stp.force_close_plan", channelId),
    unsupportedReason: () => null,
    send: (request) => sendOnce(connection, request, (dated) => node.call(nodeRequest(dated))),
    instruct: (instruction) =>
      answerTo(() =>
        PENALTIES.includes(instruction.kind)
          ? node.call(contractInstruction(instruction))
          : Promise.resolve(lacking("such call")),
      ),
    penalty: async (channel_id, commit_txid) =>
      penaltyIn(await node.call({ op: "stp.punish_build", channel_id, commit_txid })),
    manage: async ({ op, ...secrets }) => mnemonicIn(await node.call({ op: `wallet.${op}`, ...secrets })),
  };
}
