import { createAnthropic } from "@ai-sdk/anthropic";
import { blocksOf, neutralCall, pieces, textOf, textOrMedia, toolCall, toolResult } from "../wire.js";
import { bindings, sign } from "./anthropic-prefix.js";
import { rules } from "./anthropic-rules.js";

const STOP_REASONS = { "tool-calls": "tool_use", length: "max_tokens", "content-filter": "refusal" };

export function partOf(block) {
  if (block.type === "tool_use") return toolCall(block.id, block.name, block.input);
  if (block.type === "tool_result") return toolResult(block.tool_use_id, textOf(block.content));
  if (block.type === "thinking") return { type: "reasoning", text: block.thinking };
  if (!block.input_schema) return textOrMedia(block);
  return {
    type: "function",
    name: block.name,
    description: block.description,
    inputSchema: block.input_schema,
  };
}

function read({ system, messages, tools = [], output_config }) {
  return neutralCall(
    [
      ...blocksOf(system).map(({ text }) => ["system", text]),
      ...messages.map(({ role, content }) => [role, blocksOf(content).map(partOf)]),
    ],
    tools.filter(({ input_schema }) => input_schema).map(partOf),
    output_config?.format?.schema,
  );
}

function write({ text, reasoning, calls, finish, usage }, body, server) {
  const content = [
    ...blocksOf(text),
    ...calls.map((call) => ({
      type: "tool_use",
      id: `toolu_${++server.serial}`,
      name: call.name,
      input: JSON.parse(call.arguments),
    })),
  ];
  if (reasoning) {
    content.unshift({
      type: "thinking",
      thinking: reasoning,
      signature: sign(reasoning, bindings(body).whole),
    });
  }
  return {
    id: `msg_${++server.serial}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content,
    stop_reason: STOP_REASONS[finish] ?? "end_turn",
    stop_sequence: null,
    usage: {
      input_tokens: usage.inputTokens - usage.cacheRead - usage.cacheWrite,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: usage.outputTokens,
    },
  };
}

/** A block as its stream opens it, and the deltas that fill it. */
function unfold(block) {
  const deltas = (type, field, text) =>
    pieces(text).map((piece) => ({ type: `${type}_delta`, [field]: piece }));
  if (block.type === "text") return [{ text: "" }, deltas("text", "text", block.text)];
  if (block.type === "tool_use") {
    return [{ input: {} }, deltas("input_json", "partial_json", JSON.stringify(block.input))];
  }
  const signature = { type: "signature_delta", signature: block.signature };
  return [{ thinking: "", signature: "" }, [...deltas("thinking", "thinking", block.thinking), signature]];
}

function events({ content, stop_reason, usage, ...head }) {
  const blocks = content.flatMap((block, index) => {
    const [blank, deltas] = unfold(block);
    return [
      { type: "content_block_start", index, content_block: { ...block, ...blank } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  return [
    {
      type: "message_start",
      message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } },
    },
    ...blocks,
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ];
}

export const anthropic = {
  path: /\/messages$/,
  rules,
  read,
  write,
  events,
  error: ({ status, message }) => ({
    type: "error",
    error: { type: status >= 500 ? "api_error" : "invalid_request_error", message },
  }),
  connect: (settings, modelId = "claude-sonnet-5-5") => createAnthropic(settings)(modelId),
};
