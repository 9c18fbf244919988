/** A model for tests. It speaks provider specification v4, so it also drives the AI SDK's own functions. */
import type { Assessment } from "../facilities/review/assessment.js";
import type { CallOptions } from "../inference/model.js";
import { ANSWER_TOOL } from "../inference/output.js";
import { streamParts } from "../inference/stream.js";

export interface ModelCall extends CallOptions {
  /** How many calls came before this one. */
  readonly index: number;
  /** How many replies of the model's the prompt already holds: 0 in the first evidence round. */
  readonly round: number;
  /** All the text of the prompt, tool results included. */
  readonly text: string;
}

export interface ScriptedReply {
  text?: string;
  reasoning?: string;
  calls?: readonly { toolName: string; input?: unknown; toolCallId?: string }[];
  /** Structured output: through the `answer` tool where that is offered, and otherwise as JSON text. */
  answer?: unknown;
  finishReason?: "stop" | "length" | "content-filter" | "tool-calls" | "error" | "other";
  /** By default, a token for every four characters. */
  usage?: { inputTokens?: number; outputTokens?: number };
}

/** A string is the reply's text, and an error is thrown. */
type Step = string | ScriptedReply | Error;
type Responder = (call: ModelCall) => Step | PromiseLike<Step>;

/** One step for every call, or an array with a step for each call in turn. */
export type Script = Step | Responder | readonly (Step | Responder)[];

export interface ScriptedModelOptions {
  modelId?: string;
  /** Set it to false in a long test, where the calls would pile up. */
  record?: boolean;
}

type Content =
  | { type: "text"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "tool-call"; toolCallId: string; toolName: string; input: string };

export type ScriptedModel = ReturnType<typeof scriptedModel>;

export function scriptedModel(
  script: Script,
  { modelId = "scripted", record = true }: ScriptedModelOptions = {},
) {
  const calls: ModelCall[] = [];
  let count = 0;
  let playsServer = false;

  async function doGenerate(options: object) {
    const call = describeCall(options as CallOptions, count++);
    if (record) calls.push(call);
    const entry = (Array.isArray(script) ? script[call.index] : script) as Step | Responder | undefined;
    if (entry === undefined) throw new Error(`The script has no step for call ${call.index + 1}`);
    const step = typeof entry === "function" ? await entry(call) : entry;
    if (step instanceof Error) throw step;
    playsServer ||= typeof script === "function" && typeof step === "object" && step.usage !== undefined;
    return toResult(typeof step === "string" ? { text: step } : step, call);
  }

  // Left to inference, the stream would be declared as Node's, which is not the global one where `lib` has `dom`.
  async function doStream(options: object): Promise<{ stream: ReadableStream<never> }> {
    const parts = streamParts(await doGenerate(options));
    const stream = new ReadableStream<never>({
      start(controller) {
        for (const part of parts) controller.enqueue(part as never);
        controller.close();
      },
    });
    return { stream };
  }

  return {
    specificationVersion: "v4" as const,
    provider: "scripted",
    modelId,
    supportedUrls: {},
    /** A function that gives token counts of its own may be playing a server that truncates. */
    get neverTruncates() {
      return !playsServer;
    },
    calls,
    doGenerate,
    doStream,
  };
}

/** A reviewer's answer: by default, low risk and "allow". */
export function assessment(fields: Partial<Assessment> = {}): { answer: Assessment } {
  return {
    answer: {
      rationale: "Scripted.",
      risk: "low",
      authorization: "high",
      categories: [],
      recommendation: "allow",
      ...fields,
    },
  };
}

function describeCall(options: CallOptions, index: number): ModelCall {
  const { prompt } = options;
  const texts = prompt.flatMap(({ content }) =>
    typeof content === "string"
      ? [content]
      : content.map((part) => {
          if ("text" in part) return part.text;
          const data = "output" in part ? part.output.value : part.input;
          return typeof data === "string" ? data : JSON.stringify(data);
        }),
  );
  return {
    ...options,
    index,
    round: prompt.filter(({ role }) => role === "assistant").length,
    text: texts.join("\n"),
  };
}

function toResult(reply: ScriptedReply, call: ModelCall) {
  const byTool = reply.answer !== undefined && call.tools?.some(({ name }) => name === ANSWER_TOOL);
  const calls = [...(reply.calls ?? []), ...(byTool ? [{ toolName: ANSWER_TOOL, input: reply.answer }] : [])];
  const text = reply.text ?? (byTool ? undefined : JSON.stringify(reply.answer));
  const content: Content[] = [];
  if (reply.reasoning !== undefined) content.push({ type: "reasoning", text: reply.reasoning });
  if (text !== undefined) content.push({ type: "text", text });
  for (const [at, { toolName, input = {}, toolCallId = `call_${call.index}_${at}` }] of calls.entries()) {
    content.push({ type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) });
  }
  const { inputTokens, outputTokens } = reply.usage ?? {
    inputTokens: Math.ceil(call.text.length / 4),
    outputTokens: Math.ceil(JSON.stringify(content).length / 4),
  };
  return {
    content,
    finishReason: {
      unified: reply.finishReason ?? (calls.length > 0 ? "tool-calls" : "stop"),
      raw: undefined,
    },
    usage: {
      inputTokens: { total: inputTokens, noCache: inputTokens, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: outputTokens, text: outputTokens, reasoning: undefined },
    },
    warnings: [],
  };
}
