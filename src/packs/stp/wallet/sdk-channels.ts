import { z } from "zod";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import { CS_READY } from "../../../../machines/stp/model/codes.ts";
import type { Channel, InactiveChannel, AddressWithScript, Wallet } from "../../../../machines/stp/model/evidence.ts";
import { placeOf } from "../chain/addresses.ts";
import { hexSchema } from "../chain/bytes.ts";
import { channelKeys } from "../chain/signatures.ts";
import type { Exported, Snapshot } from "./dialect.ts";
import { channelSchema } from "./sdk-json.ts";
import { sdkTxSchema } from "./sdk-transactions.ts";

/** The SDK's whole record of a channel, in any state. It holds both commitments, on mainnet too. */
export interface SdkChannel {
  channel: Channel;
  redeemScript: string;
  /** The one of the channel's two keys that is not the peer's. */
  walletKey: string | null;
  commitments: Exported;
}

export const commitmentSchema = sdkTxSchema("hex")
  .nullish()
  .transform((tx) => ({ txid: tx?.txid ?? null, hex: tx?.hex ?? null }));
const restSchema = z.object({
  peer: hexSchema.nullish(),
  localCommitment: commitmentSchema,
  remoteCommitment: commitmentSchema,
});

export function sdkChannelOf(json: unknown): SdkChannel {
  const [{ channel, redeemScript }, { peer, localCommitment, remoteCommitment }] = [
    channelSchema.parse(json, FIRST_FAULT),
    restSchema.parse(json, FIRST_FAULT),
  ];
  const [ours, other] = channelKeys(redeemScript)?.filter((key) => key !== peer) ?? [];
  return {
    channel,
    redeemScript,
    walletKey: (!other && ours) || null,
    commitments: { local: localCommitment, remote: remoteCommitment, parents: [] },
  };
}

export const inactiveChannelOf = ({
  channel: { status, point, height, csvDelay },
  commitments,
}: SdkChannel): InactiveChannel => ({
  status,
  point,
  height,
  csvDelay,
  localCommitment: commitments.local.txid,
  remoteCommitment: commitments.remote.txid,
});

export const UNKNOWN_COVERAGE: Pick<Snapshot, "coverage" | "penalties"> = {
  coverage: "PUNISH_COVERAGE_UNKNOWN",
  penalties: {},
};

/**
 * Builds a safety snapshot from the channel's record, for a wallet that has no such call. Its verdict follows from the
 * channel's status.
 */
export function snapshotFrom(record: InactiveChannel, coverage: Pick<Snapshot, "coverage" | "penalties">): Snapshot {
  const { status, point, height, localCommitment, remoteCommitment } = record;
  return {
    point,
    height,
    localCommitment,
    remoteCommitment,
    ...coverage,
    verdict: status === CS_READY ? "READY_SAFE" : "UNSAFE",
    backedUp: null,
  };
}

export function chosen<T extends { channel: Channel }>(channels: T[], channelId: string | null): T | undefined {
  const listed = channels.filter(({ channel }) => (channelId ?? channel.address) === channel.address);
  if (listed.length > 1) throw new Error("it has several channels; name one with channel_id");
  return listed[0];
}

export function bare(address: string | null | undefined): AddressWithScript | null {
  const place = address ? placeOf(address) : null;
  return place && { address: place.address, script: place.script };
}

/** What the SDK has no call for. */
export const UNREPORTED_FLAGS = {
  ready: null,
  peerOnline: null,
  backedUp: null,
  lockedUtxos: null,
} satisfies Partial<Wallet>;
