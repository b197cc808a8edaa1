import {
  type Address,
  erc20Abi,
  type Hash,
  type Hex,
  keccak256,
  parseAbiItem,
  parseEther,
  parseGwei,
  parseTransaction,
  getAddress,
  isHex,
} from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { z } from "zod";
import { evm, viemLocalSigner } from "../../../evm.ts";
import { createEvmDevnet, type EvmDevnet, type EvmFault } from "../../evm/devnet/index.ts";
import { API_KEY, callFaults, QUIET_TICKS, whenever } from "../chain.ts";
import type { Arrival, Asset, Fault, Route } from "../model.ts";
import type { PayingChain } from "./shop.ts";

const CHAIN = "base";
const ETH = { name: "base:ETH", decimals: 18 };
const USDC = { name: "base:USDC", decimals: 6 };
const SURCHARGE = { l1Fee: 875_004_002n, operatorFee: 1_000n };
const LAG = 3;
/** `finalized` is this far behind the head. */
const OPEN_BLOCKS = 2;
const USED = parseAbiItem("event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce)");
const authorizationSchema = z.object({
  signature: z.string(),
  authorization: z.object({ nonce: z.custom<Hex>(isHex), value: z.string() }),
});

const STANDING: [EvmFault, ticks?: number][] = [
  [{ kind: "lag", blocks: LAG }, 6],
  [{ kind: "receipts_missing" }, 6],
  [{ kind: "pool_hidden" }, 6],
  [{ kind: "state_pruned", blocks: 1 }, 6],
  [{ kind: "log_range", blocks: 2 }, 6],
  [{ kind: "coin_logs" }],
  [{ kind: "eviction" }],
  // The first needs a bump, and the second is past any approved fee.
  [{ kind: "fee_market", base_fee_gwei: 0.015 }, 10],
  [{ kind: "fee_market", base_fee_gwei: 1 }, 10],
  [{ kind: "method_missing", method: "eth_simulateV1" }],
  [{ kind: "wrong_chain_id", id: 1 }],
  [{ kind: "not_a_fork" }],
];

const newAddress = (): Address => getAddress(generatePrivateKey().slice(0, 42));

export async function evmChain(): Promise<PayingChain & { devnet: EvmDevnet }> {
  const devnet = await createEvmDevnet({ account: newAddress(), blockMs: null, surcharge: SURCHARGE });
  const { client, tokens } = devnet;
  let [key, account, fromBlock, quietTicks]: [Hex, Address, bigint, number] = ["0x", "0x", 0n, 0];
  /** What another wallet with the same key has sent. */
  let rivals: Hash[] = [];
  let seenBeforeReorg: { nonce?: Hex; hash: Hash }[] = [];

  const receiptsOf = async (hashes: Hash[]): Promise<{ hash: Hash; fee: bigint }[]> =>
    (await Promise.allSettled(hashes.map((hash) => client.getTransactionReceipt({ hash })))).flatMap((it) =>
      it.status === "fulfilled"
        ? {
            hash: it.value.transactionHash,
            fee: it.value.gasUsed * it.value.effectiveGasPrice + SURCHARGE.l1Fee + SURCHARGE.operatorFee,
          }
        : [],
    );
  const authorizationsUsed = async (): Promise<typeof seenBeforeReorg> =>
    (await client.getLogs({ address: tokens.USDC, event: USED, args: { authorizer: account }, fromBlock })).map(
      ({ args, transactionHash }) => ({ nonce: args.nonce, hash: transactionHash }),
    );

  async function arrival(to: Address, token?: Address): Promise<Arrival> {
    const units = await devnet.balanceOf(to, token);
    if (token) {
      const filter = { address: token, abi: erc20Abi, eventName: "Transfer", args: { to }, fromBlock } as const;
      return { units, txIds: (await client.getContractEvents(filter)).map((it) => it.transactionHash) };
    }
    const sent = [...new Set(devnet.broadcasts)].filter((raw) => parseTransaction(raw).to === to.toLowerCase());
    return { units, txIds: (await receiptsOf(sent.map((raw) => keccak256(raw)))).map(({ hash }) => hash) };
  }
  const route = (name: string, asset: Asset, units: bigint, token?: "USDC"): Route => ({
    ...{ name, asset, units, place: CHAIN, inPlan: { chain: CHAIN, asset: token ?? "ETH" }, newPayee: newAddress },
    request: (to, amount) => ({ action: "evm.transfer", input: { chain: CHAIN, to, token, amount: String(amount) } }),
    arrival: (to) => arrival(to as Address, token && tokens[token]),
  });
  const fault = (name: string, strike: Fault["strike"], ticks?: number): Fault => ({
    ...{ name: `${CHAIN} ${name}`, fits: whenever(CHAIN), strike, ticks },
  });

  return {
    devnet,
    routes: [route("evm", USDC, 5_000_000n, "USDC"), route("evm-coin", ETH, parseEther("0.001"))],
    faults: [
      ...callFaults(CHAIN, (it) => devnet.fault(it)),
      ...STANDING.map(([it, ticks]) => fault(Object.values(it).join(" "), () => devnet.fault(it), ticks)),
      fault("reorg", async () => {
        seenBeforeReorg.push(...(await authorizationsUsed()));
        await devnet.fault({ kind: "reorg", depth: OPEN_BLOCKS });
      }),
      // The devnet's own `replacement` knows only its first account.
      fault("replacement", async () => {
        const fees = { gas: 21_000n, maxFeePerGas: parseGwei("100"), maxPriorityFeePerGas: parseGwei("5") };
        rivals.push(await client.sendTransaction({ account, to: account, chain: null, ...fees }));
        await devnet.mine();
      }),
    ],
    async begin({ step }) {
      key = generatePrivateKey();
      [account, rivals, seenBeforeReorg, quietTicks] = [privateKeyToAddress(key), [], [], 0];
      devnet.broadcasts.length = 0;
      await devnet.fault({ kind: "eviction" });
      await devnet.fund(account, parseEther("1"));
      await devnet.fund(account, 1_000_000_000n, tokens.USDC);
      await devnet.mine(LAG + OPEN_BLOCKS);
      fromBlock = await client.getBlockNumber();
      // A reorg at the run's start reaches behind its first block.
      fromBlock -= BigInt(OPEN_BLOCKS);
      devnet.onCall = (name, params) =>
        step({ kind: name === "eth_sendRawTransaction" ? "send" : "read", chain: CHAIN, name, params });
      return {
        packs: [evm({ signer: viemLocalSigner({ privateKey: key, fork: true }) })],
        env: { ...devnet.env, SATO_RPC_URL_BASE: `${devnet.url}/?apikey=${API_KEY}` },
      };
    },
    async tick() {
      if (++quietTicks > QUIET_TICKS) await client.increaseTime({ seconds: 60 });
      await devnet.mine();
    },
    heal: () => devnet.heal(),
    async settle() {
      devnet.onCall = undefined;
      // Anyone who saw the bytes can send them again. The node refuses those whose nonce is used.
      for (const raw of new Set(devnet.broadcasts))
        await client.sendRawTransaction({ serializedTransaction: raw }).catch(() => undefined);
      await devnet.mine(1 + OPEN_BLOCKS);
    },
    async balances() {
      // One that was evicted and then sent again is the same transaction, with the same hash.
      const outside = (await receiptsOf([...new Set(rivals)])).reduce((total, { fee }) => total - fee, 0n);
      return [
        { place: CHAIN, asset: ETH, units: await devnet.balanceOf(account), outside },
        { place: CHAIN, asset: USDC, units: await devnet.balanceOf(account, tokens.USDC), outside: 0n },
      ];
    },
    secrets: () => [key.slice(2), API_KEY],
    // With `s`, anyone could put the transaction together again.
    signed: () => devnet.broadcasts.map((raw) => raw.slice(-62)),
    close: () => devnet.close(),
    payer: {
      chain: CHAIN,
      asset: USDC,
      mine: () => devnet.mine(),
      slowDown: () => (quietTicks = 0),
      signatureIn: (payload) => authorizationSchema.parse(payload).signature.slice(2),
      async arrival(payloads) {
        const signed = payloads.map((it) => authorizationSchema.parse(it).authorization);
        const among = (logs: typeof seenBeforeReorg): { hash: Hash; units: bigint }[] =>
          logs.flatMap(({ nonce, hash }) => {
            const value = signed.find((it) => it.nonce === nonce)?.value;
            return value ? { hash, units: BigInt(value) } : [];
          });
        const used = among(await authorizationsUsed());
        return {
          units: used.reduce((total, { units }) => total + units, 0n),
          txIds: used.map(({ hash }) => hash),
          reorged: among(seenBeforeReorg).map(({ hash }) => hash),
        };
      },
    },
  };
}
