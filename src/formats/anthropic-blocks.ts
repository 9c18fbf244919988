/** One content block of Anthropic's as one of our parts, and back. */
import { outputText } from "../transcript/flatten.js";
import { isFailure, type Json, type Part } from "../transcript/message.js";
import * as parts from "./parts.js";

export type Content = string | readonly Block[] | null | undefined;

export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string | null;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: Content;
  is_error?: boolean;
  title?: string | null;
  source?: { type: string; media_type?: string; data?: string; url?: string; content?: Content };
  cache_control?: unknown;
}

/** A call that Anthropic ran while it wrote the reply. */
export function isHosted({ type }: { type: string }): boolean {
  return type.endsWith("_tool_use");
}

export function readContent(content: Content, at: number): Part[] {
  return parts.blocksOf(content, at).map((block) => readBlock(block, at));
}

export function readBlock(block: Block, at: number): Part {
  const { type, source } = block;
  switch (type) {
    case "text":
      return { type, text: block.text! };
    case "thinking":
    case "redacted_thinking": {
      // Other servers that speak this API leave the signature empty, and need their thinking back.
      const signature = type === "redacted_thinking" || Boolean(block.signature);
      return { type: "reasoning", text: block.thinking ?? "", providerOptions: { anthropic: { signature } } };
    }
    case "tool_use":
      return parts.call(block.id, block.name, block.input);
    case "tool_result":
      return parts.result(block.tool_use_id, parts.outputOf(readContent(block.content, at), block.is_error));
    case "image":
      return parts.file(source?.media_type ?? "image", source?.data ?? source?.url);
    case "document":
      if (source?.type === "text" || source?.type === "content") {
        return textFile(source.data ?? source.content, at);
      }
      return parts.file("application/pdf", source?.data ?? source?.url, block.title);
    case "search_result":
      return textFile(block.content, at);
    case "compaction":
      // One without content has failed, and stands for nothing.
      if (typeof block.content !== "string") break;
      return { type: "text", text: block.content, providerOptions: { anthropic: { type } } };
  }
  if (isHosted(block)) {
    return { ...parts.call(block.id, block.name, block.input), providerExecuted: true } as Part;
  }
  if (!type.endsWith("_tool_result")) return parts.opaque(block, at);
  return parts.result(block.tool_use_id, { type: "json", value: (block.content ?? null) as Json });
}

function textFile(content: Content, at: number): Part {
  const text = outputText(parts.outputOf(readContent(content, at)));
  return parts.file("text/plain", { type: "text", text });
}

export function writeBlock(part: Part): Block | undefined {
  switch (part.type) {
    case "text":
      return part.text.trim() === "" ? undefined : { type: "text", text: part.text };
    case "tool-call":
      return { type: "tool_use", id: part.toolCallId, name: part.toolName, input: part.input };
    case "tool-result": {
      const failure = isFailure(part.output) && { is_error: true };
      return {
        type: "tool_result",
        tool_use_id: part.toolCallId,
        content: outputText(part.output),
        ...failure,
      };
    }
    default:
      return undefined;
  }
}
