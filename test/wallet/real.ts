import type { Endpoint } from "../../src/index.ts";
import { newWorld } from "../support/world.ts";

export const REAL = ["pwa", "transcend"] as const;

/** A real wallet as its user has it: on testnet, with no way to the Core Node, and under the two waivers. */
export const realWorld = (dialect: "pwa" | "pwa-a" | "transcend", timeoutMs?: number) =>
  newWorld({
    dialect,
    chain: "testnet",
    withhold: ["peer_state"],
    timeoutMs,
    policy: { waive: ["state_backup", "peer_state"] },
  });

export type Tamper = (reply: unknown, path: string, body: unknown) => unknown;
export const tampered =
  (endpoint: Endpoint, tamper: Tamper): Endpoint =>
  async (path, body) =>
    tamper(await endpoint(path, body), path, body);

/** Answers for a transcend node in the form of SAT20's Python adapter, for the calls that an open and an unlock make. */
export const pythonLike =
  (node: Endpoint): Endpoint =>
  async (_path, body) => {
    const it = body as Record<string, string>;
    const ask = (path: string, fields?: object) => node(path, fields) as Promise<Record<string, never>>;
    const channel = async () =>
      (await ask(`/info/channel/${it.channel_id}`)).channel ?? ({} as Record<string, unknown>);
    const calls: Record<string, () => Promise<Record<string, unknown>>> = {
      async "stp.status"() {
        const [channels, reservations] = [await ask("/info/channels"), await ask("/info/resvs")];
        const channel_details = await Promise.all(
          (channels.channels! as string[]).map((id) => ask(`/info/channel/${id}`)),
        );
        const reservation_details = await Promise.all(
          (reservations.resvs! as { id: number }[]).map(({ id }) => ask(`/info/resv/${id}`)),
        );
        return { channels, reservations, channel_details, reservation_details };
      },
      async "stp.commitment_export"() {
        const { chanPoint, commitHeight, csvDelay, localCommitment, remoteCommitment } = await channel();
        return {
          chan_point: chanPoint,
          commit_height: commitHeight,
          csv_delay: csvDelay,
          local_commitment: localCommitment,
          remote_commitment: remoteCommitment,
        };
      },
      "stp.punish_status": () => ask(`/safety/punish/${it.channel_id}`),
      "stp.open": () => ask("/channel/open", { amt: Number(it.amount_sats), feeRate: it.fee_rate }),
      "stp.unlock": () =>
        ask("/channel/unlock", { channel: it.channel_id, assetName: it.asset, amt: it.amount, address: it.to }),
    };
    const result = (await calls[it.op!]?.()) ?? { code: -1, msg: "not implemented" };
    return {
      adapter: "transcend-rpc",
      ...(result.code
        ? { ok: false, error: { code: "TRANSCEND_RPC_ERROR", message: result.msg } }
        : { ok: true, result }),
    };
  };
