/** The two ways in which the view may show less of a kept message than the journal holds. */
import { deepFreeze } from "../support/data.js";
import { outputText } from "./flatten.js";
import { isReasoning, partsOf, withParts, type Message, type Part } from "./message.js";
import { clipToTokens } from "./text.js";
import { estimatePart } from "./tokens.js";

/** Nothing is left of a message that held only reasoning. */
export function withoutReasoning(message: Message): Message | undefined {
  if (message.role !== "assistant" || typeof message.content === "string") return message;
  if (!message.content.some(isReasoning)) return message;
  const parts = message.content.filter((part) => !isReasoning(part));
  return parts.length > 0 ? withParts(message, parts) : undefined;
}

/** Clips each tool result that is longer than `tokens`. Results that a provider made stay in its format. */
export function withResultsClipped(message: Message, tokens: number): Message {
  if (message.role !== "tool") return message;
  return withParts(
    message,
    partsOf(message).map((part) => clipResult(part, tokens)),
  );
}

function clipResult(part: Part, tokens: number): Part {
  if (part.type !== "tool-result" || part.output.type === "execution-denied") return part;
  if (estimatePart(part) <= tokens) return part;
  const type = part.output.type.startsWith("error") ? "error-text" : "text";
  return deepFreeze({ ...part, output: { type, value: clipToTokens(outputText(part.output), tokens) } });
}
