import { decompileTransactionMessage, getCompiledTransactionMessageDecoder, getTransactionDecoder } from "@solana/kit";
import { expect, it } from "vitest";
import { TARGETS } from "../policy-compilers/policies.ts";
import { SYSTEM, type Instruction, type Request } from "../policy-compilers/requests.ts";
import { chain, newAddress, sharedDevnet, SOL, usdc } from "./support.ts";

const newWorld = sharedDevnet();

function requestOf(base64: string): Request {
  const { messageBytes } = getTransactionDecoder().decode(Buffer.from(base64, "base64"));
  const message = decompileTransactionMessage(getCompiledTransactionMessageDecoder().decode(messageBytes));
  const instructions = [...message.instructions].map(
    ({ programAddress: program, accounts = [], data = [] }): Instruction => {
      const [bytes, keys] = [Buffer.from(data as Uint8Array), accounts.map(({ address }) => address)];
      if (program === SYSTEM && bytes[0] === 2)
        return { program, name: "Transfer", to: keys[1], amount: bytes.readBigUInt64LE(4) };
      if (!program.startsWith("Token") || bytes[0] !== 12) return { program, name: "other" };
      return { program, name: "TransferChecked", mint: keys[1], to: keys[2], amount: bytes.readBigUInt64LE(1) };
    },
  );
  return { kind: "solana", instructions };
}

it("has Privy's and Turnkey's documents allow the transfers that the engine makes under the same policy", async () => {
  const to = await newAddress();
  const policy = {
    allow_recipients: [`${chain}:${to}`],
    max_per_trade: { [`${chain}:SOL`]: String(SOL), [`${chain}:USDC`]: String(usdc(5)) },
  };
  const { run, sent, account, tokens } = await newWorld({ policy });
  for (const input of [{ amount: SOL }, { amount: usdc(5), mint: tokens.USDC }])
    expect((await run("solana.transfer", { chain, to, ...input })).outcome).toBe("confirmed");

  for (const { compile, evaluator } of [TARGETS.privy, TARGETS.turnkey]) {
    const signed = (more: object) =>
      sent()
        .map(requestOf)
        .map(
          evaluator(compile({ schema: "stp.policy/v1", ...policy, ...more }, { address: account }).document, account),
        );
    expect(signed({})).toEqual([true, true]);
    expect(signed({ allow_recipients: [] })).toEqual([false, false]);
  }
});
