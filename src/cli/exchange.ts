import type { Action } from "../facilities/review/assessment.js";
import type { MessageInput, ToolOutput } from "../transcript/message.js";

/** A finished tool call, as the two messages of a history. */
export function exchangeOf(
  { toolName, toolCallId, input }: Action & { toolCallId: string },
  output: ToolOutput,
): MessageInput[] {
  return [
    { role: "assistant", content: [{ type: "tool-call", toolCallId, toolName, input }] },
    { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] },
  ];
}
