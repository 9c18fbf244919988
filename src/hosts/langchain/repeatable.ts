import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { SystemMessage, type BaseMessage } from "@langchain/core/messages";
import { Runnable } from "@langchain/core/runnables";
import type { Repeatable } from "../../facilities/compaction/agent-request.js";
import { adaptRequest } from "../../inference/providers.js";
import { isObject } from "../../support/data.js";
import type { Message } from "../../transcript/message.js";
import { areHarmless, cachesOnlyAtMarks } from "../repeatable.js";
import { configOf, withSettings, fromLangChain, isChatModel, toResult } from "./chat-model.js";
import { langChainMessages, toLangChainMessages } from "./messages.js";

export interface ModelRequest {
  readonly model: unknown;
  readonly tools: readonly unknown[];
  readonly toolChoice?: unknown;
  readonly responseFormat?: unknown;
  readonly modelSettings?: Record<string, unknown>;
  readonly systemMessage?: BaseMessage;
  readonly systemPrompt?: string;
}

/**
 * The request, if it can be sent again. It goes straight to the chat model: the handler would stream the summary to
 * the user, and belongs to a step that has ended. So what later middleware adds to a request is not repeated.
 */
export function repeatable(request: ModelRequest, view: readonly BaseMessage[]): Repeatable | undefined {
  const { model: chatModel, tools, toolChoice, modelSettings, systemPrompt = "" } = request;
  if (!isChatModel(chatModel) || !chatModel.bindTools || !isInert(request, chatModel)) return;
  const model = fromLangChain(chatModel);
  if (cachesOnlyAtMarks(model) && !modelSettings?.cache_control && !view.some(isMarked)) return;
  const system = request.systemMessage ?? new SystemMessage(systemPrompt);
  return {
    model,
    messages: () => [...langChainMessages.read(view)] as Message[],
    async repeat(added, { signal, ...settings }) {
      const options = adaptRequest(model, { ...settings, prompt: [], abortSignal: signal });
      const bound = { ...modelSettings, tool_choice: toolChoice } as object;
      const runnable = withSettings(chatModel)(options).bindTools!(tools as [], bound);
      const messages = [...(system.text ? [system] : []), ...view, ...added.flatMap(toLangChainMessages)];
      return toResult(await runnable.invoke(messages, configOf(options)));
    },
  };
}

function isInert(
  { tools, toolChoice, responseFormat, modelSettings }: ModelRequest,
  chatModel: BaseChatModel,
) {
  // Some of Anthropic's tools are run by the host but defined by the provider.
  const isOwn = (tool: unknown) =>
    Runnable.isRunnable(tool) &&
    !(tool as { extras?: Record<string, unknown> }).extras?.providerToolDefinition;
  const { store, ...settings } = modelSettings ?? {};
  return (
    tools.every(isOwn) &&
    (toolChoice ?? "auto") === "auto" &&
    !responseFormat &&
    !store &&
    areHarmless(settings) &&
    areHarmless((chatModel as { modelKwargs?: object }).modelKwargs)
  );
}

function isMarked({ content }: BaseMessage): boolean {
  return (
    Array.isArray(content) &&
    content.some((block) => isObject(block) && (block.cache_control ?? block.cachePoint))
  );
}
