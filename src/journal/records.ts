/** Everything that a journal can hold. These shapes are the stored format: see docs/stores.md. */
import type { ConversationRecord } from "../conversation/records.js";
import type { Descriptor } from "../definition/descriptor.js";
import type { AuditedFailure } from "../errors.js";
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import { sum } from "../support/data.js";

interface Audited {
  readonly runId: string;
  readonly sessionId: string;
  readonly loopId: string;
  /** An ISO 8601 time. */
  readonly at: string;
  readonly descriptor: Descriptor;
}

export interface HustleStarted extends Audited {
  readonly type: "HustleStarted";
}

export interface HustleCompleted extends Audited {
  readonly type: "HustleCompleted";
  readonly model: ModelKey;
  readonly durationMs: number;
  readonly usage?: Usage;
}

export type HustleFailed = Audited &
  AuditedFailure & {
    readonly type: "HustleFailed";
    readonly model?: ModelKey;
    readonly durationMs: number;
    readonly usage?: Usage;
  };

export type AuditRecord = HustleStarted | HustleCompleted | HustleFailed;

export interface LoopOpened {
  readonly type: "LoopOpened";
  readonly loopId: string;
  readonly name: string;
  /** Only on a spawned loop: the loop that spawned it, and the one whose user it acts for. */
  readonly parentId?: string;
  readonly rootId?: string;
}

export interface LoopClosed {
  readonly type: "LoopClosed";
  readonly loopId: string;
}

export interface Title {
  readonly type: "Title";
  readonly text: string;
  readonly by: "user" | "runtime";
}

/** An "ask" about a call with an id. It stands for as long as that call is open. */
export interface Asked {
  readonly type: "Asked";
  /** A digest of the tool call's id, name and input. */
  readonly key: string;
  /** Format 1 has neither. */
  readonly loopId?: string;
  readonly toolCallId?: string;
  readonly verdict: Grounds;
}

/** Why a verdict is what it is. */
interface Grounds {
  readonly reason: string;
  readonly rule?: string;
  readonly limit?: string;
  readonly runId?: string;
  readonly assessment?: { readonly risk: string };
}

/** One verdict, with its secrets redacted. A later record with the same `reviewId` takes its place. */
export interface Reviewed extends Grounds {
  readonly type: "Reviewed";
  readonly reviewId: string;
  readonly loopId: string;
  /** An ISO 8601 time. */
  readonly at: string;
  readonly toolName: string;
  readonly toolCallId?: string;
  /** A digest of the tool's name and its whole input. */
  readonly deed: string;
  readonly input: unknown;
  readonly decision: "allow" | "ask";
  /** The reason of the error that ended the review. */
  readonly failure?: string;
  /** The file that the call writes. `workspace` is a digest of that folder's path. */
  readonly writes?: {
    readonly workspace: string;
    readonly file: string;
    readonly isNew: boolean;
    readonly isSecret?: true;
  };
  /** The files that a command fills with text of its own. */
  readonly fills?: { readonly workspace: string; readonly files: readonly string[] };
}

/** A person's approval lets its tool run once. */
export interface ApprovalUsed {
  readonly type: "ApprovalUsed";
  /** A digest of the approval and its call. */
  readonly key: string;
}

export type JournalRecord =
  | AuditRecord
  | LoopOpened
  | LoopClosed
  | ConversationRecord
  | Title
  | Asked
  | Reviewed
  | ApprovalUsed;

/** How much work it is to fold, in messages. */
export function weightOf(record: JournalRecord): number {
  if (record.type === "Revision") return record.edits.length + sum(record.moves, ({ from, to }) => to - from);
  return record.type === "Messages" ? record.messages.length : 1;
}

export function isAudit(record: JournalRecord): record is AuditRecord {
  return (
    record.type === "HustleStarted" || record.type === "HustleCompleted" || record.type === "HustleFailed"
  );
}
