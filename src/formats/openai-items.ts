/** One item of OpenAI's Responses API as our parts. */
import type { Json, Part, ToolOutput } from "../transcript/message.js";
import { readContent, type Content } from "./openai-content.js";
import * as parts from "./parts.js";

export interface Item {
  type?: string | null;
  id?: string | null;
  role?: string;
  content?: Content;
  summary?: { text: string }[];
  encrypted_content?: string | null;
  call_id?: string | null;
  name?: string;
  arguments?: unknown;
  input?: unknown;
  output?: unknown;
  approval_request_id?: string;
  approve?: boolean;
  reason?: string;
  [field: string]: unknown;
}

/** Where OpenAI's own tools keep their input, and those that it runs itself their output. */
const INPUTS = ["action", "actions", "operation", "code", "queries"];
const OUTPUTS = ["output", "outputs", "results", "tools", "error"];

/** The calls that can be sent without their id, and the type of their results. */
export const RESULT_TYPES = new Map<unknown, string>([
  ["function_call", "function_call_output"],
  ["custom_tool_call", "custom_tool_call_output"],
]);

export function isResult({ type }: Item): boolean {
  return type === "mcp_approval_response" || String(type).endsWith("_output");
}

/** A call that OpenAI ran while it wrote the reply. */
export function isHosted(item: Item): boolean {
  return (String(item.type).endsWith("_call") && !item.call_id) || item.type === "mcp_list_tools";
}

export function readItem(item: Item, at: number): Part[] {
  const { type, id, call_id } = item;
  if (item.tool_calls) parts.refuseForeign(at, "tool_calls");
  if (type === "additional_tools") return [{ type: "text", text: JSON.stringify(item.tools) }];
  if (item.role) return readContent(item.content, at);
  if (isResult(item)) {
    return [parts.result(call_id ?? item.approval_request_id ?? id ?? "", readOutput(item, at))];
  }
  if (RESULT_TYPES.has(type)) return [parts.call(call_id, item.name, readInput(item))];
  if (type === "reasoning") {
    const text = (item.summary ?? []).map((part) => part.text).join("\n");
    const openai = { itemId: id ?? undefined, reasoningEncryptedContent: Boolean(item.encrypted_content) };
    return [{ type: "reasoning", text, providerOptions: { openai } }];
  }
  if (!type || type === "item_reference") {
    parts.refuse(at, "has no role, or only refers to an item that OpenAI keeps; give the item itself");
  }
  if (!call_id && !isHosted(item) && type !== "mcp_approval_request") {
    return [parts.opaque({ type: `openai.${type}` }, at)];
  }
  // The other calls are valid only with their id, and so only beside their reasoning. This is how a view knows.
  const tied = { providerExecuted: true, providerOptions: { openai: { itemId: id } } };
  const callId = call_id ?? id ?? "";
  const call = {
    ...parts.call(callId, item.name ?? type.replace(/_call$/, ""), readInput(item)),
    ...tied,
  } as Part;
  return isHosted(item) ? [call, parts.result(callId, readOutput(item, at))] : [call];
}

function readInput(item: Item): unknown {
  return item.input ?? parts.readArguments(item.arguments) ?? firstOf(item, INPUTS) ?? {};
}

function readOutput(item: Item, at: number): ToolOutput {
  const { type, output } = item;
  if (item.approve === false) return { type: "execution-denied", reason: item.reason ?? undefined };
  if (type === "computer_call_output") return parts.outputOf(readContent([output] as Content, at));
  if (typeof output === "string" || hasPlainOutput(item)) {
    return parts.outputOf(readContent(output as Content, at));
  }
  return { type: "json", value: (firstOf(item, OUTPUTS) ?? null) as Json };
}

function hasPlainOutput({ type }: Item): boolean {
  return RESULT_TYPES.has(String(type).replace(/_output$/, ""));
}

/** A result with `text` for its output. One that has no place for text stays as it is. */
export function withOutput(item: Item, text: string): Item {
  if (typeof item.output === "string" || hasPlainOutput(item)) return { ...item, output: text };
  if (item.type !== "shell_call_output") return item;
  return { ...item, output: [{ ...(item.output as object[]).at(-1), stdout: text, stderr: "" }] };
}

function firstOf(item: Item, fields: readonly string[]): unknown {
  return fields.map((field) => item[field]).find((value) => value !== undefined && value !== null);
}
