import { generateKeyPairSync } from "node:crypto";
import { toBase58 } from "@exodus/bytes/base58.js";
import { z } from "zod";
import { solana, solanaLocalSigner } from "../../../solana.ts";
import { createSolanaDevnet, type SolanaDevnet, type SolanaFault } from "../../solana/devnet/index.ts";
import { fundingSignatureOf } from "../../solana/devnet/rpc/history.ts";
import { API_KEY, callFaults, QUIET_TICKS, whenever } from "../chain.ts";
import type { Asset, Fault, Route } from "../model.ts";
import type { PayingChain } from "./shop.ts";

const CHAIN = "solana-devnet";
const SOL = { name: "solana-devnet:SOL", decimals: 9 };
const USDC = { name: "solana-devnet:USDC", decimals: 6 };
const OPEN_BLOCKS = 4;
const LAG = 6;
const PRICE = 10_000n;
/** Long enough for a blockhash to expire. */
const LONG = 24;

const STANDING: [SolanaFault, ticks?: number][] = [
  [{ kind: "dropped", count: 1 }],
  [{ kind: "dropped" }, LONG],
  [{ kind: "status_hidden" }, LONG],
  [{ kind: "history_missing" }, LONG],
  [{ kind: "archive_down" }, LONG],
  [{ kind: "index_stalled" }, LONG],
  [{ kind: "lag", blocks: LAG }, 6],
  [{ kind: "fee_market", micro_lamports: 1_000_000 }, LONG],
  [{ kind: "method_missing", method: "simulateTransaction" }],
  [{ kind: "genesis", cluster: "mainnet" }],
];

const signaturesSchema = z.array(z.object({ signature: z.string(), err: z.unknown() }));
const transactionSchema = z.object({ transaction: z.tuple([z.string(), z.string()]) });
const payloadSchema = z.object({ transaction: z.string() });

/** The seed, and then the public key. */
function newKeypair(): Buffer {
  const { d = "", x = "" } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  return Buffer.concat([Buffer.from(d, "base64url"), Buffer.from(x, "base64url")]);
}
const addressOf = (keypair: Buffer): string => toBase58(keypair.subarray(32));
const newAddress = (): string => addressOf(newKeypair());

/** In a purchase the facilitator signs first, as it pays the fee, and the buyer second. */
const buyerSignatureIn = (base64: string): string => toBase58(Buffer.from(base64, "base64").subarray(65, 129));

export async function solanaChain(): Promise<PayingChain & { devnet: SolanaDevnet }> {
  const devnet = await createSolanaDevnet({ account: newAddress(), blockMs: null, finalityDepth: OPEN_BLOCKS });
  let [keypair, quietTicks, known] = [newKeypair(), 0, 0];
  let seenBeforeFork: { id: string; buyer: string }[] = [];

  async function ask<T>(schema: z.ZodType<T>, method: string, ...params: unknown[]): Promise<T> {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const reply = await (await fetch(devnet.directUrl, { method: "POST", body })).json();
    return schema.parse(z.object({ result: z.unknown() }).parse(reply).result);
  }
  const landedFor = async (address: string): Promise<string[]> =>
    (await ask(signaturesSchema, "getSignaturesForAddress", address, { commitment: "confirmed" }))
      .filter(({ err, signature }) => err === null && signature !== fundingSignatureOf(address))
      .map(({ signature }) => signature);
  const purchases = async (): Promise<typeof seenBeforeFork> =>
    Promise.all(
      (await landedFor(addressOf(keypair))).map(async (id) => {
        const config = { commitment: "confirmed", encoding: "base64", maxSupportedTransactionVersion: 0 };
        const found = await ask(transactionSchema.nullable(), "getTransaction", id, config);
        return { id, buyer: buyerSignatureIn(found?.transaction[0] ?? "") };
      }),
    );

  const route = (name: string, asset: Asset, units: bigint, mint?: "USDC"): Route => ({
    ...{ name, asset, units, place: CHAIN, inPlan: { chain: CHAIN, asset: mint ?? "SOL" }, newPayee: newAddress },
    request: (to, amount) => ({ action: "solana.transfer", input: { chain: CHAIN, to, mint, amount: String(amount) } }),
    arrival: async (to) => ({
      units: await devnet.balanceOf(to, mint && devnet.tokens[mint]),
      txIds: await landedFor(to),
    }),
  });
  const fault = (name: string, strike: Fault["strike"], ticks?: number): Fault => ({
    ...{ name: `${CHAIN} ${name}`, fits: whenever(CHAIN), strike, ticks },
  });

  return {
    devnet,
    routes: [route("solana", USDC, 5_000_000n, "USDC"), route("solana-coin", SOL, 10_000_000n)],
    faults: [
      ...callFaults(CHAIN, (it) => devnet.fault(it)),
      ...STANDING.map(([it, ticks]) => fault(Object.values(it).join(" "), () => devnet.fault(it), ticks)),
      fault("fork", async () => {
        seenBeforeFork.push(...(await purchases()));
        await devnet.fault({ kind: "fork", depth: OPEN_BLOCKS });
      }),
    ],
    async begin({ step }) {
      [keypair, quietTicks, known, seenBeforeFork] = [newKeypair(), 0, 0, []];
      devnet.broadcasts.length = 0;
      await devnet.fund(addressOf(keypair), 10_000_000_000n);
      await devnet.fund(addressOf(keypair), 1_000_000_000n, devnet.tokens.USDC);
      await devnet.mine(LAG + OPEN_BLOCKS);
      devnet.onCall = (name, params) =>
        step({ kind: name === "sendTransaction" ? "send" : "read", chain: CHAIN, name, params });
      return {
        packs: [solana({ signer: solanaLocalSigner({ secretKey: keypair }) })],
        env: { ...devnet.env, SATO_RPC_URL_SOLANA_DEVNET: `${devnet.url}/?apikey=${API_KEY}` },
      };
    },
    tick() {
      const { size } = new Set(devnet.broadcasts);
      [quietTicks, known] = [size > known ? 0 : quietTicks + 1, size];
      return devnet.mine(quietTicks > QUIET_TICKS ? 30 : 2);
    },
    heal: () => devnet.heal(),
    async settle() {
      devnet.onCall = undefined;
      // Anyone who saw the bytes can send them again. The cluster drops those that have landed or expired.
      for (const bytes of new Set(devnet.broadcasts))
        await ask(z.unknown(), "sendTransaction", bytes, { encoding: "base64", skipPreflight: true });
      await devnet.mine(1 + OPEN_BLOCKS);
    },
    balances: async () => [
      { place: CHAIN, asset: SOL, units: await devnet.balanceOf(addressOf(keypair)), outside: 0n },
      { place: CHAIN, asset: USDC, units: await devnet.balanceOf(addressOf(keypair), devnet.tokens.USDC), outside: 0n },
    ],
    secrets: () => [toBase58(keypair), keypair.toString("hex", 0, 32), keypair.subarray(0, 32).join(), API_KEY],
    // A signature is the transaction's id, and so is public. This part of the base64 spans it and the message.
    signed: () => devnet.broadcasts.map((bytes) => bytes.slice(40, 120)),
    close: () => devnet.close(),
    payer: {
      chain: CHAIN,
      asset: USDC,
      mine: () => devnet.mine(),
      slowDown: () => (quietTicks = 0),
      signatureIn: (payload) => payloadSchema.parse(payload).transaction.slice(90, 170),
      async arrival(payloads) {
        const signatures = payloads.map((it) => buyerSignatureIn(payloadSchema.parse(it).transaction));
        const among = (landed: typeof seenBeforeFork): string[] =>
          landed.filter(({ buyer }) => signatures.includes(buyer)).map(({ id }) => id);
        const txIds = among(await purchases());
        // Any other amount would show as a fee that no report has.
        return { units: PRICE * BigInt(txIds.length), txIds, reorged: among(seenBeforeFork) };
      },
    },
  };
}
