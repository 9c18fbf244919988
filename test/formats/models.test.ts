import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { fromAnthropic } from "hustle-runtime/anthropic";
import { fromOpenAI } from "hustle-runtime/openai";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { standIn } from "../strict/stand-in.js";
import { tempFolder } from "../support/files.js";
import { workLog } from "../support/messages.js";
import { httpError, rejection, SUMMARY, testSession } from "../support/rig.js";
import { ANTHROPIC, CHAT, MAKE, RESPONSES, VENDORS } from "./support.js";

const text = (text, providerOptions?) => ({ type: "text", text, providerOptions });
const prompt = [{ role: "user", content: [text("Hello.")] }];

async function setUp(vendor, script, overrides = {}) {
  const api = standIn(vendor.name, { script });
  const model = vendor.asModel(vendor.connect(api.fetch));
  const hustles = [compactionHustle(overrides), permissionReviewHustle(overrides)];
  return {
    api,
    ...(await testSession({ model, hustles, messages: workLog(40), workspace: tempFolder({}) })),
  };
}

describe.each(VENDORS)("$name", (vendor) => {
  test.each([60_000, 900_000])("reviews with evidence and counts tokens, given %i ms", async (timeoutMs) => {
    const look = { reasoning: "Let me look.", calls: [{ toolName: "list_dir", input: { path: "." } }] };
    const { api, session } = await setUp(vendor, [look, assessment()], { timeoutMs });
    expect(await session.reviewPermission(MAKE)).toMatchObject({ decision: "allow" });
    expect(api.refusals).toEqual([]);
    expect(api.requests.map(({ body }) => body.stream === true)).toEqual(Array(2).fill(timeoutMs > 300_000));
    expect(session.usage[0].inputTokens).toBe(api.requests[0].inputTokens + api.requests[1].inputTokens);
    if (vendor === ANTHROPIC) expect(api.requests[1].body.messages[1].content[0].type).toBe("thinking");
    else expect(api.requests.map(({ body }) => body.store)).toEqual([false, false]);
  });

  test("a review asks for the provider's cache", async () => {
    const { api, session } = await setUp(vendor, assessment());
    await session.reviewPermission(MAKE);
    const [{ body }] = api.requests;
    expect(vendor === ANTHROPIC ? body.system[0].cache_control : body.prompt_cache_key).toBeTruthy();
    expect(api.refusals).toEqual([]);
  });

  test("the SDK does not retry by itself", async () => {
    const { api, session } = await setUp(vendor, httpError(503), { retry: "never" });
    expect(await rejection(session.compact())).toMatchObject({ reason: "provider_error" });
    expect(api.requests).toHaveLength(1);
  });

  test.each([
    ["length", "incomplete"],
    ["content-filter", "refused"],
  ])("a summary that ends in %s is not used", async (finishReason, reason) => {
    const { session } = await setUp(vendor, { text: SUMMARY, finishReason }, { retry: "never" });
    expect(await rejection(session.compact())).toMatchObject({ reason });
  });

  test("an aborted call sends nothing", async () => {
    const { api, model } = await setUp(vendor, SUMMARY);
    await expect(model.doGenerate({ prompt, abortSignal: AbortSignal.abort() })).rejects.toThrow(/abort/i);
    expect(api.requests).toEqual([]);
  });
});

test("a reply that Anthropic's SDK thinks too long is streamed", async () => {
  const { api, session } = await setUp(ANTHROPIC, SUMMARY, { settings: { maxOutputTokens: 64_000 } });
  await session.compact();
  expect(api.requests.map(({ body }) => body)).toMatchObject([{ stream: true, max_tokens: 64_000 }]);
});

test("Anthropic gets cache marks and settings", async () => {
  const { api, model } = await setUp(ANTHROPIC, SUMMARY);
  const cache_control = { type: "ephemeral" };
  const mark = { anthropic: { cacheControl: cache_control } };
  await model.doGenerate({
    prompt: [
      { role: "system", content: "Rules.", providerOptions: mark },
      { role: "user", content: [text("Old.", mark), text("New.")] },
    ],
    providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens: 2000 }, effort: "low" } },
  });
  expect(api.requests[0].body).toEqual({
    model: ANTHROPIC.model,
    max_tokens: 18_000,
    system: [{ type: "text", text: "Rules.", cache_control }],
    messages: [
      {
        role: "user",
        content: [
          { type: "text", text: "Old.", cache_control },
          { type: "text", text: "New." },
        ],
      },
    ],
    thinking: { type: "enabled", budget_tokens: 2000 },
    output_config: { effort: "low" },
  });
});

test.each([
  [CHAT, { reasoning_effort: "low", max_completion_tokens: 99 }],
  [RESPONSES, { reasoning: { effort: "low" }, max_output_tokens: 99 }],
])("OpenAI gets its cache key and settings: %#", async (vendor, fields) => {
  const { api, model } = await setUp(vendor, SUMMARY);
  const openai = { promptCacheKey: "key", reasoningEffort: "low" };
  await model.doGenerate({ prompt, maxOutputTokens: 99, providerOptions: { openai } });
  expect(api.requests[0].body).toMatchObject({ prompt_cache_key: "key", ...fields });
});

test("another server is sent none of the fields that only OpenAI has", async () => {
  const api = standIn("mistral");
  const model = fromOpenAI(CHAT.connect(api.fetch), "mistral-large-latest");
  await model.doGenerate({
    prompt,
    maxOutputTokens: 99,
    providerOptions: { openai: { promptCacheKey: "key" } },
  });
  expect(Object.keys(api.requests[0].body)).toEqual(["model", "messages", "max_tokens"]);
});

test("a server without Chat Completions is asked for them once", async () => {
  const api = standIn("openai-responses");
  const paths = [];
  const model = fromOpenAI(
    CHAT.connect((url, init) => (paths.push(new URL(url).pathname), api.fetch(url, init))),
    "gpt-5",
  );
  await model.doGenerate({ prompt });
  await model.doGenerate({ prompt });
  expect(paths).toEqual(["/v1/chat/completions", "/v1/responses", "/v1/responses"]);
  expect(api.stored.size).toBe(0);
});

test("a wrong client or name is refused at once", () => {
  const client = CHAT.connect(() => {});
  expect(() => fromAnthropic(client, "claude")).toThrow(/new Anthropic\(\)/);
  expect(() => fromOpenAI(undefined, "gpt-5")).toThrow(/new OpenAI\(\)/);
  expect(() => fromOpenAI(client)).toThrow(/model's name/);
  expect(() => fromOpenAI(client, "gpt-5", { api: "completions" })).toThrow(/"chat" or "responses"/);
});
