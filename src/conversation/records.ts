/** The records that change a conversation. These shapes are the stored format: see docs/stores.md. */
import type { Message } from "../transcript/message.js";
import type { Patch } from "./patch.js";

/** Who wrote a user-role message. Only the user's own can authorize. */
export type Origin = "user" | "host";

/**
 * Whether the host's history still has a message. One that `left` fell out of the host's window; one that was
 * `removed` was deleted by the user, or was tool traffic that the host pruned or merged.
 */
export type Presence = "held" | "left" | "removed";

export interface Messages {
  readonly type: "Messages";
  readonly loopId: string;
  readonly messages: readonly Message[];
  /** The user wrote none of these, whatever their role. */
  readonly origin?: "host";
  /** They came from `sync`, so a rewind or a revision may follow. */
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
  /** Nothing shows that the user took back what they wrote in the rest, so it still restricts. */
  readonly keepsWords?: true;
  /** The host has changed the first of the rest, and gives those after it again. */
  readonly replacesOne?: true;
  /** The host has handed back the summary with this cut. That one stands, whatever it has read beyond its cut. */
  readonly covered?: number;
}

export interface Move {
  readonly from: number;
  /** The first position that is not meant. */
  readonly to: number;
  readonly presence: Presence;
  /** The user has deleted these, so no summary of them stands. */
  readonly isDeleted?: true;
}

export interface Edit {
  readonly position: number;
  readonly patches: readonly Patch[];
}

/** The host has changed its copy of messages that are still the same messages. Summaries of them stand. */
export interface Revision {
  readonly type: "Revision";
  readonly loopId: string;
  readonly moves: readonly Move[];
  readonly edits: readonly Edit[];
  readonly binary?: true;
}

/** Format 1's revision of a system message. */
export interface SystemEdit {
  readonly type: "SystemEdit";
  readonly loopId: string;
  readonly index: number;
  readonly message: Message;
}

/** A call and its result, from before the cut, that stay in the view. */
export interface Pin {
  readonly toolName: string;
  readonly toolCallId: string;
  readonly callAt: number;
  readonly resultAt: number;
  /** The result is shown clipped to this size. */
  readonly clipTokens?: number;
}

/** Paths as the summarized calls gave them, oldest first. */
export interface Files {
  readonly read: readonly string[];
  readonly changed: readonly string[];
  /** Older ones did not fit. */
  readonly isPartial?: true;
}

export interface Compaction {
  readonly type: "Compaction";
  readonly loopId: string;
  readonly runIds: readonly string[];
  /** The summary stands for the messages before this position. */
  readonly cut: number;
  /** The summarizer saw the messages before this later position too, so a rewind into those also voids the summary. */
  readonly read?: number;
  /** How many messages and rewinds the loop had when the compaction began. */
  readonly seen: number;
  readonly rewinds: number;
  /** Empty when results were clipped and nothing was summarized. */
  readonly summary: string;
  /** How much of what the user wrote before the cut is shown under the summary. */
  readonly wordsTokens: number;
  /** The last of those words are the request that is being worked on, and get their room first. */
  readonly hasOpenRequest?: true;
  /** Positions before the cut that stay in the view: the open request's attachments, a provider's own summary. */
  readonly kept?: readonly number[];
  /** Tool results between `cut` and `seen` are shown clipped to this size. */
  readonly clipTokens?: number;
  /** Summarized calls whose results may still arrive. */
  readonly openCalls?: readonly Message[];
  readonly pins?: readonly Pin[];
  readonly files?: Files;
  /** The name under which the agent has the recall tool. */
  readonly recallTool?: string;
}

/** How far a compaction in pieces had come when it failed. It changes no view. */
export interface Draft {
  readonly type: "Draft";
  readonly loopId: string;
  readonly runIds: readonly string[];
  /** It stands for the first `length` characters of the summarizer's text, whose headings start with `mark`. */
  readonly summary: string;
  readonly length: number;
  readonly mark: string;
  /** Of those characters. If the text no longer starts with them, the draft is void. */
  readonly digest: string;
}

/** What `model` counted for a view, beside our estimate of that view. */
export interface Counted {
  readonly type: "Counted";
  readonly loopId: string;
  readonly model: string;
  readonly estimated: number;
  readonly reported: number;
}

/** Automatic compaction on `model` rests until a time, or until the view has grown to a size. */
export interface Paused {
  readonly type: "Paused";
  readonly loopId: string;
  readonly model: string;
  /** Milliseconds since 1970. */
  readonly until: number;
  readonly untilTokens: number;
  readonly failures: number;
}

/** What a person said to an "ask", where the history does not show it. */
export interface Answered {
  readonly type: "Answered";
  readonly loopId: string;
  readonly toolName: string;
  readonly toolCallId?: string;
  /** A digest of the tool's name and input. */
  readonly deed: string;
  /** As the reviewer is shown it: perhaps clipped. */
  readonly input: unknown;
  readonly approved: boolean;
  readonly reason?: string;
  /** The approval holds for every such call in one workspace. This is a digest of its path. */
  readonly always?: string;
}

export type ConversationRecord =
  | Messages
  | Rewind
  | Revision
  | SystemEdit
  | Compaction
  | Draft
  | Counted
  | Paused
  | Answered;
