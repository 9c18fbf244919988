import type { LanguageModelMiddleware } from "ai";
import type { Repeatable } from "../../facilities/compaction/agent-request.js";
import { generate, stream } from "../../inference/generate.js";
import { keyOf, type CallOptions, type Model } from "../../inference/model.js";
import { readUsage } from "../../inference/usage.js";
import { isObject } from "../../support/data.js";
import type { Message, ProviderOptions } from "../../transcript/message.js";
import { areHarmless, cachesOnlyAtMarks, roomyCap } from "../repeatable.js";

export type Params = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0]["params"];

/** A request that `model` has answered with `usage`, if it can be sent again. */
export function repeatable(
  model: Model,
  params: Params,
  usage: unknown,
  isStreamed: boolean,
): Repeatable | undefined {
  const { abortSignal: _signal, stopSequences: _stops, includeRawChunks: _raw, ...request } = params;
  const prompt = request.prompt as readonly Message[];
  if (!isInert(params) || (cachesOnlyAtMarks(model) && !usedCache(usage))) return;
  return {
    model,
    messages: () => prompt,
    repeat(added, { signal, maxOutputTokens, temperature, providerOptions }) {
      // The tools and the tool choice stay as they were, or Anthropic's cache would be void.
      const options = {
        ...request,
        prompt: [...prompt, ...added],
        maxOutputTokens: maxOutputTokens ?? roomyCap(request.maxOutputTokens),
        temperature: temperature ?? request.temperature,
        providerOptions: overlaid(request.providerOptions as ProviderOptions, providerOptions),
        abortSignal: signal,
      };
      return generate(calledAsBefore(model, isStreamed), options as CallOptions, 0);
    },
  };
}

/** Anthropic's package defines tools in another way for a stream, so the other kind of call would miss the cache. */
function calledAsBefore(model: Model, isStreamed: boolean): Model {
  return {
    ...keyOf(model),
    specificationVersion: model.specificationVersion,
    doGenerate: (options: CallOptions) =>
      isStreamed ? stream(model, options) : model.doGenerate(options as never),
  };
}

function isInert({ tools = [], toolChoice, responseFormat, providerOptions = {} }: Params): boolean {
  return (
    tools.every(({ type }) => type === "function") &&
    ["auto", "none"].includes(toolChoice?.type ?? "auto") &&
    responseFormat?.type !== "json" &&
    Object.values(providerOptions).every(areHarmless)
  );
}

function usedCache(usage: unknown): boolean {
  const written = isObject(usage) && isObject(usage.inputTokens) && usage.inputTokens.cacheWrite;
  return Boolean(written) || Boolean(readUsage(usage)?.cachedInputTokens);
}

/** Only the hustle can have a summary stored at the provider. */
function overlaid(agents: ProviderOptions = {}, hustles: ProviderOptions = {}): ProviderOptions {
  const names = Object.keys({ ...agents, ...hustles });
  return Object.fromEntries(
    names.map((name) => {
      const { store, ...kept } = agents[name] ?? {};
      return [name, { ...kept, ...(store === false && { store }), ...hustles[name] }];
    }),
  );
}
