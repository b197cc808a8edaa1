export { machines, withEffects, type Effects } from "../machines/index.ts";
export type { Decision } from "../machines/model/attempt.ts";
export type { ChannelWatch } from "../machines/workflows/watch.ts";
export { defineAction, type CustomAction } from "./actions/custom.ts";
export type { PolicyInput } from "./actions/policy.ts";
export type { Services } from "./config/services.ts";
export {
  createEngine,
  type Engine,
  type EngineOptions,
  type Intent,
  type Report,
  type Resumed,
  type Wait,
} from "./engine.ts";
export { EngineError, type ErrorCode, type Refusal } from "./errors.ts";
export type { Endpoint } from "./http.ts";
export type { Descriptor } from "./kit/descriptors.ts";
export type { PriceSource } from "./kit/desk.ts";
export { exportRecording } from "./recording/export.ts";
export { parseRecording, readRecording, stringifyRecording, type Recording } from "./recording/file.ts";
export type { Divergence } from "./recording/player.ts";
export { replay, type Replayed, type ReplayOptions } from "./recording/replay.ts";
export type { Clock } from "./runtime/clock.ts";
export { lowdbStore } from "./store/lowdb.ts";
export { memoryStore } from "./store/memory.ts";
export type { WalletFunction } from "./wallet/transports.ts";
export type { Store } from "./store/store.ts";
export { approvalText } from "./tools/approval.ts";
export { toolsOf, type Tool, type ToolOptions } from "./tools/tools.ts";
