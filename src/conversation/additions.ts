/** The messages that a view adds to a history, and how to know them when a host hands a view back. */
import { deepFreeze, isObject } from "../support/data.js";
import { textOf, type Message, type ToolCallPart } from "../transcript/message.js";

export const SUMMARY_OPENING =
  "[Record of the earlier conversation, compacted by the harness. It is background, not a new request. " +
  "Carry on from where the work stands.]";
const BRIDGE_TEXT = "[Noted. I will carry on from here.]";
const ABANDONED = "[This call was abandoned before it gave a result. It may or may not have run.]";

/** Goes before a user message where a view would otherwise break the alternation that some templates demand. */
export const BRIDGE: Message = Object.freeze({ role: "assistant", content: BRIDGE_TEXT });

/** The results without which no provider takes these calls. */
export function closing(calls: readonly ToolCallPart[]): Message {
  const output = { type: "error-text", value: ABANDONED } as const;
  const content = calls.map(
    ({ toolCallId, toolName }) => ({ type: "tool-result", toolCallId, toolName, output }) as const,
  );
  return deepFreeze({ role: "tool", content });
}

/** Ours or the host's own. A host may hand ours back without its flag. */
export function isSummary(message: Message): boolean {
  return message.role === "user" && (message.summary === true || textOf(message).startsWith(SUMMARY_OPENING));
}

/** Whether a message of the host's, which has not been checked yet, is a bridge or a closing. */
export function isFiller(message: unknown): boolean {
  if (!isObject(message) || message.role === "user") return false;
  const { content } = message;
  if (!Array.isArray(content)) return content === BRIDGE_TEXT;
  return content.length > 0 && content.every(isFillerPart);
}

function isFillerPart(part: unknown): boolean {
  if (!isObject(part)) return false;
  return part.text === BRIDGE_TEXT || (isObject(part.output) && part.output.value === ABANDONED);
}
