import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { fromLangChain } from "hustle-runtime/langchain";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { API_NAMES, standIn } from "../strict/stand-in.js";
import { tempFolder } from "../support/files.js";
import { chatCompletion } from "../support/loopback.js";
import { workLog } from "../support/messages.js";
import { httpError, LS, rejection, SUMMARY, testSession } from "../support/rig.js";

const baseURL = "http://127.0.0.1/v1";
const apiKey = "test";
const compatible = (fetch) => createOpenAICompatible({ name: "local", baseURL, fetch })("m");
const looksThenAllows = ({ round }) =>
  round === 0 ? { reasoning: "Hm.", calls: [{ toolName: "read_file", input: { path: "a" } }] } : assessment();

async function review(model, overrides?) {
  const hustles = [permissionReviewHustle(overrides)];
  const { session } = await testSession({ model, hustles, workspace: tempFolder({ a: "CONTENT" }) });
  return { ...(await session.reviewPermission(LS)), usage: session.usage[0] };
}

async function compact(model, overrides?) {
  const { session } = await testSession({
    model,
    hustles: [compactionHustle(overrides)],
    messages: workLog(),
  });
  return session.compact();
}

describe("streaming", () => {
  const headersTimeout = new TypeError("fetch failed", { cause: { code: "UND_ERR_HEADERS_TIMEOUT" } });

  test.each([
    [
      "refuses to answer at once",
      () => Response.json({ detail: "Stream must be set to true" }, { status: 400 }),
    ],
    ["streams unasked", () => new Response("data: {}\n\ndata: [DONE]\n\n")],
    ["takes longer than fetch will wait", () => Promise.reject(headersTimeout)],
  ])("takes over, once and for all, from a server that %s", async (_, unstreamed) => {
    const api = standIn("openai-chat", { script: looksThenAllows });
    const refuse = vi.fn(unstreamed);
    const model = compatible((url, init) => (JSON.parse(init.body).stream ? api.fetch(url, init) : refuse()));
    expect(await review(model, { retry: "never" })).toMatchObject({ decision: "allow" });
    expect(refuse).toHaveBeenCalledOnce();
  });

  test.each(API_NAMES)(
    "is used on %s from the start under a long deadline, signatures and all",
    async (name) => {
      const api = standIn(name, { script: looksThenAllows, zeroRetention: true });
      const unstreamed = vi.spyOn(api.model, "doGenerate");
      expect(await review(api.model, { timeoutMs: 600_000 })).toMatchObject({
        decision: "allow",
        usage: { unmetered: 0 },
      });
      expect([api.refusals, unstreamed.mock.calls]).toEqual([[], []]);
    },
  );

  test.each([
    [[], "incomplete"],
    [[{ type: "error", error: { message: "Gone", code: 400 } }], "provider_error"],
  ])("that breaks off gives no summary (%#)", async (end, reason) => {
    const parts = [{ type: "text-delta", id: "0", delta: "Half a" }, ...end];
    const model = {
      ...scriptedModel(new Error("Not implemented")),
      doStream: async () => ({ stream: ReadableStream.from(parts) }),
    };
    expect((await rejection(compact(model))).reason).toBe(reason);
  });
});

describe("OpenAI Responses", () => {
  test.each([
    ["openai", undefined, { openai: { store: false } }],
    ["openai", { openai: { store: true } }, { openai: { store: true } }],
    ["azure", { azure: { user: "u" } }, { azure: { store: false, user: "u" } }],
    ["azure", { openai: { user: "u" } }, { openai: { store: false, user: "u" } }],
    ["xai", undefined, { xai: { store: false } }],
  ])("on %s stores nothing unless asked (%j)", async (name, providerOptions, sent) => {
    const model = { ...scriptedModel(SUMMARY), provider: `${name}.responses` };
    await compact(model, { settings: { providerOptions } });
    expect(model.calls[0].providerOptions).toEqual(sent);
  });

  test("stores nothing under a provider name of the user's own", async () => {
    const api = standIn("openai-responses", { script: SUMMARY });
    await compact(createOpenAI({ name: "proxy", baseURL, apiKey, fetch: api.fetch })("gpt-5"));
    expect(api.requests).toMatchObject([{ body: { store: false } }]);
  });
});

test.each([
  [[SUMMARY], undefined, [16_000]],
  [[SUMMARY], { maxOutputTokens: 900 }, [900]],
  [
    [
      httpError(400, { message: "The maximum tokens you requested exceeds the model limit of 4096." }),
      SUMMARY,
    ],
    undefined,
    [16_000, undefined],
  ],
])("Bedrock is asked for room for a summary, if its model has it (%#)", async (script, settings, caps) => {
  const model = { ...scriptedModel(script), provider: "amazon-bedrock" };
  await compact(model, { settings, retry: "never" });
  expect(model.calls.map((call) => call.maxOutputTokens)).toEqual(caps);
});

test("without evidence, an OpenAI-compatible model is told the fields", async () => {
  const api = standIn("openai-chat", { script: assessment() });
  expect((await review(compatible(api.fetch), { evidence: false })).decision).toBe("allow");
  expect(JSON.stringify(api.requests[0].body.messages)).toMatch(/schema.*rationale.*recommendation/);
});

test("with evidence it is told them too, since its chat template may leave the tools out", async () => {
  const api = standIn("openai-chat", { script: assessment() });
  await review(compatible(api.fetch));
  expect(api.requests[0].body.messages[0].content).toMatch(/schema.*rationale.*recommendation/);
});

test.each([
  ["eos", "compacted"],
  ["abort", "incomplete"],
  [null, "incomplete"],
])("a summary whose finish reason is %s is %s", async (finish, outcome) => {
  const model = compatible(async () => Response.json(chatCompletion({ content: SUMMARY }, finish)));
  const result = await compact(model).catch((error) => error);
  expect(result.reason ?? result.status).toBe(outcome);
});

test.each([
  { text: "", finishReason: "error" },
  httpError(400, { responseBody: '{"error":{"code":"tool_use_failed"}}' }),
])("a malformed function call is retried (%#)", async (failure) => {
  expect((await review(scriptedModel([failure, assessment()]))).decision).toBe("allow");
});

test.each([
  ["A thought.</think>\nThe summary.", "The summary."],
  ["It strips `</think>` tags.", "It strips `</think>` tags."],
  ["It strips <think>a</think> blocks.", "It strips <think>a</think> blocks."],
])("the reply %j is the summary %j", async (script, summary) => {
  const { session, loop } = await testSession({ script, messages: workLog() });
  await session.compact();
  expect(loop.messages[0].content).toContain(`<summary>\n${summary}\n</summary>`);
});

describe("fromLangChain", () => {
  const openai = ({ fetch }, fields?) =>
    new ChatOpenAI({ model: "gpt-4.1", apiKey, configuration: { baseURL, fetch }, ...fields });
  const anthropic = ({ fetch }, fields?) =>
    new ChatAnthropic({
      model: "claude-sonnet-4-5",
      apiKey,
      anthropicApiUrl: "http://127.0.0.1",
      clientOptions: { fetch },
      ...fields,
    });

  describe.each([
    ["openai-chat", openai],
    ["anthropic", anthropic],
  ])("on %s", (name, connect) => {
    test("passes the settings on, and leaves the user's model as it was", async () => {
      const api = standIn(name, { script: looksThenAllows });
      const chatModel = connect(api, { temperature: 1 });
      const settings = { maxOutputTokens: 777, temperature: 0 };
      expect((await review(fromLangChain(chatModel), { settings })).decision).toBe("allow");
      expect(api.requests).toMatchObject(Array(2).fill({ body: { max_tokens: 777, temperature: 0 } }));
      expect(chatModel.temperature).toBe(1);
    });

    test("makes no retry of its own", async () => {
      const api = standIn(name, { script: httpError(503) });
      const { error } = await review(fromLangChain(connect(api)), { retry: "never" });
      expect([error.reason, api.requests.length]).toEqual(["provider_error", 1]);
    });
  });

  test("streams when Anthropic's client insists", async () => {
    const api = standIn("anthropic", { script: looksThenAllows });
    expect(await review(fromLangChain(anthropic(api, { maxTokens: 64_000 })))).toMatchObject({
      decision: "allow",
      usage: { unmetered: 0 },
    });
    expect(api.requests).toMatchObject(Array(2).fill({ body: { stream: true, max_tokens: 64_000 } }));
  });

  test("stores nothing on OpenAI Responses", async () => {
    const api = standIn("openai-responses", { script: looksThenAllows, zeroRetention: true });
    const model = fromLangChain(openai(api, { model: "gpt-5", useResponsesApi: true }));
    expect((await review(model)).error).toBeUndefined();
    expect(api.requests).toMatchObject(Array(2).fill({ body: { store: false } }));
  });
});
