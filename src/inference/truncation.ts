import { sum } from "../support/data.js";
import type { PromptMessage } from "./model.js";
import type { Usage } from "./usage.js";

/** No tokenizer packs this many characters of ordinary text into a token. */
const IMPLAUSIBLE_CHARACTERS_PER_TOKEN = 8;
/** A shorter prompt fits the smallest context size in common use, 2,048 tokens. */
const MIN_CHARACTERS = 8_000;
/** Padding and rules do pack that well, so they are not counted. */
const FILLER = /[\s\p{P}\p{S}]{4,}/gu;

/** Whether the server counted so few input tokens that it cannot have read the whole prompt. */
export function wasTruncated(prompt: readonly PromptMessage[], usage: Usage): boolean {
  // Some servers report zero for "not counted", and some leave cached tokens out.
  if (!usage.inputTokens) return false;
  const counted = usage.inputTokens + (usage.cachedInputTokens ?? 0);
  const plausible = Math.max(MIN_CHARACTERS, counted * IMPLAUSIBLE_CHARACTERS_PER_TOKEN);
  return (
    measure(prompt, (text) => text.length) > plausible &&
    measure(prompt, (text) => text.replace(FILLER, " ").length) > plausible
  );
}

function measure(prompt: readonly PromptMessage[], size: (text: string) => number): number {
  return sum(prompt, (message) => {
    if (message.role === "system") return size(message.content);
    if (message.role === "user") return sum(message.content, (part) => size(part.text));
    return message.role === "tool" ? sum(message.content, (part) => size(part.output.value)) : 0;
  });
}
