/** LangChain's messages to ours, and a compacted view back to LangChain's. */
import {
  AIMessage,
  HumanMessage,
  SystemMessage,
  ToolMessage,
  type BaseMessage,
  type ContentBlock,
} from "@langchain/core/messages";
import { readBlock } from "../../formats/anthropic-blocks.js";
import { remainsOf } from "../../formats/dialect.js";
import type { Format } from "../../formats/format.js";
import { readContent } from "../../formats/openai-content.js";
import type { Usage } from "../../inference/usage.js";
import { isObject } from "../../support/data.js";
import { attachedText } from "../../transcript/attachments.js";
import { outputText } from "../../transcript/flatten.js";
import {
  isFailure,
  partsOf,
  textOf,
  toolCallsOf,
  type Message,
  type Part,
  type ToolOutput,
} from "../../transcript/message.js";

const SEALS = ["signature", "data", "id"];
const REASONING_BLOCKS = ["reasoning", "thinking", "redacted_thinking", "reasoning_content"];
const CALL_BLOCKS = [
  "tool_use",
  "tool_call",
  "tool_call_chunk",
  "function_call",
  "functionCall",
  "input_json_delta",
];
/** The `additional_kwargs` without which Kimi, DeepSeek and Gemini refuse a call. The others repeat the whole reply. */
const CALL_NEEDS = ["reasoning_content", "__gemini_function_call_thought_signatures__"];
/** In a `ToolMessage`'s `response_metadata`, it says that a person rejected the call. */
export const REJECTED = "hustle_rejected";

export const langChainMessages: Format<BaseMessage> = {
  *read(history) {
    for (const message of history) yield fromLangChainMessage(message);
  },
  apply: (plan, history) =>
    plan.flatMap((step) => {
      if (step.kind === "add") return toLangChainMessages(step.message);
      const original = history[step.index]!;
      return step.kind === "keep" ? [original] : changed(original, step.message);
    }),
  readReply(reply) {
    if (!AIMessage.isInstance(reply)) return { messages: [] };
    // A provider that runs tools of its own adds up the requests that it made.
    const isSummed = reply.contentBlocks.some(({ type }) => type === "server_tool_call");
    return { messages: [reply], ...usageOf(reply), ...(isSummed && { inputTokens: undefined }) };
  },
  isByHost: (message) => message.providerOptions?.langchain?.source !== undefined,
};

export function usageOf({ usage_metadata: usage }: Pick<AIMessage, "usage_metadata">): Usage {
  return {
    inputTokens: usage?.input_tokens,
    outputTokens: usage?.output_tokens,
    cachedInputTokens: usage?.input_token_details?.cache_read,
    reasoningTokens: usage?.output_token_details?.reasoning,
  };
}

/** Of a reply, the blocks that the view has left go back as they came, since some only their provider can read. */
function changed(original: BaseMessage, shown: Message): BaseMessage[] {
  const written = toLangChainMessages(shown);
  if (!AIMessage.isInstance(original)) return written;
  const isLeft = (block: ContentBlock) =>
    !CALL_BLOCKS.includes(block.type) && remainsOf(partOf(block), shown);
  const blocks = typeof original.content === "string" ? [] : original.content.filter(isLeft);
  const kwargs = Object.entries(original.additional_kwargs).filter(([name]) => CALL_NEEDS.includes(name));
  return [
    new AIMessage({
      content: blocks.some(({ type }) => type !== "text") ? blocks : textOf(shown),
      tool_calls: (written[0] as AIMessage).tool_calls,
      additional_kwargs: Object.fromEntries(kwargs),
    }),
  ];
}

function fromLangChainMessage(message: BaseMessage): Message {
  if (ToolMessage.isInstance(message)) {
    const result = {
      type: "tool-result",
      toolCallId: message.tool_call_id,
      toolName: message.name ?? "",
      output: outputOf(message),
    } as const;
    return { role: "tool", content: [result] };
  }
  if (AIMessage.isInstance(message)) {
    const calls = (message.tool_calls ?? []).map(({ id = "", name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: args,
    }));
    return { role: "assistant", content: [...contentOf(message), ...calls] } as Message;
  }
  if (message.type === "system") return { role: "system", content: message.text };
  // Only a human message can be the user's, and not one that LangChain marks as a summary or a notification.
  const source = message.type === "human" ? message.additional_kwargs.lc_source : message.type;
  const content = contentOf(message);
  if (source === "summarization") return { role: "user", content, summary: true } as Message;
  const providerOptions = typeof source === "string" ? { langchain: { source } } : undefined;
  return { role: "user", content, providerOptions } as Message;
}

function contentOf({ content }: BaseMessage): Part[] {
  if (typeof content === "string") return content === "" ? [] : [{ type: "text", text: content }];
  return content.filter(({ type }) => !CALL_BLOCKS.includes(type)).map(partOf);
}

/** The checkpoint keeps media and signatures. The journal needs only what can be summarized or counted. */
function partOf(block: ContentBlock): Part {
  const text = [block.text, block.thinking, block.reasoning].find((field) => typeof field === "string") ?? "";
  if (REASONING_BLOCKS.includes(block.type)) {
    const isSigned = SEALS.some((field) => block[field]) || isObject(block.reasoningText);
    return {
      type: "reasoning",
      text,
      ...(isSigned && { providerOptions: { langchain: { signature: true } } }),
    };
  }
  if (text && (block.type === "text-plain" || (block.source_type === "text" && block.type === "file"))) {
    return { type: "file", mediaType: "text/plain", data: { type: "text", text } } as unknown as Part;
  }
  if (typeof block.text === "string") return { type: "text", text };
  if (block.type === "compaction") {
    return {
      type: "text",
      text: String(block.content),
      providerOptions: { langchain: { type: "compaction" } },
    };
  }
  const mimeType = String(block.mimeType ?? block.mime_type);
  const mediaType = /image|audio/.exec(`${block.type} ${mimeType}`)?.[0] ?? block.type;
  const file = fileOf(block, mimeType);
  return attachedText(file) === undefined ? { type: "file", mediaType, data: "" } : file;
}

/** LangChain passes the vendors' own blocks through. */
function fileOf(block: ContentBlock, mimeType: string): Part {
  if (block.type === "document" || block.type === "search_result") return readBlock(block, 0);
  if (block.file || block.type === "input_file") return readContent([block], 0)[0]!;
  return {
    type: "file",
    mediaType: block.type === "text-plain" ? "text/plain" : mimeType,
    data: block.data,
  } as Part;
}

function outputOf(message: ToolMessage): ToolOutput {
  const { lc_data: data } = message.additional_kwargs;
  const isRejected = message.response_metadata[REJECTED] || (isObject(data) && data.decision === "reject");
  if (isRejected) return { type: "execution-denied", reason: message.text };
  const parts = contentOf(message);
  if (parts.some(({ type }) => type !== "text")) return { type: "content", value: parts } as ToolOutput;
  return { type: message.status === "error" ? "error-text" : "text", value: message.text };
}

/** For a message that LangChain never had: a summary, or a part of a side call's prompt. */
export function toLangChainMessages(message: Message): BaseMessage[] {
  const parts = partsOf(message);
  if (message.role === "system") return [new SystemMessage(message.content)];
  if (message.role === "user") {
    const blocks = parts.flatMap((part) => (part.type === "text" ? [{ type: "text", text: part.text }] : []));
    return [new HumanMessage({ content: blocks.length > 1 ? blocks : textOf(message) })];
  }
  if (message.role === "assistant") {
    const calls = toolCallsOf(message).map((call) => ({
      id: call.toolCallId,
      name: call.toolName,
      args: call.input as object,
    }));
    return [new AIMessage({ content: textOf(message), tool_calls: calls })];
  }
  return parts
    .filter((part) => part.type === "tool-result")
    .map(({ toolCallId, toolName, output }) => {
      const status = isFailure(output) ? "error" : "success";
      return new ToolMessage({
        tool_call_id: toolCallId,
        name: toolName,
        content: outputText(output),
        status,
      });
    });
}
