export { machines, withEffects, type Effects } from "../machines/stp/index.ts";
export type { Decision } from "../machines/stp/model/attempt.ts";
export type { ChannelWatch } from "../machines/stp/rules/watch.ts";
export { EngineError, type ErrorCode, type Refusal } from "./common/errors.ts";
export type { Endpoint } from "./common/http.ts";
export {
  defineOperation,
  defineRead,
  type Action,
  type ActionReport,
  type Fees,
  type Holding,
  type Moved,
  type Movement,
  type OperationAction,
  type Outcome,
  type Proposal,
  type ReadAction,
  type SavedOperation,
} from "./core/action.ts";
export type { Cancellation } from "./core/cancel.ts";
export type { PriceSource } from "./core/configuration.ts";
export type { Descriptor } from "./core/descriptors.ts";
export type { RaisedAlarm } from "./core/events/alarms.ts";
export type { Balances } from "./core/history/balances.ts";
export type { HistoryEntry } from "./core/history/records.ts";
export type { HistoryPage, HistoryQuery } from "./core/history/search.ts";
export type { Statement, StatementAccount, StatementLine } from "./core/history/statement.ts";
export type { PaymentResult, PaymentsReport } from "./core/payments/report.ts";
export type { Explanation } from "./core/explanation.ts";
export type { BaseIntent } from "./core/intent-view.ts";
export type { BaseReport } from "./core/operation-status.ts";
export {
  definePack,
  type OperationControl,
  type Pack,
  type PackHost,
  type Payer,
  type Payment,
  type ReadEffect,
  type Resolution,
  type SendEffect,
  type SendOutcome,
} from "./core/pack.ts";
export type { PackPolicy, Policy } from "./core/policy/schema.ts";
export type { Verification } from "./core/receipts.ts";
export type { ActionsOf, InputOf, IntentId, IntentOf, OperationId, ReadId, ReportOf, ResultOf } from "./core/types.ts";
export {
  createEngine,
  type AnyEngine,
  type Engine,
  type EngineOptions,
  type Intent,
  type Report,
  type Resumed,
  type Wait,
} from "./engine.ts";
export type { PackOptions } from "./packs.ts";
export { defineAction, type CustomAction, type CustomRead } from "./packs/custom-action.ts";
export type { Services } from "./packs/stp/config/services.ts";
export { stp, type StpAction, type StpPack } from "./packs/stp/index.ts";
export type { PolicyInput } from "./packs/stp/policy.ts";
export type { Diagnosis } from "./packs/stp/reports/diagnosis.ts";
export type { WalletFunction } from "./packs/stp/wallet/transports.ts";
export { parseRecording, readRecording, stringifyRecording, type Recording } from "./recording/file.ts";
export type { Divergence } from "./recording/player.ts";
export type { Replayed, ReplayOptions } from "./recording/replay.ts";
export { exportRecording, replay } from "./recordings.ts";
export type { Clock } from "./runtime/clock.ts";
export type { ReplayedStep } from "./runtime/replayed-step.ts";
export type { RecordedStep } from "./runtime/tables.ts";
export type { Node as SavedMachine } from "./runtime/tree.ts";
export { lowdbStore } from "./store/file/lowdb.ts";
export { memoryStore } from "./store/memory.ts";
export { table, type Store, type Transaction } from "./store/store.ts";
export { approvalText } from "./surfaces/tools/approval.ts";
export { toolsOf, type Tool, type ToolOptions } from "./surfaces/tools/tools.ts";
