/** A point at which a fault can strike: before a write, before a call to a service, or before time passes. */
export interface Step {
  kind: "write" | "read" | "send" | "tick";
  /** The chain that is called. A write and a tick have none. */
  chain?: string;
  name: string;
  /** The call's parameters, which a careless node quotes in its error. */
  params?: unknown[];
}

export interface Fault {
  name: string;
  /** Whether it can strike at this step. */
  fits: (step: Step) => boolean;
  strike: (step: Step) => Promise<unknown> | undefined;
  /** How many ticks pass before it heals. By default, 3. */
  ticks?: number;
  /** Its damage outlasts it, so an operation may rightly need a person. */
  lasting?: boolean;
}

export interface Asset {
  /** As the policy and the statement write it. */
  name: string;
  decimals: number;
}

/** One way to pay: an action, and the asset that it takes from a place. */
export interface Route {
  name: string;
  asset: Asset;
  place: string;
  /** The least amount, in base units. */
  units: bigint;
  /** The seller sets the amount. */
  fixedPrice?: true;
  /** Its chain and asset in `payments.send`, where a plan can pay this way. */
  inPlan?: { chain: string; asset: string };
  /** An address or an order that nothing else pays, so that the chain shows what became of this payment alone. */
  newPayee: () => string;
  request: (to: string, units: bigint) => { action: string; input: object };
  arrival: (to: string) => Promise<Arrival>;
}

/** What the chain shows of one payee. */
export interface Arrival {
  units: bigint;
  txIds: string[];
  /** The transactions that paid it and that a reorg took back, on a route that reports a payment in any block. */
  reorged?: string[];
}

export interface Balance {
  place: string;
  asset: Asset;
  units: bigint;
  /** What others have added or taken since the run began. */
  outside: bigint;
}

/** What the engine said of one operation or one row of a plan. */
export interface Claim {
  moved: string;
  txIds: string[];
}

export interface PaymentFacts {
  /** Names it in a violation. */
  label: string;
  asset: Asset;
  place: string;
  units: bigint;
  arrival: Arrival;
  /** The last word of each operation that was to make it. */
  operations: (Claim & { operationId: string })[];
  /** What callers were told, and nothing that they asked for later could change. */
  told: Claim[];
}

export interface StatedAccount {
  place: string;
  asset: string;
  opening: string | null;
  closing: string | null;
  lines: { kind: string; amount: string; operationId: string | null }[];
}

/** The end of a run: what the chains show, and what the engine said. */
export interface RunFacts {
  payments: PaymentFacts[];
  balances: (Balance & { opening: bigint })[];
  /** The daily caps in base units, by asset. */
  caps: Record<string, bigint>;
  /** Each operation's report of its fees. A person's own decision, such as a cancellation, is `uncapped`. */
  fees: { asset: string; paid: string; unread: string; uncapped: boolean }[];
  /** The payments that a person made with the caps lifted, in base units by asset. */
  uncapped: Record<string, bigint>;
  statement: StatedAccount[];
  /** Every answer, error, event and export. */
  shown: string;
  stored: string;
  /** Keys and passwords, which may be neither shown nor stored. */
  secrets: string[];
  /** Signed bytes, which the store keeps for rebroadcast. */
  signed: string[];
  /** The operations that have not ended though their advice was followed, with that advice. */
  stuck: string[];
}
