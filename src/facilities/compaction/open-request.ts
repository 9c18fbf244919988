import type { Words } from "../../conversation/authority.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Entry } from "../../conversation/history.js";
import { isAttachment } from "../../transcript/attachments.js";
import { partsOf, toolCallsOf } from "../../transcript/message.js";

/** What the user asked last, while the agent has not finished with it. */
export interface OpenRequest {
  /** The user's message, with the host's that came along. Of those that were summarized, only the ones kept. */
  readonly entries: readonly Entry[];
  readonly words: Words | undefined;
  /** No model has replied to it yet. */
  readonly isUnanswered: boolean;
}

export function openRequest(conversation: Conversation): OpenRequest | undefined {
  const { recent, compaction, history, authority } = conversation;
  const spoken = recent.filter(({ message }) => message.role !== "system");
  const last = spoken.at(-1)?.message;
  if (last?.role === "assistant" && toolCallsOf(last).length === 0) return undefined;

  const words = authority.words.at(-1);
  const isUserRole = (entry: Entry | undefined) => entry?.message.role === "user";
  const at = spoken.findLastIndex((entry) => entry.origin === "user" || entry.position === words?.position);
  if (at < 0) {
    const kept = history.keptBy(compaction).filter(isUserRole);
    return { entries: kept, words, isUnanswered: false };
  }
  let from = at;
  let to = at + 1;
  // Earlier messages of the user's own are requests of their own, unless they only bring a file.
  const comesAlong = (entry: Entry) => entry.origin === "host" || hasAttachment(entry);
  while (isUserRole(spoken[from - 1]) && comesAlong(spoken[from - 1]!)) from--;
  while (isUserRole(spoken[to])) to++;
  return { entries: spoken.slice(from, to), words, isUnanswered: to === spoken.length };
}

export function hasAttachment({ message }: Entry): boolean {
  return partsOf(message).some(isAttachment);
}
