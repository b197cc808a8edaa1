import { once } from "node:events";
import net from "node:net";
import readline from "node:readline";
import { z } from "zod";

const replySchema = z.object({
  id: z.number(),
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() }).optional(),
});

export type Reply = z.infer<typeof replySchema>;
export type Send = (method: string, params: unknown[]) => Promise<Reply>;

/** JSON-RPC on anvil's socket, a line for each message. A request costs a fraction of one over HTTP. */
export async function connectIpc(path: string): Promise<Send> {
  const socket = net.connect(path);
  await once(socket, "connect");
  const waiting = new Map<number, { resolve: (reply: Reply) => void; reject: (error: Error) => void }>();
  let [lastId, ended] = [0, new Error("anvil has ended")];
  socket.on("close", () => waiting.forEach(({ reject }) => reject(ended)));
  const lines = readline.createInterface(socket).on("error", (error: Error) => (ended = error));
  lines.on("line", (line) => {
    const reply = replySchema.safeParse(JSON.parse(line)).data;
    // A reply with no id cannot be told to its caller, who would otherwise wait for ever.
    if (!reply) return void socket.destroy(new Error(`anvil could not read a request: ${line.slice(0, 200)}`));
    waiting.get(reply.id)?.resolve(reply);
    waiting.delete(reply.id);
  });
  return (method, params) =>
    new Promise((resolve, reject) => {
      if (socket.destroyed) throw ended;
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params })}\n`);
      waiting.set(lastId, { resolve, reject });
    });
}

/** Unless it names the pending block, whose time follows the clock, each of these depends on the chain's state alone. */
const READS_STATE =
  /^(eth_(blockNumber|call|chainId|feeHistory|get(Balance|Block|Code|Logs|Storage|Transaction))|anvil_metadata|web3_clientVersion)/;
const ONLY_READS = /^eth_(estimateGas|simulateV1)$/;

/** Asks each read once between two writes. That is exact for a node that mines only when told to, and has no other client. */
export function rememberingReads(send: Send): Send {
  const replies = new Map<string, Promise<Reply>>();
  return (method, params) => {
    if (ONLY_READS.test(method)) return send(method, params);
    if (!READS_STATE.test(method)) {
      // A read that overlaps the write may see the state before it or after it.
      replies.clear();
      return send(method, params).finally(() => replies.clear());
    }
    const key = JSON.stringify([method, params]);
    const reply = replies.get(key) ?? send(method, params);
    if (!key.includes('"pending"')) replies.set(key, reply);
    return reply;
  };
}
