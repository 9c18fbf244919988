import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import {
  AIMessage,
  HumanMessage,
  SystemMessage,
  type AIMessageChunk,
  type BaseMessage,
} from "@langchain/core/messages";
import { DefinitionError } from "../../errors.js";
import type { CallOptions, CallSettings, Model, PromptMessage } from "../../inference/model.js";
import { streamParts, type ModelResult } from "../../inference/stream.js";
import { attempt } from "../../support/attempt.js";
import { isObject } from "../../support/data.js";
import { toolCallsOf, type TextPart } from "../../transcript/message.js";
import { toLangChainMessages, usageOf } from "./messages.js";

/** Each integration passes on its vendor's own field and words. */
const FINISH_FIELDS = ["finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason", "status"];
const CUT_OFF = /length|max_tokens|incomplete|context_window/i;
const REFUSED = /refusal|filter|safety|prohibited|blocklist|recitation|guardrail/i;
const UNEXPLAINED = /other|error|failed|abort|cancel|insufficient/i;

interface Integration extends BaseChatModel {
  model?: unknown;
  modelName?: unknown;
  fields?: object;
  defaultOptions?: object;
}

/** A LangChain chat model as a model for a rig. */
export function fromLangChain(chatModel: BaseChatModel): Model {
  if (!isChatModel(chatModel)) {
    throw new DefinitionError(
      "chatModel",
      "must be a LangChain chat model with no tools bound, such as new ChatOpenAI()",
    );
  }
  const { model, modelName } = chatModel as Integration;
  const configured = withSettings(chatModel);
  return {
    specificationVersion: "v2",
    provider: `langchain.${chatModel._llmType()}`,
    modelId: [model, modelName].find((name) => typeof name === "string") ?? chatModel.getName(),
    async doGenerate(options: CallOptions) {
      const { runnable, messages, config } = prepare(configured(options), options);
      return toResult(await runnable.invoke(messages, config));
    },
    async doStream(options: CallOptions) {
      const { runnable, messages, config } = prepare(configured(options), options);
      let reply: AIMessageChunk | undefined;
      for await (const chunk of await runnable.stream(messages, config)) {
        reply = reply?.concat(chunk) ?? chunk;
      }
      return { stream: reply ? streamParts(toResult(reply)) : [] };
    },
  };
}

export function isChatModel(value: unknown): value is BaseChatModel {
  return isObject(value) && typeof value.invoke === "function" && typeof value._llmType === "function";
}

/** Most integrations take settings only in their constructor, so a call with settings goes to a copy. */
export function withSettings(chatModel: BaseChatModel): (settings: CallSettings) => BaseChatModel {
  const copies = new Map([["{}", chatModel]]);
  return (settings) => {
    const changes = fieldsOf(settings);
    const key = JSON.stringify(changes);
    if (!copies.has(key)) copies.set(key, copyOf(chatModel, changes) ?? chatModel);
    return copies.get(key)!;
  };
}

/** Nothing, for a class that cannot be built again from its fields. It gets the settings as call options alone. */
function copyOf(chatModel: Integration, changes: object): BaseChatModel | undefined {
  if (!chatModel.lc_serializable) return undefined;
  const Class = chatModel.constructor as new (fields: object) => Integration;
  // ChatOpenAI leaves its `configuration` out of `lc_kwargs`.
  const { fields = chatModel.lc_kwargs, defaultOptions, model } = chatModel;
  return attempt(() => {
    const copy = Object.assign(new Class({ ...fields, ...changes }), defaultOptions && { defaultOptions });
    return copy.model === model ? copy : undefined;
  });
}

/** The output cap under each name that integrations give it. */
function fieldsOf({ maxOutputTokens: cap, temperature, providerOptions }: CallSettings): object {
  return {
    ...(cap && { maxTokens: cap, maxCompletionTokens: cap, maxOutputTokens: cap, numPredict: cap }),
    ...(temperature !== undefined && { temperature }),
    ...providerOptions?.langchain,
  };
}

function prepare(chatModel: BaseChatModel, options: CallOptions) {
  const functions = options.tools?.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
  const promptCacheKey = options.providerOptions?.openai?.promptCacheKey;
  if (functions && !chatModel.bindTools) {
    throw new Error("This chat model cannot call tools; define the hustle with evidence: false");
  }
  return {
    runnable: functions ? chatModel.bindTools!(functions) : chatModel,
    messages: options.prompt.flatMap(toMessages),
    config: {
      ...(typeof promptCacheKey === "string" &&
        !("promptCacheKey" in chatModel && chatModel.promptCacheKey) && { promptCacheKey }),
      ...configOf(options),
    },
  };
}

/** The hustle decides on retries. The tag keeps a side call's tokens out of the stream that a graph's user watches. */
export function configOf(options: CallOptions) {
  return { ...fieldsOf(options), maxRetries: 0, signal: options.abortSignal, tags: ["nostream"] };
}

export function toResult(reply: AIMessage | AIMessageChunk): ModelResult {
  const providerMetadata = { langchain: { reply } };
  const calls = [...(reply.tool_calls ?? []), ...(reply.invalid_tool_calls ?? [])];
  return {
    content: [
      { type: "text", text: reply.text },
      ...calls.map(({ id, name = "", args }) => ({
        type: "tool-call" as const,
        toolCallId: id,
        toolName: name,
        input: args,
        providerMetadata,
      })),
    ],
    finishReason: finishReasonOf(reply),
    usage: usageOf(reply),
  };
}

/** A reply goes back as LangChain made it, signatures and all, unless its calls had to be mended. */
function toMessages(message: PromptMessage): BaseMessage[] {
  if (message.role === "user" && message.content.some(({ providerOptions }) => providerOptions?.anthropic)) {
    return [new HumanMessage({ content: message.content.map(toMarkedBlock) })];
  }
  if (message.role === "system" && message.providerOptions?.anthropic) {
    return [new SystemMessage({ content: [toMarkedBlock({ ...message, text: message.content })] })];
  }
  const calls = toolCallsOf(message);
  const reply: unknown = calls[0]?.providerOptions?.langchain?.reply;
  const isIntact =
    AIMessage.isInstance(reply) &&
    calls.every(({ toolCallId }, at) => reply.tool_calls?.[at]?.id === toolCallId);
  return isIntact ? [reply] : toLangChainMessages(message);
}

function toMarkedBlock({ text, providerOptions }: Omit<TextPart, "type">) {
  const mark = providerOptions?.anthropic?.cacheControl;
  return { type: "text", text, ...(mark && { cache_control: mark }) };
}

function finishReasonOf({ response_metadata, additional_kwargs }: BaseMessage): ModelResult["finishReason"] {
  const fields: Record<string, unknown> = { ...additional_kwargs, ...response_metadata };
  const words = FINISH_FIELDS.map((name) => fields[name])
    .filter((word) => typeof word === "string")
    .join();
  if (CUT_OFF.test(words)) return "length";
  if (REFUSED.test(words) || fields.refusal) return "content-filter";
  return { unified: UNEXPLAINED.test(words) ? "other" : "stop", raw: words };
}
