/** What providers put into messages, and what becomes of it when the messages before it are summarized. */
import { isObject } from "../support/data.js";
import { isReasoning, partsOf, withParts, type Message, type Part, type ProviderOptions } from "./message.js";

type Options = ProviderOptions[string];

/** Any of these marks reasoning that its provider checks against what came before it. */
const SEALS = ["signature", "redactedData", "redactedContent", "itemId", "reasoningEncryptedContent"];

/**
 * Drops signed reasoning, with all that depends on it; nothing is left of a message that held no more. Unsigned
 * reasoning stays, since Kimi and DeepSeek refuse a tool call without it, and so do Gemini's thought signatures.
 */
export function withoutSignedReasoning(message: Message): Message | undefined {
  if (message.role !== "assistant" || typeof message.content === "string") return message;
  const parts: readonly Part[] = message.content;
  if (!message.providerOptions && !parts.some((part) => "providerOptions" in part)) return message;
  const isSigned = parts.some(isSignedReasoning) || [message, ...parts].some(hasSignedDetails);
  // A call that OpenAI ran itself can only be sent by its item id, which is valid only beside its reasoning.
  const isTied = parts.some(
    (part) => "providerExecuted" in part && part.providerExecuted && has(part, "itemId"),
  );
  if (!isSigned || isTied) return message;
  const left = parts.filter((part) => !isSignedReasoning(part)).map(unsealed);
  return left.length > 0 ? withParts(unsealed(message), left) : undefined;
}

/** A provider that compacts by itself leaves a block that stands for all before it, and that only it can read. */
export function isProviderSummary(part: Part): boolean {
  const { kind } = part as { kind?: unknown };
  return kind === "openai.compaction" || optionsOf(part).some(({ type }) => type === "compaction");
}

export function onlyProviderSummary(message: Message): Message {
  const parts = partsOf(message);
  return parts.every(isProviderSummary) ? message : withParts(message, parts.filter(isProviderSummary));
}

/** Anthropic clears such a system message at the next user message. At the front it would hold for ever. */
export function isForOneTurn(message: Message): boolean {
  return has(message, "clearAt");
}

function isSignedReasoning(part: Part): boolean {
  return isReasoning(part) && (SEALS.some((seal) => has(part, seal)) || hasSignedDetails(part));
}

/** OpenRouter repeats a reply's reasoning on its calls. */
function hasSignedDetails(holder: object): boolean {
  const isSigned = (detail: unknown) =>
    isObject(detail) &&
    Boolean(detail.signature ?? detail.data) &&
    !String(detail.format).startsWith("google");
  return optionsOf(holder).some(
    ({ reasoning_details: details }) => Array.isArray(details) && details.some(isSigned),
  );
}

function unsealed<Holder extends object>(holder: Holder): Holder {
  const { providerOptions } = holder as { providerOptions?: ProviderOptions };
  if (!providerOptions || isProviderSummary(holder as Part)) return holder;
  const kept = Object.entries(providerOptions).map(([provider, options]) => {
    const { itemId: _id, reasoning_details: _details, ...rest } = options ?? {};
    return [provider, Object.freeze(rest)] as const;
  });
  return Object.freeze({ ...holder, providerOptions: Object.freeze(Object.fromEntries(kept)) });
}

function has(holder: object, option: string): boolean {
  return optionsOf(holder).some((options) => Boolean(options[option]));
}

function optionsOf(holder: object): Options[] {
  const { providerOptions } = holder as { providerOptions?: unknown };
  return isObject(providerOptions) ? (Object.values(providerOptions).filter(isObject) as Options[]) : [];
}
