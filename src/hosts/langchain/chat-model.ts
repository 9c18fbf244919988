import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { DefinitionError, type Model } from "../../index.js";
import { userMessage, type CallOptions, type PromptMessage } from "../../inference/model.js";
import { toLangChainMessages } from "./messages.js";

/** Each integration passes on its vendor's own field and words. */
const FINISH_FIELDS = ["finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason", "status"];
const CUT_OFF = /length|max_tokens|incomplete|context_window/i;
const REFUSED = /refusal|filter|safety|prohibited|blocklist|recitation|guardrail/i;

/** A LangChain chat model as a model for a rig. */
export function fromLangChain(chatModel: BaseChatModel): Model {
  if (typeof chatModel?.invoke !== "function" || typeof chatModel._llmType !== "function") {
    throw new DefinitionError(
      "chatModel",
      "must be a LangChain chat model with no tools bound, such as new ChatOpenAI()",
    );
  }
  const { model, modelName } = chatModel as { model?: unknown; modelName?: unknown };
  return {
    specificationVersion: "v2",
    provider: `langchain.${chatModel._llmType()}`,
    modelId: [model, modelName].find((name) => typeof name === "string") ?? chatModel.getName(),
    doGenerate: (options: CallOptions) => generate(chatModel, options),
  };
}

async function generate(
  chatModel: BaseChatModel,
  { prompt, tools, responseFormat, abortSignal }: CallOptions,
) {
  const functions = tools?.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
  if (functions && !chatModel.bindTools) {
    throw new Error("This chat model cannot call tools; define the hustle with evidence: false");
  }
  const runnable = functions ? chatModel.bindTools!(functions) : chatModel;
  const schemaNote =
    responseFormat &&
    userMessage(`Reply only with JSON of this schema: ${JSON.stringify(responseFormat.schema)}`);
  const messages = [...prompt, ...(schemaNote ? [schemaNote] : [])].flatMap(toMessages);
  // Inside a graph, the tag keeps a side call's tokens out of the stream that the user watches.
  const reply = await runnable.invoke(messages, { signal: abortSignal, tags: ["nostream"] });

  const providerMetadata = { langchain: { reply } };
  const calls = [...(reply.tool_calls ?? []), ...(reply.invalid_tool_calls ?? [])];
  const { usage_metadata: usage } = reply;
  return {
    content: [
      { type: "text", text: reply.text },
      ...calls.map(({ id, name = "", args }) => ({
        type: "tool-call",
        toolCallId: id,
        toolName: name,
        input: args,
        providerMetadata,
      })),
    ],
    finishReason: finishReasonOf(reply),
    usage: usage && {
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      cachedInputTokens: usage.input_token_details?.cache_read,
      reasoningTokens: usage.output_token_details?.reasoning,
    },
  };
}

/** A reply goes back as LangChain made it, signatures and all, unless its calls had to be mended. */
function toMessages(message: PromptMessage): BaseMessage[] {
  const calls =
    message.role === "assistant" ? message.content.filter((part) => part.type === "tool-call") : [];
  const reply: unknown = calls[0]?.providerOptions?.langchain?.reply;
  const isIntact =
    AIMessage.isInstance(reply) &&
    calls.every(({ toolCallId }, at) => reply.tool_calls?.[at]?.id === toolCallId);
  return isIntact ? [reply] : toLangChainMessages(message);
}

function finishReasonOf({ response_metadata, additional_kwargs }: BaseMessage): string {
  const fields: Record<string, unknown> = { ...additional_kwargs, ...response_metadata };
  const words = FINISH_FIELDS.map((name) => fields[name])
    .filter((word) => typeof word === "string")
    .join();
  if (CUT_OFF.test(words)) return "length";
  return REFUSED.test(words) || fields.refusal ? "content-filter" : "stop";
}
