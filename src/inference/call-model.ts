/** The one place that calls a model. It hides the differences between provider specifications. */
import { badOutput, WorkFailure } from "../errors.js";
import { isObject } from "../support/data.js";
import type { ProviderOptions, ToolCallPart } from "../transcript/message.js";
import { snapshotData } from "../transcript/snapshot.js";
import type { CallOptions, Model, ReplyPart } from "./model.js";
import { wasTruncated } from "./truncation.js";
import { readUsage, type Usage } from "./usage.js";

export interface Reply {
  /** The reply as the next round's prompt must repeat it. */
  readonly parts: ReplyPart[];
  readonly text: string;
  readonly calls: ToolCallPart[];
}

type Content = { providerMetadata?: ProviderOptions } & (
  | { type: "text" | "reasoning"; text: string }
  | { type: "tool-call"; toolCallId?: string; toolName: string; input?: unknown }
);

interface GenerateResult {
  content: Content[];
  finishReason?: string | { unified: string };
  usage?: unknown;
  structuredOutputText?: string;
}

/** Fails with a `WorkFailure`. `onUsage` hears of the tokens spent even then. */
export async function callModel(
  model: Model,
  options: CallOptions,
  outputBytes: number,
  onUsage: (usage: Usage) => void,
): Promise<Reply> {
  let result: GenerateResult;
  try {
    result = (await model.doGenerate(options as never)) as GenerateResult;
  } catch (error) {
    throw new WorkFailure({ stage: "inference", reason: "provider_error" }, error);
  }
  if (!isObject(result) || !Array.isArray(result.content)) {
    throw badOutput("invalid_output", "doGenerate returned no content array");
  }
  const usage = readUsage(result.usage);
  if (usage) onUsage(usage);
  checkFinish(typeof result.finishReason === "string" ? result.finishReason : result.finishReason?.unified);
  if (usage && wasTruncated(options.prompt, usage)) {
    const explanation = `The server counted only ${usage.inputTokens} input tokens, so it dropped part of the prompt. Raise its context size, or lower contextWindow`;
    throw new WorkFailure({ stage: "inference", reason: "prompt_truncated" }, new Error(explanation));
  }
  return readReply(result, options, outputBytes);
}

/** Servers disagree on "stop" and "tool-calls", so those are left for the content to decide. */
function checkFinish(reason: string | undefined): void {
  if (reason === "content-filter") throw badOutput("refused", "The model refused to answer");
  if (reason === "length" || reason === "error" || reason === "interrupted") {
    throw badOutput("incomplete", `The model stopped before it had finished (${reason})`);
  }
}

function readReply(result: GenerateResult, options: CallOptions, outputBytes: number): Reply {
  const parts: ReplyPart[] = [];
  const calls: ToolCallPart[] = [];
  let text = "";
  let bytes = 0;
  for (const content of result.content) {
    let part: ReplyPart;
    if (content.type === "tool-call") {
      const input = typeof content.input === "string" ? content.input : JSON.stringify(content.input ?? {});
      bytes += Buffer.byteLength(input);
      const toolCallId = uniqueId(content.toolCallId, calls, options);
      part = { type: "tool-call", toolCallId, toolName: content.toolName, input: parseArguments(input) };
      calls.push(part);
    } else if (content.type === "reasoning" || (content.type === "text" && content.text !== "")) {
      part = { type: content.type, text: content.text.toWellFormed() };
      if (part.type === "text") text += part.text;
    } else continue;
    if (content.providerMetadata) part.providerOptions = content.providerMetadata;
    parts.push(part);
  }
  if (options.responseFormat || options.tools) text = result.structuredOutputText ?? text;
  if (bytes + Buffer.byteLength(text) > outputBytes) {
    throw badOutput("output_too_large", `The reply is larger than limits.outputBytes (${outputBytes})`);
  }
  return { parts, text, calls };
}

/** Providers need an object when the call is sent back, so anything else, or any too deep to send, is wrapped in one. */
function parseArguments(input: string): object {
  if (input.trim() === "") return {};
  try {
    const value = snapshotData(JSON.parse(input), "Arguments") ?? {};
    return isObject(value) ? value : { malformedArguments: input };
  } catch {
    return { malformedArguments: input };
  }
}

/** Local servers leave ids empty or number them anew in each reply. A good id is kept, since signatures may cover it. */
function uniqueId(id: string | undefined, siblings: ToolCallPart[], { prompt }: CallOptions): string {
  const hasId = (part: ReplyPart) => part.type === "tool-call" && part.toolCallId === id;
  const isTaken =
    siblings.some(hasId) || prompt.some((sent) => sent.role === "assistant" && sent.content.some(hasId));
  return id && !isTaken ? id : `local_${prompt.length}_${siblings.length}`;
}
