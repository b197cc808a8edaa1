import { stringify } from "lossless-json";
import { z } from "zod";
import { randomLoss } from "../../../evm/devnet/fault-list.ts";
import { type HttpReply, isCut } from "../../../evm/devnet/http.ts";
import { RpcError } from "../errors.ts";
import { accountMethods } from "./accounts.ts";
import { clusterMethods } from "./cluster.ts";
import { historyMethods } from "./history.ts";
import type { Node } from "./node.ts";
import { bytesOf, sendingMethods } from "./sending.ts";

export interface BroadcastWatch {
  /** Every transaction that reached `sendTransaction`, in base64, refused and lost ones included. */
  broadcasts: string[];
  /** Runs around the node's decision. If it throws, the socket is cut there. */
  onBroadcast?: (base64: string, when: "before" | "after") => void | Promise<void>;
  /** Runs before each call meets the faults. If it throws, the socket is cut there. */
  onCall?: (method: string, params: unknown[]) => Promise<void>;
}

const METHODS = new Map(Object.entries({ ...clusterMethods, ...accountMethods, ...sendingMethods, ...historyMethods }));

const requestSchema = z.object({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.number(), z.null()]),
  method: z.string(),
  params: z.array(z.unknown()).nullish(),
});

type Outcome = { result: unknown } | { error: { code: number; message: string; data?: unknown } };

function apply(node: Node, method: string, params: unknown[]): Outcome {
  const answer = node.faults.find("method_missing", (fault) => fault.method === method)
    ? undefined
    : METHODS.get(method);
  if (!answer) return { error: { code: -32601, message: "Method not found" } };
  try {
    return { result: answer(node, params) };
  } catch (error) {
    if (error instanceof RpcError) return { error: { code: error.code, message: error.message, data: error.data } };
    if (!(error instanceof z.ZodError)) throw error;
    return { error: { code: -32602, message: `Invalid param: ${error.issues[0]?.message ?? ""}` } };
  }
}

function sentBytes(params: unknown[]): string | undefined {
  try {
    return bytesOf(params).toString("base64");
  } catch {
    return undefined;
  }
}

async function answerOne(node: Node, watch: BroadcastWatch, body: unknown): Promise<object | "cut"> {
  const { faults } = node;
  const request = requestSchema.safeParse(body).data;
  const reply = (outcome: Outcome): object => ({ jsonrpc: "2.0", ...outcome, id: request?.id ?? null });
  if (!request) return reply({ error: { code: -32600, message: "Invalid request" } });
  const { method } = request;
  const params = request.params ?? [];
  if (await isCut(watch.onCall?.(method, params))) return "cut";
  const sent = method === "sendTransaction" ? sentBytes(params) : undefined;
  if (sent) watch.broadcasts.push(sent);

  async function survives(when: "before" | "after"): Promise<boolean> {
    try {
      if (sent) await watch.onBroadcast?.(sent, when);
      return true;
    } catch {
      return false;
    }
  }

  const loss = randomLoss(faults.find("random"));
  if (loss === "request" || faults.take("request_lost", method)) return "cut";
  const forced = faults.take("error_reply", method);
  const forcedReply = forced && reply({ error: { code: -32603, message: forced.message } });
  if (forcedReply && !forced.applied) return forcedReply;

  if (!(await survives("before"))) return "cut";
  const outcome = apply(node, method, params);
  if (!(await survives("after"))) return "cut";

  if (loss === "reply" || faults.take("reply_lost", method)) return "cut";
  return forcedReply ?? reply(outcome);
}

/** Answers a JSON-RPC request or batch, through whichever faults are in force. A u64 is a number, and never rounded. */
export async function answerRpc(node: Node, watch: BroadcastWatch, body: unknown): Promise<HttpReply> {
  const batch = Array.isArray(body);
  const replies = await Promise.all((batch ? body : [body]).map((each) => answerOne(node, watch, each)));
  return replies.includes("cut") ? "cut" : { status: 200, json: stringify(batch ? replies : replies[0]) };
}
