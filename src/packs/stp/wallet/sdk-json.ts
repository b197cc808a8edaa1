import { z } from "zod";
import { parseReply } from "../../../common/http.ts";
import { floorTo, plus, saturatingSub } from "../../../../machines/amount.ts";
import { SATS, type Balances } from "../../../../machines/stp/model/asset.ts";
import type { Channel, Layer, Reservation } from "../../../../machines/stp/model/evidence.ts";
import { placeOf } from "../chain/addresses.ts";
import {
  assetNameSchema,
  balanceRowsSchema,
  listOf,
  satsSchema,
  scaledAmountSchema,
  totalOf,
} from "../chain/assets.ts";
import { hexSchema, outpointSchema, txidSchema } from "../chain/bytes.ts";
import { FIRST_FAULT, parseOften } from "../../../common/compiled.ts";
import { sdkTxSchema } from "./sdk-transactions.ts";

// The JSON of SAT20's wallet SDK, which every adapter passes on.

const l2UtxoSchema = z
  .object({
    OutPointStr: outpointSchema,
    OutValue: z.object({
      Value: satsSchema,
      Assets: listOf(
        z.object({ Name: assetNameSchema, Amount: scaledAmountSchema, BindingSat: z.int().min(0).default(0) }),
      ),
    }),
  })
  .transform(({ OutPointStr, OutValue: { Value, Assets } }) => {
    // The sats that ORDX is bound to cannot be spent as sats.
    const bound = Assets.map(({ Amount, BindingSat }) =>
      BindingSat > 0 ? String(BigInt(floorTo(Amount, BindingSat)) / BigInt(BindingSat)) : "0",
    );
    return {
      outpoint: OutPointStr,
      holds: totalOf([{ [SATS]: saturatingSub(Value, ...bound) }, ...Assets.map((it) => ({ [it.Name]: it.Amount }))]),
    };
  });

const wholeSats = (balances: Balances): boolean => !plus(balances[SATS] ?? "0").includes(".");

export const channelSchema = z
  .object({
    channelId: z.string().max(100),
    chanPoint: outpointSchema,
    redeemScript: hexSchema.max(200),
    status: z.int(),
    csvDelay: z.int().min(0),
    commitHeight: z.int().min(0),
    lastPaymentId: z.string().nullish(),
    fundingUtxos: listOf(outpointSchema),
    stubUtxos: listOf(outpointSchema),
    UtxosL2: listOf(l2UtxoSchema),
    pendingUtxosL2: listOf(l2UtxoSchema),
    localbalanceL1: balanceRowsSchema.refine(wholeSats),
    remotebalanceL1: balanceRowsSchema.refine(wholeSats),
  })
  .transform((it): { channel: Channel; redeemScript: string } => {
    const { address, script } = placeOf(it.channelId);
    const channel = {
      address,
      script,
      status: it.status,
      point: it.chanPoint,
      height: it.commitHeight,
      csvDelay: it.csvDelay,
      local: it.localbalanceL1,
      remote: it.remotebalanceL1,
      spendableL2: totalOf(it.UtxosL2.map(({ holds }) => holds)),
      pendingL2: totalOf(it.pendingUtxosL2.map(({ holds }) => holds)),
      outpointsL1: [...new Set([...it.fundingUtxos, it.chanPoint, ...it.stubUtxos])],
      outpointsL2: it.UtxosL2.map(({ outpoint }) => outpoint),
      lastPaymentId: txidSchema.safeParse(it.lastPaymentId).data ?? null,
    };
    return { channel, redeemScript: it.redeemScript };
  });

export const reservationIdSchema = z.union([z.int().transform(String), z.string().regex(/^[\w.:-]{1,80}$/)]);

const RS_CLOSED = 0;
const RS_CONFIRMED = 0x10000;
const TXID_FIELDS: Record<string, Layer> = {
  FundingTxId: "btc_l1",
  SplicingTxId: "btc_l1",
  CloseTxId: "btc_l1",
  AnchorTxId: "satoshinet",
  DeAnchorTxId: "satoshinet",
  PaymentTxId: "satoshinet",
  FeeTxId: "btc_l1",
  CommitTxId: "btc_l1",
  RevealTxId: "btc_l1",
};

const wholeTxSchema = sdkTxSchema("base64");

const detailsSchema = z.looseObject({
  ChannelId: z.string().optional(),
  IsL1Tx: z.boolean().optional(),
  PreTxIds: listOf(z.unknown()),
  ActionResvs: listOf(z.object({ TxId: z.unknown() })),
});
export type ReservationDetails = z.infer<typeof detailsSchema>;

/** A reservation's details come as JSON inside a string. */
export const detailsTextSchema = z.string().transform((text) => parseOften(detailsSchema, parseReply(text)));

function txsIn(details: ReservationDetails): Reservation["txs"] {
  const named: [unknown, Layer, string?][] = [
    ...details.PreTxIds.map((txid): [unknown, Layer] => [txid, "btc_l1"]),
    ...details.ActionResvs.map(({ TxId }): [unknown, Layer] => [TxId, "satoshinet"]),
    ...Object.entries(TXID_FIELDS).map(([field, layer]): [unknown, Layer, string] => [details[field], layer, field]),
    [details.TxId, details.IsL1Tx ? "btc_l1" : "satoshinet"],
  ];
  const ids = named.flatMap(([value, layer, field]) => {
    const txid = value ? txidSchema.safeParse(value).data : undefined;
    return txid ? [{ layer, txid, ...(field && { field }) }] : [];
  });
  // Real wallets keep whole transactions. Those on SatoshiNet are found from the channel and the ledger.
  const whole = ["FundingTx", "SplicingTx", "CloseTx"].flatMap((field) => {
    const tx = details[field] ? wholeTxSchema.safeParse(details[field], FIRST_FAULT).data : undefined;
    return tx ? [{ layer: "btc_l1" as const, txid: tx.txid, inputs: tx.inputs }] : [];
  });
  return [...ids, ...whole];
}

function reservationOf(id: string, type: string, status: number, details: ReservationDetails): Reservation {
  const finished = status === RS_CLOSED || status === RS_CONFIRMED;
  return { id, type, state: status < 0 ? "failed" : finished ? "finished" : "pending", txs: txsIn(details) };
}

export const reservationSchema = z
  .object({
    reservation_id: reservationIdSchema,
    type: z.string().regex(/^\w{1,40}$/),
    status: z.int(),
    json: detailsTextSchema,
  })
  .transform(({ reservation_id, type, status, json }) => reservationOf(reservation_id, type, status, json));

const headSchema = z.object({ Id: reservationIdSchema, Status: z.int() });
const TYPE_BY_FIELD = {
  FundingTx: "open",
  SplicingTx: "splicing",
  PaymentTx: "pay",
  CloseTx: "close",
  IsL1Tx: "localaction",
};

/** A transcend node gives no type, so the fields tell it. */
export const nodeReservationSchema = z.object({ resvs: detailsTextSchema }).transform(({ resvs: details }) => {
  const { Id, Status } = headSchema.parse(details);
  const type = Object.entries(TYPE_BY_FIELD).find(([field]) => field in details)?.[1] ?? "other";
  return reservationOf(Id, type, Status, details);
});
