import { createECDH, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { CdpClient } from "@coinbase/cdp-sdk";
import { PrivyClient } from "@privy-io/node";
import { createViemAccount } from "@privy-io/node/viem";
import { ApiKeyStamper } from "@turnkey/api-key-stamper";
import { TurnkeyClient } from "@turnkey/http";
import { createAccount } from "@turnkey/viem";
import {
  hashTypedData,
  parseSignature,
  parseTransaction,
  type Hex,
  type TransactionSerializable,
  type TypedDataDefinition,
} from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { onTestFinished } from "vitest";
import { cdpSigner, privySigner, turnkeySigner } from "../../../src/signers.ts";

// Each provider's real client, against a loopback server that signs what arrives. The replies follow the SDKs' types.

process.env.DISABLE_CDP_USAGE_TRACKING = process.env.DISABLE_CDP_ERROR_REPORTING = "true";

export type Mode = "signs" | "tampers" | "denies" | "echoes";
type Reply = [status: number, body: object];
type Request = { path: string; body: ReturnType<typeof JSON.parse>; headers: IncomingHttpHeaders };

/** The server's key. While the mode is `tampers`, it signs something that is slightly off. */
async function serve(key: Hex, answer: (request: Request, vault: Vault) => Promise<Reply>) {
  const vault = vaultOf(key);
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    vault.paths.push(request.url!);
    const [status, reply] = await answer({ path: request.url!, body, headers: request.headers }, vault);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return Object.assign(vault, { stop, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
}

type Vault = ReturnType<typeof vaultOf>;
function vaultOf(key: Hex) {
  const account = privateKeyToAccount(key);
  const vault = {
    mode: "signs" as Mode,
    address: account.address,
    paths: [] as string[],
    /** The credentials that its errors have quoted. */
    quoted: [] as string[],
    quote(...credentials: unknown[]) {
      vault.quoted.push(...credentials.map((it) => String(it).split(" ").at(-1)!));
      return `cannot use ${vault.quoted.join(" or ")}`;
    },
    transaction: (fields: TransactionSerializable) =>
      account.signTransaction(vault.mode === "tampers" ? { ...fields, value: 1n } : fields),
    // As EIP-712 says, the domain is hashed by the type that the request gives it.
    typedData(data: TypedDataDefinition) {
      const domain = vault.mode === "tampers" ? { ...data.domain, chainId: 1 } : data.domain;
      return account.sign({ hash: hashTypedData({ ...data, domain, types: { EIP712Domain: [], ...data.types } }) });
    },
  };
  return vault;
}

const p256 = () => generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey;

async function cdp(key: Hex) {
  const service = await serve(key, async ({ path, body, headers }, vault) => {
    if (!body) return [200, { address: vault.address }];
    if (vault.mode === "denies") return [403, { errorType: "policy_violation", errorMessage: "Rejected by a policy." }];
    if (vault.mode === "echoes")
      return [401, { errorType: "unauthorized", errorMessage: vault.quote(headers["x-wallet-auth"], "cdp-key-name") }];
    return path.endsWith("/sign/transaction")
      ? [200, { signedTransaction: await vault.transaction(parseTransaction(body.transaction)) }]
      : [200, { signature: await vault.typedData(body) }];
  });
  const client = new CdpClient({
    basePath: service.url,
    apiKeyId: "cdp-key-name",
    apiKeySecret: p256().export({ type: "pkcs8", format: "pem" }).toString(),
    walletSecret: p256().export({ type: "pkcs8", format: "der" }).toString("base64"),
  });
  const account = await client.evm.getAccount({ address: service.address });
  return { service, signer: (fork = true) => cdpSigner({ account, fork }) };
}

async function privy(key: Hex) {
  const appSecret = "correct-horse-battery";
  const service = await serve(key, async ({ body: { method, params }, headers }, vault) => {
    if (vault.mode === "denies")
      return [400, { error: "RPC request denied due to policy violation", code: "policy_violation" }];
    if (vault.mode === "echoes") return [401, { error: vault.quote(headers.authorization, appSecret) }];
    if (method === "eth_signTypedData_v4") {
      const signature = await vault.typedData({ ...params.typed_data, primaryType: params.typed_data.primary_type });
      return [200, { method, data: { signature, encoding: "hex" } }];
    }
    const { to, data, chain_id, nonce = 0, ...amounts } = params.transaction;
    const signed_transaction = await vault.transaction({
      ...{ to, data, nonce, chainId: chain_id, value: BigInt(amounts.value ?? 0), gas: BigInt(amounts.gas_limit) },
      maxFeePerGas: BigInt(amounts.max_fee_per_gas),
      maxPriorityFeePerGas: BigInt(amounts.max_priority_fee_per_gas ?? 0),
    });
    return [200, { method, data: { signed_transaction, encoding: "rlp" } }];
  });
  const client = new PrivyClient({ appId: "app", appSecret, apiUrl: service.url, maxRetries: 0 });
  const account = createViemAccount(client, { walletId: "wallet", address: service.address });
  return { service, signer: (fork = true) => privySigner({ account, fork }) };
}

export const ACTIVITY = "0f8fad5b-d9cb-469f-a165-70867728950e";

export async function turnkey(key: Hex, status = "ACTIVITY_STATUS_COMPLETED") {
  const service = await serve(key, async ({ body: { parameters }, headers }, vault) => {
    if (vault.mode === "denies")
      return [403, { code: 7, message: "You don't have sufficient permissions to take this action.", details: [] }];
    if (vault.mode === "echoes") return [401, { code: 16, message: vault.quote(headers["x-stamp"], "organization-1") }];
    const done = (result: object): Reply => [200, { activity: { id: ACTIVITY, status, result } }];
    if (parameters.unsignedTransaction) {
      const signed = await vault.transaction(parseTransaction(`0x${parameters.unsignedTransaction}`));
      return done({ signTransactionResult: { signedTransaction: signed.slice(2) } });
    }
    const { r, s, yParity } = parseSignature(await vault.typedData(JSON.parse(parameters.payload)));
    return done({ signRawPayloadResult: { r: r.slice(2), s: s.slice(2), v: `0${yParity}` } });
  });
  const pair = createECDH("prime256v1");
  pair.setPrivateKey(Buffer.alloc(32, 7));
  const stamper = new ApiKeyStamper({
    apiPublicKey: pair.getPublicKey("hex", "compressed"),
    apiPrivateKey: pair.getPrivateKey("hex"),
  });
  const client = new TurnkeyClient({ baseUrl: service.url }, stamper);
  const account = await createAccount({ client, organizationId: "organization-1", signWith: service.address });
  return { service, signer: (fork = true) => turnkeySigner({ account, fork }) };
}

export const HOSTED = { CDP: cdp, Privy: privy, Turnkey: turnkey };
