/** The messages of OpenAI's Chat Completions API, which many other servers speak too. */
import { outputText } from "../transcript/flatten.js";
import { textOf, toolCallsOf, type Json, type Message, type Part } from "../transcript/message.js";
import { formatOf, remainsOf, type Piece } from "./dialect.js";
import type { Events, Format } from "./format.js";
import { readContent, readRole, type Content } from "./openai-content.js";
import * as parts from "./parts.js";

export interface ChatMessage {
  readonly role: string;
  readonly content?: unknown;
}

export interface ChatCompletion {
  readonly choices?: readonly { readonly message: ChatMessage; readonly finish_reason?: string | null }[];
  readonly usage?: {
    readonly prompt_tokens?: number;
    readonly completion_tokens?: number;
    readonly prompt_tokens_details?: { readonly cached_tokens?: number } | null;
    readonly completion_tokens_details?: { readonly reasoning_tokens?: number } | null;
  } | null;
}

interface FunctionCall {
  name?: string;
  arguments?: string;
}

interface ToolCall {
  id?: string;
  type?: string;
  index?: number;
  function?: FunctionCall;
  custom?: { name: string; input: string };
}

export interface ChatFields extends ChatMessage {
  content?: Content;
  refusal?: string | null;
  audio?: object | null;
  tool_calls?: ToolCall[] | null;
  tool_call_id?: string;
  /** Before there were tools, a call had no id, and its result went by `name`. */
  function_call?: FunctionCall | null;
  name?: string;
  /** Other servers' additions. OpenRouter signs its details. */
  reasoning_content?: string | null;
  reasoning_details?: Json;
}

interface Chunk {
  choices?: { index?: number; delta?: ChatFields; finish_reason?: string | null }[];
  usage?: ChatCompletion["usage"];
}

function read({ at, items }: Piece<ChatFields>): Message {
  const item = parts.requireObject(items[0], at);
  const content = readContent(item.content ?? item.refusal, at);
  if (item.role === "tool" || item.role === "function") {
    return parts.message("tool", [parts.result(item.tool_call_id ?? item.name, parts.outputOf(content))]);
  }
  const { reasoning_content: text, reasoning_details, tool_calls, function_call } = item;
  if (text) content.unshift({ type: "reasoning", text });
  if (item.audio) content.push(parts.opaque({ type: "openai.spoken" }, at));
  content.push(...(tool_calls ?? []).map(readCall));
  if (function_call) content.push(readCall({ id: function_call.name, function: function_call }));
  const message = parts.message(readRole(item.role, at), content);
  return reasoning_details ? { ...message, providerOptions: { openrouter: { reasoning_details } } } : message;
}

function readCall({ id = "", function: called, custom }: ToolCall): Part {
  if (custom) return parts.call(id, custom.name, custom.input);
  return parts.call(id, called?.name, parts.readArguments(called?.arguments ?? ""));
}

function change({ items }: Piece<ChatFields>, shown: Message): ChatFields[] {
  const { reasoning_details: _signed, tool_calls, ...item } = items[0]!;
  if (shown.role === "tool") return [{ ...item, content: writeChat(shown)[0]!.content }];
  const calls = tool_calls?.filter((call) => remainsOf(readCall(call), shown)) ?? [];
  if (calls.length === 0) return [{ ...item, content: item.content ?? "" }];
  return [{ ...item, content: textOf(shown) === "" ? null : item.content, tool_calls: calls }];
}

export function writeChat(message: Message): ChatFields[] {
  if (message.role === "tool") {
    return message.content
      .filter((part) => part.type === "tool-result")
      .map(({ toolCallId, output }) => ({
        role: "tool",
        tool_call_id: toolCallId,
        content: outputText(output),
      }));
  }
  const tool_calls = toolCallsOf(message).map(({ toolCallId: id, toolName: name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: parts.writeArguments(input) },
  }));
  return [{ role: message.role, content: textOf(message), ...(tool_calls.length > 0 && { tool_calls }) }];
}

const choiceOf = ({ choices }: Chunk) => choices?.find(({ index }) => !index);

const events: Events<ChatCompletion, Chunk> = {
  isPrelude(chunk) {
    const { role: _role, ...said } = choiceOf(chunk)?.delta ?? {};
    return !Object.values(said).some(Boolean);
  },
  assemble(chunks) {
    const choices = chunks.flatMap((chunk) => choiceOf(chunk) ?? []);
    const finish_reason = choices.findLast((choice) => choice.finish_reason)?.finish_reason;
    if (!finish_reason) return undefined;
    const deltas = choices.flatMap(({ delta }) => delta ?? []);
    const joined = (field: "content" | "refusal" | "reasoning_content") =>
      deltas.map((delta) => (typeof delta[field] === "string" ? delta[field] : "")).join("") || undefined;
    const tool_calls = joinCalls(deltas.flatMap((delta) => delta.tool_calls ?? []));
    const message: ChatFields = {
      role: "assistant",
      content: joined("content") ?? null,
      refusal: joined("refusal"),
      reasoning_content: joined("reasoning_content"),
      ...(tool_calls.length > 0 && { tool_calls }),
    };
    return { choices: [{ message, finish_reason }], usage: chunks.findLast(({ usage }) => usage)?.usage };
  },
};

/** A server that sends each call whole may leave out its index, or give them all the same one, as Ollama has. */
function joinCalls(fragments: readonly ToolCall[]): ToolCall[] {
  const calls: ToolCall[] = [];
  const places = new Map<number, number>();
  for (const { index = calls.length, ...fragment } of fragments) {
    let at = places.get(index) ?? calls.length;
    const knownId = calls[at]?.id;
    if (knownId && fragment.id && fragment.id !== knownId && fragment.function?.name) at = calls.length;
    places.set(index, at);
    const earlier = calls[at];
    const text = (earlier?.function?.arguments ?? "") + (fragment.function?.arguments ?? "");
    const name = earlier?.function?.name || fragment.function?.name;
    calls[at] = { ...fragment, ...earlier, function: { name, arguments: text } };
  }
  return calls;
}

export function isRefusal({ choices }: ChatCompletion): boolean {
  const choice = choices?.[0];
  return choice?.finish_reason === "content_filter" || Boolean((choice?.message as ChatFields)?.refusal);
}

export const openaiChat: Format<ChatMessage, ChatCompletion> = {
  ...formatOf<ChatFields>({ read, change, write: writeChat }),
  readReply: ({ choices = [], usage }) => ({
    messages: choices.slice(0, 1).map(({ message }) => message),
    isCutOff: ["length", "error"].includes(choices[0]?.finish_reason ?? "") || isRefusal({ choices }),
    inputTokens: usage?.prompt_tokens,
    outputTokens: usage?.completion_tokens,
    cachedInputTokens: usage?.prompt_tokens_details?.cached_tokens,
    reasoningTokens: usage?.completion_tokens_details?.reasoning_tokens,
  }),
  readInput: parts.readArguments,
  events,
};
