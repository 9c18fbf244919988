import { anthropicCache, openaiCache } from "./caches.js";

/** Prices are multiples of an uncached input token's. `settings` are what a careful host passes with each call. */
export const PROVIDERS = {
  anthropic: {
    api: "anthropic",
    modelId: "claude-sonnet-4-5",
    newCache: anthropicCache,
    prices: { read: 0.1, write: 1.25, output: 5 },
    settings: () => ({}),
  },
  openai: {
    api: "openai-responses",
    modelId: "gpt-5",
    newCache: openaiCache,
    prices: { read: 0.1, write: 1, output: 8 },
    settings: (promptCacheKey) => ({ openai: { store: false, promptCacheKey } }),
  },
};

export function costOf({ inputTokens, cacheRead, cacheWrite, outputTokens }, { read, write, output }) {
  return inputTokens - cacheRead - cacheWrite + cacheRead * read + cacheWrite * write + outputTokens * output;
}

/** A message or part with Anthropic's cache mark, which OpenAI's provider package ignores. */
export const marked = (message) => ({
  ...message,
  providerOptions: { ...message.providerOptions, anthropic: { cacheControl: { type: "ephemeral" } } },
});
