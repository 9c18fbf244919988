import { readdirSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { hasOutsideData, outsideData, readOutside, tempFolder } from "../support/files.js";
import { chatCompletion, loopback } from "../support/loopback.js";
import { assistant, prose, user } from "../support/messages.js";
import { LS, testSession } from "../support/rig.js";

const apiKey = "test";
const compatible = (baseURL) => createOpenAICompatible({ name: "local", baseURL })("m");
const providers = {
  anthropic: (baseURL) => createAnthropic({ baseURL, apiKey })("claude-sonnet-4-5"),
  google: (baseURL) => createGoogleGenerativeAI({ baseURL, apiKey })("gemini-3-pro-preview"),
  openai: (baseURL) => createOpenAI({ baseURL, apiKey }).chat("gpt-4.1"),
  responses: (baseURL) => createOpenAI({ baseURL, apiKey })("gpt-5"),
  compatible,
  deepseek: compatible,
  xai: compatible,
};

describe("a two-round review, on the wire", () => {
  const input = { path: "a.txt" };
  const chat = {
    reply: (name, args) =>
      chatCompletion({
        content: null,
        tool_calls: [
          { id: `id_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } },
        ],
      }),
    second: {
      tool_choice: "auto",
      messages: [
        { role: "system" },
        { role: "user" },
        {
          role: "assistant",
          tool_calls: [
            { id: "id_read_file", function: { name: "read_file", arguments: JSON.stringify(input) } },
          ],
        },
        { role: "tool", tool_call_id: "id_read_file", content: "CONTENT" },
      ],
    },
  };
  const dialects = {
    openai: chat,
    compatible: chat,
    responses: {
      reply: (name, args) => ({
        id: "r",
        created_at: 1,
        model: "m",
        output: [
          { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "SIG" },
          { type: "function_call", id: "fc_1", call_id: `id_${name}`, name, arguments: JSON.stringify(args) },
        ],
      }),
      second: {
        store: false,
        tool_choice: "auto",
        input: [
          { role: "developer" },
          { role: "user" },
          { type: "reasoning", encrypted_content: "SIG" },
          expect.anything(),
          { type: "function_call_output", call_id: "id_read_file", output: "CONTENT" },
        ],
      },
    },
    anthropic: {
      reply: (name, args) => ({
        type: "message",
        content: [
          { type: "thinking", thinking: "Hm.", signature: "SIG" },
          { type: "tool_use", id: `id_${name}`, name, input: args },
        ],
        stop_reason: "tool_use",
        usage: { input_tokens: 2000, output_tokens: 9 },
      }),
      second: {
        tool_choice: { type: "auto" },
        messages: [
          { role: "user" },
          {
            role: "assistant",
            content: [
              { type: "thinking", thinking: "Hm.", signature: "SIG" },
              { type: "tool_use", id: "id_read_file", input },
            ],
          },
          {
            role: "user",
            content: [{ type: "tool_result", tool_use_id: "id_read_file", content: "CONTENT" }],
          },
        ],
      },
    },
    google: {
      reply: (name, args) => ({
        candidates: [
          {
            content: { role: "model", parts: [{ functionCall: { name, args }, thoughtSignature: "SIG" }] },
            finishReason: "STOP",
          },
        ],
      }),
      second: {
        toolConfig: { functionCallingConfig: { mode: "AUTO" } },
        contents: [
          { role: "user" },
          {
            role: "model",
            parts: [{ functionCall: { name: "read_file", args: input }, thoughtSignature: "SIG" }],
          },
          {
            role: "user",
            parts: [{ functionResponse: { name: "read_file", response: { content: "CONTENT" } } }],
          },
        ],
      },
    },
  };

  test.each(Object.entries(dialects))("%s", async (name, { reply, second }) => {
    const server = await loopback((_, round) => ({
      body: round === 0 ? reply("read_file", input) : reply("answer", assessment().answer),
    }));
    const { session } = await testSession({
      model: providers[name](server.baseURL),
      workspace: tempFolder({ "a.txt": "CONTENT" }),
    });
    expect(await session.reviewPermission(LS)).toMatchObject({ decision: "allow" });
    expect(server.requests[1]).toMatchObject(second);
    expect(server.requests[1].tools).toEqual(server.requests[0].tools);
  });
});

test.each([
  { hangUp: true },
  { status: 429, headers: { "retry-after-ms": "1" }, body: { error: { message: "slow down" } } },
])("a real provider's passing failure is retried (%#)", async (failure) => {
  const server = await loopback((_, attempt) =>
    attempt === 0 ? failure : { body: chatCompletion({ content: JSON.stringify(assessment().answer) }) },
  );
  const { session } = await testSession({ model: providers.openai(server.baseURL) });
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
});

describe.skipIf(!hasOutsideData)("recorded replies", () => {
  // For each: the outcome as a summary, the outcome as a verdict, and the input and output tokens.
  const expected = {
    "anthropic-clear-thinking.1": ["compacted", "invalid_output", 69, 33],
    "anthropic-json-output-format.1": ["compacted", "invalid_output", 371, 629],
    "anthropic-json-tool.1": ["invalid_output", "evidence", 1151, 87],
    "anthropic-refusal": ["refused", "refused", 18, 5],
    "anthropic-text": ["compacted", "invalid_output", 12, 29],
    "anthropic-tool-no-args": ["invalid_output", "evidence", 602, 93],
    "deepseek-json": ["compacted", "invalid_output", 495, 144],
    "deepseek-reasoning": ["compacted", "invalid_output", 18, 345],
    "deepseek-text": ["incomplete", "incomplete", 13, 300],
    "deepseek-tool-call": ["invalid_output", "evidence", 339, 92],
    "google-429-retry-info": ["provider_error", "provider_error"],
    "google-text": ["compacted", "invalid_output", 9, 272],
    "google-tool-call-gemini3": ["invalid_output", "evidence", 29, 1816],
    "openai-parameter-error": ["provider_error", "provider_error"],
    "openai-text": ["compacted", "invalid_output", 16, 363],
    "xai-tool-call": ["invalid_output", "evidence", 307, 26],
  };
  const statuses = { "google-429-retry-info": 429, "openai-parameter-error": 400 };

  async function served(name, overrides) {
    const server = await loopback(() => ({
      status: statuses[name],
      body: readOutside(`provider-replies/${name}.json`),
    }));
    const hustles = [compactionHustle(overrides), permissionReviewHustle(overrides)];
    const messages = [user("Go."), assistant(prose(6000)), user("More.")];
    return {
      server,
      ...(await testSession({ model: providers[name.split("-")[0]](server.baseURL), hustles, messages })),
    };
  }

  test("are all covered", () => {
    expect(readdirSync(`${outsideData}/provider-replies`).sort()).toEqual(
      Object.keys(expected).map((name) => `${name}.json`),
    );
  });

  test.each(Object.entries(expected))(
    "%s",
    async (name, [asSummary, asVerdict, inputTokens, outputTokens]) => {
      const { session } = await served(name, { retry: "never" });
      expect(
        await session.compact().then(
          ({ status }) => status,
          ({ reason }) => reason,
        ),
      ).toBe(asSummary);
      expect(await session.reviewPermission(LS)).toMatchObject({
        decision: "ask",
        error: { reason: asVerdict },
      });
      expect(session.usage.map((total) => [total.inputTokens, total.outputTokens])).toEqual(
        Array(2).fill([inputTokens, outputTokens]),
      );
    },
  );

  test("Google's retry delay is read from the body, and is not waited for past the deadline", async () => {
    const { session, server } = await served("google-429-retry-info", { timeoutMs: 30_000 });
    expect((await session.reviewPermission(LS)).error.cause.statusCode).toBe(429);
    expect(server.requests).toHaveLength(1);
  });
});
