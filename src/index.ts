export { ACTOR_CHANNEL, type ActorEvent } from "./actors/actor.js";
export type { Descriptor } from "./definition/descriptor.js";
export { defineEvidenceTool, type EvidenceTool } from "./definition/evidence-tool.js";
export { defineHustle } from "./definition/hustle.js";
export type {
  EvidenceLimits,
  EvidencePolicy,
  Hustle,
  HustleOptions,
  HustleOverrides,
  Limits,
  Participation,
} from "./definition/hustle.js";
export {
  AdmissionError,
  DefinitionError,
  EvidenceError,
  FaultError,
  HustleError,
  RunError,
  StoreError,
} from "./errors.js";
export type { AdmissionReason, EvidenceReason, RunFailure, Stage, StoreReason } from "./errors.js";
export type { AccessRequest } from "./evidence/pool.js";
export { standardEvidenceTools } from "./evidence/tools/standard.js";
export type { CompactResult } from "./facilities/compaction/compact.js";
export { compactionHustle } from "./facilities/compaction/definition.js";
export type { RecallMatch, RecallPage } from "./facilities/recall/recall.js";
export { permissionAssessment } from "./facilities/review/assessment.js";
export type { Action, Assessment, Category, Limit, Rule, Verdict } from "./facilities/review/assessment.js";
export { permissionReviewHustle } from "./facilities/review/definition.js";
export type { ToolDescription } from "./facilities/review/options.js";
export { titleHustle } from "./facilities/title/title.js";
export type { Events, Format, Step } from "./formats/format.js";
export { createHarness, type Harness, type HarnessOptions, type SendOptions } from "./hosts/harness.js";
export { objectionOf } from "./hosts/objection.js";
export type { Model, ModelKey } from "./inference/model.js";
export { isContextOverflow } from "./inference/overflow.js";
export type { Usage } from "./inference/usage.js";
export type {
  AuditRecord,
  HustleCompleted,
  HustleFailed,
  HustleStarted,
  JournalRecord,
} from "./journal/records.js";
export type { SessionInfo, Store } from "./journal/store.js";
export { memoryStore } from "./journal/stores/memory.js";
export { sqliteStore } from "./journal/stores/sqlite.js";
export type { UsageTotal } from "./journal/usage-totals.js";
export type { StoredLoop, StoredSession } from "./supervisor/archive.js";
export type { RigEvents, SessionEvents } from "./supervisor/events.js";
export type { Loop, WriteOptions } from "./supervisor/loop.js";
export type { HustleLimits, LoopDefinition, ModelSource, RigOptions } from "./supervisor/rig-options.js";
export { defineRig, type Rig } from "./supervisor/rig.js";
export type { Session } from "./supervisor/session.js";
export type { ForkOptions, OpenOptions, Sessions } from "./supervisor/sessions.js";
export type { TreeSnapshot } from "./supervisor/supervisor.js";
export type { StoredVerdict } from "./supervisor/verdicts.js";
export type { Message, MessageInput } from "./transcript/message.js";
