import { deepFreeze } from "../support/data.js";
import { outputText } from "./flatten.js";
import { isFailure, partsOf, withParts, type Message, type Part } from "./message.js";
import { clipToTokens } from "./text.js";
import { estimatePart } from "./tokens.js";

/** Clips each tool result that is longer than `tokens`. Results that a provider made stay in its format. */
export function withResultsClipped(message: Message, tokens: number): Message {
  if (message.role !== "tool") return message;
  const parts = partsOf(message).map((part) => clipResult(part, tokens));
  return parts.every((part, at) => part === message.content[at]) ? message : withParts(message, parts);
}

function clipResult(part: Part, tokens: number): Part {
  if (part.type !== "tool-result" || part.output.type === "execution-denied") return part;
  if (estimatePart(part) <= tokens) return part;
  const type = isFailure(part.output) ? "error-text" : "text";
  return deepFreeze({ ...part, output: { type, value: clipToTokens(outputText(part.output), tokens) } });
}
