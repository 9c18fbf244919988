/** LangChain's messages to ours, and a compacted view back to LangChain's. */
import {
  AIMessage,
  HumanMessage,
  SystemMessage,
  ToolMessage,
  type BaseMessage,
  type ContentBlock,
} from "@langchain/core/messages";
import { outputText } from "../../transcript/flatten.js";
import {
  isReasoning,
  partsOf,
  textOf,
  type Message,
  type Part,
  type ToolOutput,
} from "../../transcript/message.js";

const REASONING_BLOCKS = ["reasoning", "thinking", "redacted_thinking", "reasoning_content"];
const CALL_BLOCKS = [
  "tool_use",
  "tool_call",
  "tool_call_chunk",
  "function_call",
  "functionCall",
  "input_json_delta",
];
/** In a `ToolMessage`'s `response_metadata`, it says that a person rejected the call. */
export const REJECTED = "hustle_rejected";

export function fromLangChainMessage(message: BaseMessage): Message {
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
  // Only a human message can be the user's. One that LangChain's own summarizer wrote is not.
  const isUsers = message.type === "human" && message.additional_kwargs.lc_source === undefined;
  return { role: "user", content: contentOf(message), ...(!isUsers && { summary: true }) } as Message;
}

function contentOf({ content }: BaseMessage): Part[] {
  if (typeof content === "string") return content === "" ? [] : [{ type: "text", text: content }];
  return content.filter(({ type }) => !CALL_BLOCKS.includes(type)).map(partOf);
}

/** The checkpoint keeps media and signatures. The journal needs only what can be summarized or counted. */
function partOf(block: ContentBlock): Part {
  const text = [block.text, block.thinking, block.reasoning].find((field) => typeof field === "string") ?? "";
  if (REASONING_BLOCKS.includes(block.type)) return { type: "reasoning", text };
  if (block.type === "text") return { type: "text", text };
  if (block.type === "text-plain") return { type: "file", mediaType: "text/plain", data: text };
  return { type: "file", mediaType: block.type.startsWith("image") ? "image" : block.type, data: "" };
}

function outputOf(message: ToolMessage): ToolOutput {
  if (message.response_metadata[REJECTED]) return { type: "execution-denied", reason: message.text };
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
    const calls = parts.flatMap((part) =>
      part.type === "tool-call"
        ? [{ id: part.toolCallId, name: part.toolName, args: part.input as object }]
        : [],
    );
    return [new AIMessage({ content: textOf(message), tool_calls: calls })];
  }
  return parts
    .filter((part) => part.type === "tool-result")
    .map(({ toolCallId, toolName, output }) => {
      const status = output.type.startsWith("error") ? "error" : "success";
      return new ToolMessage({
        tool_call_id: toolCallId,
        name: toolName,
        content: outputText(output),
        status,
      });
    });
}

/** The view, with LangChain's own object for each message that compaction left as it was. */
export function restoreOriginals(
  view: readonly Message[],
  originals: readonly BaseMessage[],
  converted: readonly Message[],
): BaseMessage[] {
  const candidates = new Map<string, number[]>();
  for (const [at, message] of converted.entries()) {
    // The view is the end of the history, give or take the messages that it adds or drops.
    if (message.role !== "system" && at < converted.length - 2 * view.length) continue;
    const key = keyOf(message);
    if (!candidates.has(key)) candidates.set(key, []);
    candidates.get(key)!.push(at);
  }
  return view
    .toReversed()
    .map((shown) => {
      const at = candidates.get(keyOf(shown))?.pop();
      return at === undefined ? toLangChainMessages(shown) : asShown(originals[at]!, converted[at]!, shown);
    })
    .reverse()
    .flat();
}

/** What stays the same when reasoning is dropped or a result is clipped. */
function keyOf(message: Message): string {
  const ids = partsOf(message).flatMap((part) => ("toolCallId" in part ? [part.toolCallId] : []));
  return `${message.role} ${ids.join()} ${textOf(message)}`;
}

function asShown(original: BaseMessage, whole: Message, shown: Message): BaseMessage[] {
  const [before, after] = [partsOf(whole)[0], partsOf(shown)[0]];
  if (before?.type === "tool-result" && after?.type === "tool-result") {
    const isClipped =
      before.output.type !== after.output.type || outputText(before.output) !== outputText(after.output);
    return isClipped ? toLangChainMessages(shown) : [original];
  }
  const hasLostReasoning = partsOf(whole).some(isReasoning) && !partsOf(shown).some(isReasoning);
  return hasLostReasoning ? toLangChainMessages(shown) : [original];
}
