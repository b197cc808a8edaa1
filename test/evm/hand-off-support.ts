import { createRequire } from "node:module";
import { concat, encodeFunctionData, parseEther, type Address, type Hex } from "viem";
import { entryPoint06Abi, entryPoint06Address, getUserOperationHash } from "viem/account-abstraction";
import { privateKeyToAccount } from "viem/accounts";
import { expect } from "vitest";
import { followHashes, handToWallet } from "../../src/evm.ts";
import { newAddress, newKey, usdc, type Engine, type World } from "./support.ts";

export type Call = { to: Address; data: Hex; value?: Hex | bigint | string };

/** For a world whose engine has no signer, and whose chain mines only when told. */
export const NO_SIGNER = { signer: () => undefined, env: { SATO_SIGNER: undefined }, mining: false };

/** Enough blocks to make the latest one final. */
export const finalize = ({ devnet }: World) => devnet.mine(2);

/** Sends a call as a wallet would, and mines it, whether or not it reverts. */
export async function send({ devnet, account }: World, { to, data, value = 0n }: Call, from: Address = account) {
  const sent = { account: from, chain: null, to, data, value: BigInt(value), gas: 5_000_000n };
  const hash = await devnet.client.sendTransaction({ ...sent, maxPriorityFeePerGas: 1_000_000n });
  await devnet.mine();
  return hash;
}

/** Prepares an intent and hands it to a wallet. `follow` makes the chain final, and gives the hashes back. */
export async function handOff(world: World, action: string, input: object, engine: Engine = world.engine) {
  const { intent_id, policy } = await engine.prepare(action, input);
  expect(policy.refusals).toEqual([]);
  const { request, report } = await handToWallet(engine, intent_id, { fork: true });
  const { calls } = request!;
  const id = report.operationId;
  const follow = async (...hashes: Hex[]) => (await finalize(world), followHashes(engine, id, hashes));
  return { id, intent_id, report, request, calls, call: calls.at(-1)!, follow };
}

export const rulesOf = ({ refusals }: { refusals: { rule: string }[] }) => refusals.map(({ rule }) => rule);

const artifact = (name: string) =>
  createRequire(import.meta.url)(`@account-abstraction/contracts/artifacts/${name}.json`);

/** eth-infinitism's own EntryPoint 0.6 at its real address, as Base Account uses, and its SimpleAccount. */
export async function bundlerOf(world: World) {
  const { client } = world.devnet;
  const bundler = newAddress();
  await world.give(parseEther("1"), undefined, bundler);
  async function deploy(name: string, args: unknown[]) {
    const { abi, bytecode } = artifact(name);
    const hash = await client.deployContract({ abi, bytecode, args, account: bundler, chain: null });
    await world.devnet.mine();
    return (await client.getTransactionReceipt({ hash })).contractAddress!;
  }
  if (!(await client.getCode({ address: entryPoint06Address }))) {
    const bytecode = await client.getCode({ address: await deploy("EntryPoint", []) });
    await client.setCode({ address: entryPoint06Address, bytecode: bytecode! });
  }
  const factory = {
    address: await deploy("SimpleAccountFactory", [entryPoint06Address]),
    abi: artifact("SimpleAccountFactory").abi,
  };
  const { abi } = artifact("SimpleAccount");

  /** It has 1 ETH and 1,000 USDC, and is deployed by its first user operation. */
  async function newWallet() {
    const owner = privateKeyToAccount(newKey());
    const args = [owner.address, 0n];
    const address = (await client.readContract({ ...factory, functionName: "getAddress", args })) as Address;
    await world.give(parseEther("1"), undefined, address);
    await world.give(usdc(1_000), world.tokens.USDC, address);
    let nonce = 0n;
    async function operation(...calls: Call[]) {
      const [{ to, data, value = 0n }] = calls as [Call];
      const callData = encodeFunctionData(
        calls.length === 1
          ? { abi, functionName: "execute", args: [to, BigInt(value), data] }
          : { abi, functionName: "executeBatch", args: [calls.map((it) => it.to), calls.map((it) => it.data)] },
      );
      const create = encodeFunctionData({ ...factory, functionName: "createAccount", args });
      const unsigned = {
        ...{ sender: address, initCode: nonce === 0n ? concat([factory.address, create]) : "0x", nonce: nonce++ },
        ...{ callData, callGasLimit: 900_000n, verificationGasLimit: 500_000n, preVerificationGas: 50_000n },
        ...{ maxFeePerGas: 10_000_000n, maxPriorityFeePerGas: 1_000_000n, paymasterAndData: "0x", signature: "0x" },
      } as const;
      const raw = getUserOperationHash({
        ...{ chainId: 8453, entryPointAddress: entryPoint06Address, entryPointVersion: "0.6" },
        userOperation: unsigned as never,
      });
      return { ...unsigned, signature: await owner.signMessage({ message: { raw } }) };
    }
    return { address, operation };
  }

  async function bundle(...operations: object[]) {
    const args = [operations as never, bundler] as const;
    const data = encodeFunctionData({ abi: entryPoint06Abi, functionName: "handleOps", args });
    const hash = await send(world, { to: entryPoint06Address, data }, bundler);
    expect((await client.getTransactionReceipt({ hash })).status).toBe("success");
    return hash;
  }
  return { newWallet, bundle };
}

export const payment = (world: World, from: Address = world.account, to = newAddress()) => ({
  ...world.transfer(usdc(5), to),
  from,
});
