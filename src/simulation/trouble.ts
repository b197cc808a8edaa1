import type { Services } from "../config/services.ts";
import type { Endpoint } from "../http.ts";
import { applyRows, documentStore, type Live } from "../store/document.ts";
import type { Store } from "../store/store.ts";

// The faults that lie between the engine and the devnet: in its process, on its disk and on the wire.

/** A careless wallet puts this in every reply, so that there is a secret to find. */
export const SECRET = "zoo zoo zoo zoo zoo zoo zoo zoo zoo zoo zoo wrong";

export class Outage extends Error {}

export type Garbling = "cut" | "null" | "hollow";
export type Lie = "hides" | "flatters";

export class Trouble {
  /** After this many more writes, the process dies, or one write fails. */
  outage: { kind: "crash" | "failed_write"; writes: number } | null = null;
  /** After this many more replies, one is garbled. */
  garbling: { how: Garbling; replies: number } | null = null;
  /** The indexers lie about this many more transactions. */
  lie: { how: Lie; answers: number } | null = null;
  dead = false;

  private readonly live: Live = new Map();
  private readonly files = new Map<string, string>();
  private readonly rows: string[] = [];

  /** Everything that was ever written. */
  written = (): string[] => [...this.rows, ...this.files.values()];

  /** The same state for each new process, whose leases die with it. */
  newStore(): Store {
    const leases = new Set<string>();
    return documentStore({
      name: "simulation",
      exclusively: (work) => work(),
      load: () => this.unlessDead(this.live),
      save: ({ rows, outbox }) => {
        const outage = this.outage && this.outage.writes-- === 0 ? this.outage.kind : null;
        if (outage) this.outage = null;
        if (outage === "failed_write") throw new Outage("the disk is full");
        applyRows(this.live, rows);
        for (const [, , text] of rows) if (text?.includes(SECRET)) this.rows.push(text);
        for (const { file, offset, text } of outbox)
          this.files.set(file, (offset ? (this.files.get(file) ?? "") : "") + text);
        this.dead ||= outage === "crash";
        this.unlessDead(null);
      },
      read: (file) => this.files.get(file),
      endOf: (file) => ({ size: this.files.get(file)?.length ?? 0, torn: false }),
      lease: (name) =>
        Promise.resolve(
          leases.has(name) ? null : (leases.add(name), { release: () => Promise.resolve(void leases.delete(name)) }),
        ),
      close: () => Promise.resolve(),
    });
  }

  between({ wallet, l1, l2, ...rest }: Services): Services {
    const wire =
      (endpoint: Endpoint, edit: (reply: object, path: string) => object): Endpoint =>
      async (path, body) =>
        this.garble(edit((await this.unlessDead(endpoint)(path, body)) as object, path));
    const lying = (reply: object, path: string): object => this.distort(reply, path);
    return {
      ...rest,
      wallet: wire(wallet, (reply) => ({ ...reply, mnemonic: SECRET })),
      l1: wire(l1, lying),
      l2: wire(l2, lying),
    };
  }

  end(): void {
    this.outage = this.garbling = this.lie = null;
  }

  private unlessDead<T>(value: T): T {
    if (this.dead) throw new Outage("the process is dead");
    return value;
  }

  private garble(reply: object): unknown {
    if (!this.garbling || this.garbling.replies-- > 0) return reply;
    const { how } = this.garbling;
    this.garbling = null;
    if (how === "cut") throw new Error("the reply is not JSON");
    return how === "null" ? null : { ok: true, code: 0, result: {}, data: {} };
  }

  private distort(reply: object, path: string): object {
    if (!this.lie || !path.includes("/simpleinfo/") || this.lie.answers-- <= 0) return reply;
    if (this.lie.how === "hides") return { code: -1, msg: "No such mempool or blockchain transaction" };
    const { data } = reply as { data?: { confirmations: number } };
    return data?.confirmations ? { ...reply, data: { ...data, confirmations: data.confirmations + 10 } } : reply;
  }
}
