import { Transform } from "node:stream";
import { messageOf } from "../../common/errors.ts";
import { requireShallow } from "../../common/nesting.ts";

const LINE_BYTES_MAX = 1024 * 1024;
/** Each faulty value of an input gets an explanation, which takes far more memory than the value. */
const VALUES_MAX = 50_000;

/** Why a client's message is refused unread, or `null`. */
export function excessOf(message: Buffer): string | null {
  if (message.length > LINE_BYTES_MAX) return "The message is larger than 1 MiB";
  try {
    return requireShallow(message.toString(), "The message") > VALUES_MAX
      ? "The message has more than 50,000 values"
      : null;
  } catch (error) {
    return messageOf(error);
  }
}

/** Clients write a request's id near its start or at its very end, so this much of each end is kept. */
const END_BYTES = 512;
const ID = String.raw`"id"\s*:\s*(-?\d{1,15}|"[\w.:-]*")`;
const LEADING_ID = new RegExp(String.raw`^\s*\{[^{[]*?${ID}`);
const TRAILING_ID = new RegExp(String.raw`${ID}[^}\]]*\}\s*$`);
/** An answer has the id of a request of ours, which a call of the client's may have too. */
const ANSWER = /^\s*\{[^{[]*"(result|error)"\s*:/;

function idIn(head: Buffer, tail: Buffer): string | number | undefined {
  if (ANSWER.test(head.toString())) return undefined;
  const [, id] = LEADING_ID.exec(head.toString()) ?? TRAILING_ID.exec(tail.toString()) ?? [];
  return id?.startsWith('"') ? id.slice(1, -1) : id === undefined ? undefined : Number(id);
}

/**
 * Passes on the lines that are within the limits, and tells `refuse` of each other. The SDK's transport would
 * stop reading for good at a long one, and its client would wait for ever.
 */
export function boundedLines(refuse: (id: string | number | undefined, message: string) => void): Transform {
  let [parts, bytes, tail]: [Buffer[], number, Buffer] = [[], 0, Buffer.alloc(0)];
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let start = 0; start < chunk.length;) {
        const newline = chunk.indexOf("\n", start);
        const part = chunk.subarray(start, newline < 0 ? undefined : newline + 1);
        if (bytes <= LINE_BYTES_MAX) parts.push(part);
        [start, bytes, tail] = [
          start + part.length,
          bytes + part.length,
          Buffer.concat([tail, part]).subarray(-END_BYTES),
        ];
        if (newline < 0) break;
        const line = Buffer.concat(parts);
        const excess = excessOf(line);
        if (excess === null) this.push(line);
        else refuse(idIn(line.subarray(0, END_BYTES), tail), `${excess}, and was not read. Send a smaller one.`);
        [parts, bytes] = [[], 0];
      }
      done();
    },
  });
}
