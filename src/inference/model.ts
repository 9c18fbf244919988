import { isObject } from "../support/data.js";
import type {
  ProviderOptions,
  ReasoningPart,
  TextPart,
  ToolCallPart,
  ToolResultPart,
} from "../transcript/message.js";

const SPECIFICATIONS = ["v2", "v3", "v4"] as const;

/** An AI SDK provider model, such as `openai("gpt-5")`. */
export interface Model {
  readonly specificationVersion: (typeof SPECIFICATIONS)[number];
  readonly provider: string;
  readonly modelId: string;
  /** It is called with `CallOptions`; `never` lets each specification keep its own type. */
  doGenerate(options: never): PromiseLike<unknown>;
  /** Used where a server will not answer otherwise. */
  doStream?(options: never): PromiseLike<unknown>;
  /** Its server never drops part of a prompt silently, so no call is spent on checking that. */
  readonly neverTruncates?: boolean;
}

export interface ModelKey {
  readonly provider: string;
  readonly modelId: string;
}

export const MODEL_EXPECTED =
  'must be an AI SDK provider model of specification v2, v3 or v4, such as openai("gpt-5"); a model\'s name is not enough';

export function isModel(value: unknown): value is Model {
  return (
    isObject(value) &&
    SPECIFICATIONS.some((version) => version === value.specificationVersion) &&
    typeof value.doGenerate === "function"
  );
}

export function keyOf({ provider, modelId }: Model): ModelKey {
  return Object.freeze({ provider, modelId });
}

export function nameOfModel({ provider, modelId }: ModelKey): string {
  return `${provider}/${modelId}`;
}

export type ReplyPart = TextPart | ReasoningPart | ToolCallPart;

/** The part of a prompt that the three specifications have in common. */
export type PromptMessage =
  | { role: "system"; content: string; providerOptions?: ProviderOptions }
  | { role: "user"; content: TextPart[]; providerOptions?: ProviderOptions }
  | { role: "assistant"; content: ReplyPart[] }
  | {
      role: "tool";
      content: (ToolResultPart & { output: { type: "text" | "error-text"; value: string } })[];
    };

export type JsonSchema = Record<string, unknown>;

export interface FunctionTool {
  readonly type: "function";
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
}

export interface CallSettings {
  readonly maxOutputTokens?: number;
  readonly temperature?: number;
  readonly providerOptions?: ProviderOptions;
}

/** Says that later calls will begin as this one does. The places are offsets into its input. */
export interface CachePlan {
  /** The same for all such calls. */
  readonly key: string;
  /** Where the input's blocks end, in order. A later input must be cut in the same places. */
  readonly cuts: readonly number[];
  /** At most two of the cuts: what precedes them is worth keeping. */
  readonly marks: readonly number[];
}

export interface CallOptions extends CallSettings {
  /** No model is sent it: the provider table turns it into what each provider understands. */
  readonly cache?: CachePlan;
  readonly prompt: PromptMessage[];
  readonly abortSignal?: AbortSignal;
  readonly tools?: readonly FunctionTool[];
  readonly toolChoice?: { type: "auto" };
  readonly responseFormat?: { type: "json"; schema?: JsonSchema };
}

export function userMessage(...texts: string[]): PromptMessage {
  return { role: "user", content: texts.map((text) => ({ type: "text", text })) };
}
