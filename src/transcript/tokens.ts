/**
 * A token estimate that is cheap enough to run on every message. Tokenizers start a new token where the
 * kind of character changes, so it prices pairs of neighbouring characters, and reads only a sample.
 */
import { sum } from "../support/data.js";
import { isText, type Message, type Part, type ToolOutput } from "./message.js";

const LOWER = 0;
const UPPER = 1;
const DIGIT = 2;
const SPACE = 3;
const SYMBOL = 4;
const ALPHABETIC = 5;
const IDEOGRAPHIC = 6;
const KINDS = 7;

/** Tokens for a character of each kind (columns) after a character of each kind (rows). */
// prettier-ignore
const PAIR_COST = Float32Array.of(
  0.10, 1.20, 1.20, 0.15, 0.70, 0.80, 1.10,
  0.50, 0.30, 1.20, 0.15, 0.70, 0.80, 1.10,
  1.20, 1.20, 0.40, 0.60, 1.00, 1.00, 1.10,
  0.80, 0.80, 1.40, 0.08, 0.80, 0.60, 0.80,
  0.60, 0.70, 1.10, 0.15, 0.35, 0.80, 1.10,
  0.50, 0.50, 1.00, 0.15, 0.70, 0.35, 1.10,
  1.00, 1.00, 1.00, 0.15, 0.70, 1.00, 1.00,
);

const ASCII_KIND = Uint8Array.from({ length: 128 }, (_, code) => {
  const kind = [/[a-z]/, /[A-Z]/, /\d/, /\s/].findIndex((test) => test.test(String.fromCharCode(code)));
  return [LOWER, UPPER, DIGIT, SPACE][kind] ?? SYMBOL;
});

/** A prime, so that the sample seldom keeps step with columns or repeated lines. */
const STRIDE = 13;
export const MAX_CHARACTERS_PER_TOKEN = 4;
export const MAX_TOKENS_PER_CHARACTER = Math.max(...PAIR_COST);
const MESSAGE_TOKENS = 6;
const TOOL_PART_TOKENS = 20;
const IMAGE_TOKENS = 1600;
const TEXT_BYTES_PER_TOKEN = 3;
const DOCUMENT_BYTES_PER_TOKEN = 30;
/** Most of a large document or recording is not text, so its size says little. The provider's count corrects this. */
const MAX_DOCUMENT_TOKENS = 16_000;

function kindOf(code: number): number {
  return code < 128 ? ASCII_KIND[code]! : code < 0x800 ? ALPHABETIC : IDEOGRAPHIC;
}

export function estimateText(text: string): number {
  const { length } = text;
  if (length < 2) return length;
  const stride = length < 4 * STRIDE ? 3 : STRIDE;
  let cost = 0;
  let samples = 0;
  for (let at = 1; at < length; at += stride, samples++) {
    cost += PAIR_COST[kindOf(text.charCodeAt(at - 1)) * KINDS + kindOf(text.charCodeAt(at))]!;
  }
  return Math.ceil(length * Math.max(cost / samples, 1 / MAX_CHARACTERS_PER_TOKEN));
}

export function estimateMessage({ content }: Message): number {
  if (typeof content === "string") return MESSAGE_TOKENS + estimateText(content);
  return MESSAGE_TOKENS + sum<Part>(content, estimatePart);
}

/** Of things that carry their own estimate. */
export function tokensOf(items: readonly { readonly tokens: number }[]): number {
  return sum(items, ({ tokens }) => tokens);
}

export function estimatePart(part: Part): number {
  if (isText(part)) return estimateText(part.text);
  switch (part.type) {
    case "reasoning":
      return estimateText(part.text);
    case "tool-call":
      return TOOL_PART_TOKENS + estimateData(part.input);
    case "tool-result":
      return TOOL_PART_TOKENS + estimateOutput(part.output);
    case "tool-approval-request":
    case "tool-approval-response":
      return TOOL_PART_TOKENS;
    default:
      return estimateMedia(part);
  }
}

function estimateOutput(output: ToolOutput): number {
  if (output.type === "execution-denied") return estimateData(output.reason);
  if (output.type !== "content") return estimateData(output.value);
  return sum(output.value, (item) => (item.type === "text" ? estimateText(item.text) : estimateMedia(item)));
}

function estimateData(data: unknown): number {
  if (typeof data === "string") return 1 + estimateText(data);
  if (data instanceof Uint8Array) return data.length;
  if (typeof data !== "object" || data === null) return 3;
  let tokens = 2;
  if (Array.isArray(data)) for (const item of data) tokens += estimateData(item);
  else for (const key in data) tokens += 2 + (key.length >> 2) + estimateData(data[key as keyof object]);
  return tokens;
}

/** Providers scale images to a fixed budget, and price documents by their length. */
function estimateMedia(part: { type: string; kind?: string; mediaType?: string; data?: unknown }): number {
  const { type, mediaType = "", data } = part;
  // Each streamed reply of Anthropic's holds one of these, which is never sent back.
  if (part.kind === "anthropic.message_start") return 0;
  if (type === "custom") return estimateData(part);
  if (type.startsWith("image") || mediaType.startsWith("image")) return IMAGE_TOKENS;
  if (mediaType.startsWith("text")) return Math.ceil(sizeOf(data) / TEXT_BYTES_PER_TOKEN);
  const tokens = Math.ceil(sizeOf(data) / DOCUMENT_BYTES_PER_TOKEN);
  return Math.min(Math.max(IMAGE_TOKENS, tokens), MAX_DOCUMENT_TOKENS);
}

/** File data comes bare, or tagged as `{ type, data }` or `{ type, text }`. */
function sizeOf(data: unknown): number {
  if (typeof data === "string" || data instanceof Uint8Array) return data.length;
  const tagged = data as { data?: unknown; text?: unknown } | null | undefined;
  return tagged ? sizeOf(tagged.data ?? tagged.text) : 0;
}
