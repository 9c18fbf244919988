/** Everything that a journal can hold. These shapes are the stored format: see docs/stores.md. */
import type { Descriptor } from "../definition/descriptor.js";
import type { AuditedFailure } from "../errors.js";
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import type { Message } from "../transcript/message.js";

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

export interface Messages {
  readonly type: "Messages";
  readonly loopId: string;
  readonly messages: readonly Message[];
  /** The user wrote none of these, whatever their role. */
  readonly origin?: "host";
  /** They came from `sync`, so a rewind may follow. */
  readonly synced?: true;
  /** They were written against a view that a compaction has since replaced. */
  readonly outdatedView?: true;
  /** They hold bytes or URLs. */
  readonly binary?: true;
}

export interface Rewind {
  readonly type: "Rewind";
  readonly loopId: string;
  /** How many messages remain. */
  readonly length: number;
}

/** Hosts put the time into a system message, and a rewind for each such change would store everything again. */
export interface SystemEdit {
  readonly type: "SystemEdit";
  readonly loopId: string;
  readonly index: number;
  readonly message: Message;
}

export interface Compaction {
  readonly type: "Compaction";
  readonly loopId: string;
  readonly runIds: readonly string[];
  /** The summary stands for the messages before this position. */
  readonly cut: number;
  /** How many messages and rewinds the loop had when the compaction began. */
  readonly seen: number;
  readonly rewinds: number;
  /** Empty when results were clipped and nothing was summarized. */
  readonly summary: string;
  /** How much of what the user wrote before the cut is shown under the summary. */
  readonly wordsTokens: number;
  /** Tool results between `cut` and `seen` are shown clipped to this size. */
  readonly clipTokens?: number;
  /** Summarized calls whose results may still arrive. */
  readonly openCalls?: readonly Message[];
}

export interface Title {
  readonly type: "Title";
  readonly text: string;
  readonly by: "user" | "runtime";
}

export interface Asked {
  readonly type: "Asked";
  /** A digest of the tool call's id, name and input. */
  readonly key: string;
  readonly verdict: { readonly reason: string; readonly runId?: string; readonly assessment?: unknown };
}

export type JournalRecord =
  | AuditRecord
  | LoopOpened
  | LoopClosed
  | Messages
  | Rewind
  | SystemEdit
  | Compaction
  | Title
  | Asked;

export function isAudit(record: JournalRecord): record is AuditRecord {
  return (
    record.type === "HustleStarted" || record.type === "HustleCompleted" || record.type === "HustleFailed"
  );
}
