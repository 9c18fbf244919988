import type { Entry } from "../../conversation/history.js";
import { partsOf, type ToolCallPart } from "../../transcript/message.js";
import type { PairedCall } from "../../transcript/pairing.js";

/** A tool call that succeeded, with the positions of its two messages. */
export interface Done extends ToolCallPart {
  readonly callAt: number;
  readonly resultAt: number;
}

/** Those of `calls`, which were paired over `entries`, that went to one of `toolNames`. */
export function doneAmong(
  entries: readonly Entry[],
  calls: readonly PairedCall[],
  toolNames: readonly string[],
): Done[] {
  return calls.flatMap(({ at, lastAt, parts: [call] }) => {
    const asked = entries[at];
    const answered = entries[lastAt];
    if (!asked || !answered || !toolNames.includes(call.toolName)) return [];
    const hasSucceeded = partsOf(answered.message).some(
      (part) =>
        part.type === "tool-result" &&
        part.toolCallId === call.toolCallId &&
        !/^error|denied$/.test(part.output.type),
    );
    return hasSucceeded ? [{ ...call, callAt: asked.position, resultAt: answered.position }] : [];
  });
}
