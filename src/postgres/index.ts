export { startWorker, type Worker, type WorkerOptions } from "../worker/worker.ts";
export type { Log } from "../worker/log.ts";
export type { WalletConfiguration } from "../worker/visits.ts";
export { connectDatabase, type Database, type DatabaseOptions } from "./database.ts";
export { importDirectory, type Imported } from "./import.ts";
export type { WalletId } from "./wallet-id.ts";
