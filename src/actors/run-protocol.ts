/** A run's states, the messages that it takes, and what it needs from its session. */
import type { HustleError, Interruption } from "../errors.js";
import type { AuditRecord, JournalRecord } from "../journal/records.js";
import type { Surroundings } from "./work.js";

export type RunState = "starting" | "waiting" | "working" | "stopping" | "recording" | "finalizing" | "done";

export type RunMessage =
  | { type: "start" }
  | { type: "started" }
  | { type: "turn" }
  | { type: "cancel"; reason: Interruption; cause?: unknown }
  | { type: "worked"; output: unknown }
  | { type: "failed"; error: unknown }
  | { type: "abandon" }
  | { type: "recorded" }
  | { type: "unrecorded"; error: HustleError }
  | { type: "finalized"; result: unknown }
  | { type: "unfinalized"; reason: "timeout" | "internal"; cause?: unknown }
  | { type: "settle"; cause: unknown };

export interface RunContext extends Surroundings {
  readonly limits: { readonly finalizationTimeoutMs: number; readonly workerDrainTimeoutMs: number };
  /** Resolves when the record is durable. */
  record(record: AuditRecord, beside?: readonly JournalRecord[]): Promise<void>;
  reportFault(error: HustleError): void;
}
