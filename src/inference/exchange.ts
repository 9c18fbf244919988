/** Calls a model and reads its reply, in the same way for each provider specification. */
import { badOutput, WorkFailure } from "../errors.js";
import { isObject } from "../support/data.js";
import { parseArguments } from "../transcript/arguments.js";
import type { ProviderOptions, ToolCallPart } from "../transcript/message.js";
import type { Caller } from "./caller.js";
import type { CallOptions, ReplyPart } from "./model.js";
import { says } from "./provider-errors.js";
import { finishOf, type ModelResult } from "./stream.js";
import { TruncationCheck } from "./truncation.js";
import { readUsage, type Usage } from "./usage.js";

/** Servers' own words for a natural end, which the provider packages report as "other". */
const NATURAL_END = /^(eos|eos_token|end|end_turn|stop|stop_sequence|complete)$/i;
const MALFORMED_CALL = /malformed_|unexpected_tool_call|tool_use_failed/i;

export interface Reply {
  /** The reply as the next round's prompt must repeat it. */
  readonly parts: ReplyPart[];
  readonly text: string;
  readonly calls: ToolCallPart[];
}

/** The calls of one attempt, whose prompt only grows. Each method fails with a `WorkFailure`. */
export class Exchange {
  readonly #caller: Caller;
  readonly #outputBytes: number;
  readonly #onUsage: (usage: Usage) => void;
  readonly #truncation = new TruncationCheck();

  /** `onUsage` hears of the tokens that a failed call spent too. */
  constructor(caller: Caller, outputBytes: number, onUsage: (usage: Usage) => void) {
    this.#caller = caller;
    this.#outputBytes = outputBytes;
    this.#onUsage = onUsage;
  }

  async call(options: CallOptions): Promise<Reply> {
    const { result, usage } = await this.#send(options);
    checkFinish(result, options);
    this.#truncation.record(options, usage);
    return readReply(result, options, this.#outputBytes);
  }

  /** Fails if the last reply was written without the input in sight. */
  async confirmSight(): Promise<void> {
    await this.#truncation.confirm(this.#caller.model, async (options) => (await this.#send(options)).usage);
  }

  async #send(options: CallOptions): Promise<{ result: ModelResult; usage: Usage | undefined }> {
    options.abortSignal?.throwIfAborted();
    let result: ModelResult;
    try {
      result = await this.#caller.call(options);
    } catch (error) {
      if (says(error, MALFORMED_CALL)) {
        throw new WorkFailure({ stage: "output", reason: "invalid_output" }, error);
      }
      throw new WorkFailure({ stage: "inference", reason: "provider_error" }, error);
    }
    if (!isObject(result) || !Array.isArray(result.content)) {
      throw badOutput("invalid_output", "doGenerate returned no content array");
    }
    const usage = readUsage(result.usage);
    if (usage) this.#onUsage(usage);
    return { result, usage };
  }
}

/** Servers disagree on "stop" and "tool-calls", so those are left for the content to decide. */
function checkFinish(result: ModelResult, { tools, responseFormat }: CallOptions): void {
  const { unified, raw = "" } = finishOf(result);
  if (unified === "content-filter") throw badOutput("refused", "The model refused to answer");
  // Specification v2 has no raw reason, and reports a malformed call as an error.
  if (MALFORMED_CALL.test(raw) || (unified === "error" && tools)) {
    throw badOutput("invalid_output", "The model made a malformed tool call");
  }
  // JSON shows by itself whether it is whole. Prose does not.
  const isUnexplained =
    (unified === "other" || unified === "unknown") && !NATURAL_END.test(raw) && !tools && !responseFormat;
  if (unified === "length" || unified === "error" || unified === "interrupted" || isUnexplained) {
    throw badOutput("incomplete", `The model stopped before it had finished (${unified})`);
  }
}

function readReply(result: ModelResult, options: CallOptions, outputBytes: number): Reply {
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
      part = { type: "tool-call", toolCallId, toolName: content.toolName, input: inputOf(input) };
      calls.push(part);
    } else if (content.type === "reasoning" || (content.type === "text" && content.text !== "")) {
      part = { type: content.type, text: content.text.toWellFormed() };
      if (part.type === "text") text += part.text;
    } else continue;
    if (content.providerMetadata) part.providerOptions = content.providerMetadata as ProviderOptions;
    parts.push(part);
  }
  if (options.responseFormat || options.tools) text = result.structuredOutputText ?? text;
  if (bytes + Buffer.byteLength(text) > outputBytes) {
    throw badOutput("output_too_large", `The reply is larger than limits.outputBytes (${outputBytes})`);
  }
  return { parts, text, calls };
}

/** Providers need an object when the call is sent back, so anything else, or any too deep to send, is wrapped in one. */
function inputOf(input: string): object {
  const value = parseArguments(input);
  if (value === null) return {};
  return isObject(value) ? value : { malformedArguments: input };
}

/** Local servers leave ids empty or number them anew in each reply. A good id is kept, since signatures may cover it. */
function uniqueId(id: string | undefined, siblings: ToolCallPart[], { prompt }: CallOptions): string {
  const hasId = (part: ReplyPart) => part.type === "tool-call" && part.toolCallId === id;
  const isTaken =
    siblings.some(hasId) || prompt.some((sent) => sent.role === "assistant" && sent.content.some(hasId));
  if (id && !isTaken) return id;
  // Mistral takes exactly nine letters and digits.
  return `c${[prompt.length, siblings.length].map((count) => String(count).padStart(4, "0")).join("")}`;
}
