import type { Hex } from "viem";
import { z } from "zod";
import { RpcError } from "./anvil.ts";
import { randomLoss } from "./fault-list.ts";
import { type HttpReply, isCut } from "./http.ts";
import { methodNotFound, type NodeView, read } from "./reads.ts";
import { hex } from "./schemas.ts";

export interface BroadcastWatch {
  /** Every raw transaction that reached the proxy, refused and lost ones included. */
  broadcasts: Hex[];
  /** Runs around the pool's decision. If it throws, the socket is cut there. */
  onBroadcast?: (raw: Hex, when: "before" | "after") => void | Promise<void>;
  /** Runs before each call meets the faults. If it throws, the socket is cut there. */
  onCall?: (method: string, params: unknown[]) => Promise<void>;
}

const requestSchema = z.object({
  id: z.union([z.string(), z.number(), z.null()]),
  method: z.string(),
  params: z.array(z.unknown()).nullish(),
});

type Outcome = { result: unknown } | { error: { code: number; message: string; data?: unknown } };

function refusal(error: unknown): Outcome {
  if (error instanceof z.ZodError) return { error: { code: -32602, message: "invalid argument" } };
  if (error instanceof RpcError) return { error: { code: error.code, message: error.message, data: error.data } };
  throw error;
}

/** Answers one JSON-RPC request a call, through whichever faults are in force. */
export function createProxy(view: NodeView, watch: BroadcastWatch): (body: unknown) => Promise<HttpReply> {
  const { sequencer, faults } = view;

  async function survives(raw: Hex | undefined, when: "before" | "after"): Promise<boolean> {
    try {
      if (raw) await watch.onBroadcast?.(raw, when);
      return true;
    } catch {
      return false;
    }
  }

  async function apply(method: string, params: unknown[]): Promise<unknown> {
    if (faults.find("method_missing", (fault) => fault.method === method)) throw methodNotFound(method);
    return method === "eth_sendRawTransaction" ? sequencer.pool.add(hex.parse(params[0])) : read(view, method, params);
  }

  return async (body) => {
    const request = requestSchema.safeParse(body).data;
    const reply = (outcome: Outcome): HttpReply => ({
      status: 200,
      body: { jsonrpc: "2.0", id: request?.id ?? null, ...outcome },
    });
    if (!request) return reply({ error: { code: -32600, message: "invalid request" } });
    const { method } = request;
    const params = request.params ?? [];
    if (await isCut(watch.onCall?.(method, params))) return "cut";
    const raw = method === "eth_sendRawTransaction" ? hex.safeParse(params[0]).data : undefined;
    if (raw) watch.broadcasts.push(raw);

    const loss = randomLoss(faults.find("random"));
    if (loss === "request" || faults.take("request_lost", method)) return "cut";
    const forced = faults.take("error_reply", method);
    if (forced && !forced.applied) return reply(refusal(new RpcError(forced.message)));

    if (!(await survives(raw, "before"))) return "cut";
    const outcome = await sequencer.exclusive(() => apply(method, params)).then((result) => ({ result }), refusal);
    if (!(await survives(raw, "after"))) return "cut";

    if (loss === "reply" || faults.take("reply_lost", method)) return "cut";
    return reply(forced ? refusal(new RpcError(forced.message)) : outcome);
  };
}
