import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import { permissionReviewHustle } from "hustle-runtime";
import { fromLangChain } from "hustle-runtime/langchain";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { anthropicCache, openaiCache } from "../../bench/bill/caches.js";
import { standIn } from "../strict/stand-in.js";
import { assistant, prose, user } from "../support/messages.js";
import { exchange, shell } from "../support/reviews.js";
import { LS, testSession } from "../support/rig.js";

const client = (api) => ({ apiKey: "test", maxRetries: 0, fetch: api.fetch });
const claude = ["anthropic", "claude-sonnet-4-5", anthropicCache];
const gpt = ["openai-chat", "gpt-4.1", openaiCache];
const ways = {
  Anthropic: [...claude, (api) => api.model],
  OpenAI: [...gpt, (api) => api.model],
  ChatAnthropic: [
    ...claude,
    (api) =>
      fromLangChain(
        new ChatAnthropic({
          model: claude[1],
          apiKey: "test",
          anthropicApiUrl: "http://127.0.0.1",
          clientOptions: client(api),
        }),
      ),
  ],
  ChatOpenAI: [
    ...gpt,
    (api) =>
      fromLangChain(
        new ChatOpenAI({
          model: gpt[1],
          apiKey: "test",
          configuration: { ...client(api), baseURL: "http://127.0.0.1/v1" },
        }),
      ),
  ],
};

test.each(Object.keys(ways))("on %s, a long paste is paid once, however the work goes on", async (way) => {
  const [name, modelId, newCache, modelOf] = ways[way];
  const fresh = [];
  const script = ({ usage }) => (
    usage.remember(),
    fresh.push(usage.inputTokens - usage.cacheRead),
    assessment()
  );
  const api = standIn(name, { script, modelId, meter: newCache(), contextWindow: 200_000 });
  const { session, loop } = await testSession({ model: modelOf(api), messages: [user(prose(100_000))] });
  for (let step = 0; step < 15; step++) {
    // A burst of calls that need no review outruns Anthropic's look-back.
    for (let at = 0; at < (step === 7 ? 30 : 3); at++) {
      await loop.append(exchange(shell(`make ${step}.${at}`), "ok"));
    }
    if (step % 4 === 3) await loop.append([assistant("Go on?"), user("yes")]);
    expect((await session.reviewPermission(shell(`make ${step}`))).reason).toBe("approved");
  }
  expect(fresh[0]).toBeGreaterThan(20_000);
  expect(Math.max(...fresh.slice(1))).toBeLessThan(600);
  const keys = new Set(api.requests.map(({ body }) => body.prompt_cache_key));
  expect([...keys]).toEqual([name === "anthropic" ? undefined : `review-${loop.id}`]);
});

async function sentTo(provider, modelId, settings?) {
  const model = Object.assign(scriptedModel(assessment(), { modelId }), { provider });
  const hustles = [permissionReviewHustle({ settings })];
  const { session } = await testSession({ model, hustles, messages: [user("One."), user("Two.")] });
  await session.reviewPermission(LS);
  return model.calls[0];
}

test("Bedrock gets its marks on messages, and the blocks add up to the same input", async () => {
  const { prompt } = await sentTo("amazon-bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0");
  const marked = prompt.flatMap(({ providerOptions }, at) =>
    providerOptions?.bedrock.cachePoint ? [at] : [],
  );
  expect(marked).toEqual([0, 3]);
  const input = prompt.slice(1, -1).map(({ content }) => content[0].text);
  expect(JSON.parse(input.join("")).history).toEqual([{ user: "One." }, { user: "Two." }]);
});

test.each([
  ["anthropic.messages", "qwen3"],
  ["openai.chat", "qwen3"],
  ["amazon-bedrock", "anthropic.claude-3-haiku-20240307-v1:0"],
])("%s with %s gets one text, with no mark and no key", async (provider, modelId) => {
  const call = await sentTo(provider, modelId);
  expect(JSON.stringify([call.prompt, call.providerOptions, call.cache])).not.toMatch(/cache|cuts/i);
  expect(JSON.parse(call.prompt[1].content[0].text).action).toEqual(LS);
});

test("the user's own key and lifetime stand", async () => {
  const cacheControl = { type: "ephemeral", ttl: "1h" };
  const providerOptions = { anthropic: { cacheControl }, openai: { promptCacheKey: "mine" } };
  const { prompt } = await sentTo("anthropic.messages", "claude-sonnet-4-5", { providerOptions });
  expect(prompt[0].providerOptions).toEqual({ anthropic: { cacheControl } });
  expect((await sentTo("openai.chat", "gpt-5", { providerOptions })).providerOptions).toEqual(
    providerOptions,
  );
});
