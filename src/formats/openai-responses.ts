/** The items of OpenAI's Responses API. A reasoning item and what follows from it are one message of ours. */
import { AdmissionError } from "../errors.js";
import { outputText } from "../transcript/flatten.js";
import { partsOf, textOf, type Message } from "../transcript/message.js";
import { formatOf, remainsOf, type Piece } from "./dialect.js";
import type { Events, Format } from "./format.js";
import { readRole } from "./openai-content.js";
import { isHosted, isResult, readItem, RESULT_TYPES, withOutput, type Item } from "./openai-items.js";
import * as parts from "./parts.js";

export interface ResponseItem {
  readonly type?: string | null;
  readonly role?: string;
  readonly content?: unknown;
}

export interface Response {
  readonly output?: readonly ResponseItem[];
  readonly status?: string;
  readonly error?: { readonly message: string } | null;
  readonly incomplete_details?: { readonly reason?: string } | null;
  readonly previous_response_id?: string | null;
  readonly conversation?: unknown;
  readonly usage?: {
    readonly input_tokens?: number;
    readonly output_tokens?: number;
    readonly input_tokens_details?: { readonly cached_tokens?: number };
    readonly output_tokens_details?: { readonly reasoning_tokens?: number };
  } | null;
}

interface Event {
  type: string;
  response?: Response;
}

const PRELUDE = ["response.queued", "response.created", "response.in_progress", "keepalive"];
const ENDS = ["response.completed", "response.incomplete"];

function roleOf(item: Item, at: number): Message["role"] {
  if (item.role !== undefined) return readRole(item.role, at);
  return isResult(item) ? "tool" : "assistant";
}

function* split(history: readonly Item[]): Generator<Piece<Item>> {
  let reply: Piece<Item> | undefined;
  for (const [at, item] of history.entries()) {
    const isByModel = roleOf(parts.requireObject(item, at), at) === "assistant";
    const beginsAnew = item.type === "reasoning" && history[at - 1]?.type !== "reasoning";
    if (reply && (beginsAnew || !isByModel)) {
      yield reply;
      reply = undefined;
    }
    if (isByModel) (reply ??= { at, items: [] }).items.push(item);
    else yield { at, items: [item] };
  }
  if (reply) yield reply;
}

function read({ at, items }: Piece<Item>): Message {
  const content = items.flatMap((item, offset) => readItem(item, at + offset));
  return parts.message(roleOf(items[0]!, at), content);
}

function change({ at, items }: Piece<Item>, shown: Message): Item[] {
  if (shown.role === "tool") {
    const text = parts.clippedText(readItem(items[0]!, at)[0]!, shown.content[0]!);
    return text === undefined ? items : [withOutput(items[0]!, text)];
  }
  const left = items.filter((item) => readItem(item, at).some((part) => remainsOf(part, shown)));
  return left.some(({ type }) => type === "reasoning") ? left : left.map(withoutId);
}

/** OpenAI refuses an id whose reasoning is not there. */
export function withoutId(item: Item): Item {
  if (item.role === undefined && !RESULT_TYPES.has(item.type)) return item;
  const { id: _id, ...rest } = item;
  return rest;
}

export function writeItems(message: Message, history: readonly Item[] = []): Item[] {
  const content = textOf(message);
  const traffic = partsOf(message).flatMap((part): Item[] => {
    if (part.type !== "tool-call" && part.type !== "tool-result") return [];
    const { toolCallId: call_id, toolName: name } = part;
    if (part.type === "tool-call") {
      return [{ type: "function_call", call_id, name, arguments: parts.writeArguments(part.input) }];
    }
    const type = RESULT_TYPES.get(history.findLast((item) => item.call_id === call_id)?.type);
    return [{ type: type ?? "function_call_output", call_id, output: outputText(part.output) }];
  });
  return [...(content === "" ? [] : [{ role: message.role, content }]), ...traffic];
}

const events: Events<Response, Event> = {
  isPrelude: ({ type }) => PRELUDE.includes(type),
  errorOf: (event) => (event.type === "error" ? event : event.response?.error),
  assemble: (all) => all.findLast(({ type }) => ENDS.includes(type))?.response,
};

export function isRefusal({ incomplete_details, output = [] }: Response): boolean {
  const refuses = ({ content }: Item) => typeof content === "object" && content?.[0]?.type === "refusal";
  return incomplete_details?.reason === "content_filter" || (output as Item[]).some(refuses);
}

export const openaiResponses: Format<ResponseItem, Response> = {
  ...formatOf<Item>({ split, read, change, write: writeItems }),
  readReply({ output: messages = [], status = "completed", usage, previous_response_id, conversation }) {
    if (previous_response_id || conversation) {
      throw new AdmissionError(
        "invalid_input",
        "This request continued a conversation that OpenAI keeps, which cannot be compacted or reviewed. " +
          "Leave out previous_response_id and conversation, and give send() the whole history",
      );
    }
    // With a tool that OpenAI runs, the count includes what that tool found.
    const isSummed = (messages as Item[]).some((item) => isHosted(item) || item.type === "compaction");
    return {
      messages,
      isCutOff: status !== "completed" || isRefusal({ output: messages }),
      inputTokens: isSummed ? undefined : usage?.input_tokens,
      outputTokens: usage?.output_tokens,
      cachedInputTokens: usage?.input_tokens_details?.cached_tokens,
      reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
    };
  },
  readInput: parts.readArguments,
  events,
};
