export { DroppedCall, createDevnet, type Devnet } from "./devnet.ts";
export { faultSchema, type Fault, type Service } from "./fault-schema.ts";
export type { DevnetOptions } from "./genesis.ts";
export { connectDevnet, type DevnetControl } from "./http-client.ts";
export { serveDevnet } from "./http-server.ts";
export type { Ledger } from "./ledger.ts";
export { withheldSchema, type Chain, type DevnetSnapshot, type DialectName, type Withheld } from "./state.ts";
