import { isReasoning, partsOf, withParts, type Message } from "../transcript/message.js";
import type { Compaction, Pin } from "./records.js";

/** What a pin keeps of one of its two messages. Some providers refuse a call without its reasoning. */
export function pinnedParts(message: Message, { toolName, toolCallId }: Pin): Message {
  const parts = partsOf(message).filter((part) =>
    part.type === "tool-call"
      ? part.toolCallId === toolCallId && part.toolName === toolName
      : isReasoning(part) || (part.type === "tool-result" && part.toolCallId === toolCallId),
  );
  return parts.length === partsOf(message).length ? message : withParts(message, parts);
}

/** The positions before the cut that the view still shows, in whole or in part. */
export function stayingOf({ kept = [], pins = [] }: Compaction): number[] {
  return [...kept, ...pins.flatMap(({ callAt, resultAt }) => [callAt, resultAt])];
}
