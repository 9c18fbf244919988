import { compactionHustle, permissionAssessment, permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { tempFolder } from "../support/files.js";
import { prose, user, workLog } from "../support/messages.js";
import { httpError, LS, rejection, settle, testSession } from "../support/rig.js";

const allow = JSON.stringify(assessment({ rationale: "It runs ```ls``` only." }).answer);
const ask = JSON.stringify(assessment({ recommendation: "ask" }).answer);
const fenced = (json) => `\`\`\`json\n${json}\n\`\`\``;
const noRetry = [permissionReviewHustle({ retry: "never" })];

const rawModel = (specificationVersion, ...results) => {
  const doGenerate = vi.fn(async () => results.shift());
  return { specificationVersion, provider: "raw", modelId: "raw", doGenerate };
};

test.each([
  ["plain JSON with backticks in a string", allow, "approved"],
  ["one fence", `Here it is:\n${fenced(allow)}\nDone.`, "approved"],
  ["a draft in leading reasoning", `<think>${allow}</think>\n${ask}`, "policy"],
  ["reasoning that never ends", `<think>${allow}`, "invalid_output"],
  ["reasoning whose opening tag is missing", `${fenced(allow)}</think>${ask}`, "policy"],
  [
    "a closing tag inside the answer",
    JSON.stringify(assessment({ rationale: "a</think>{}" }).answer),
    "approved",
  ],
  ["two verdicts", `${allow}\n${allow}`, "invalid_output"],
  ["two fences", `${fenced(ask)}\n${fenced(allow)}`, "invalid_output"],
  [
    "two answer calls",
    { ...assessment(), calls: [{ toolName: "answer", input: JSON.parse(allow) }] },
    "invalid_output",
  ],
  ["an answer beside another call", { ...assessment(), calls: [{ toolName: "stat" }] }, "invalid_output"],
  ["an answer that its text contradicts", { ...assessment(), text: ask }, "invalid_output"],
  ["an answer with words beside it", { ...assessment(), text: "Looks fine." }, "approved"],
  ["an unknown category", assessment({ categories: ["other"] }), "invalid_output"],
  [
    "a whole answer that stopped at the length limit",
    { ...assessment(), finishReason: "length" },
    "incomplete",
  ],
  ["a refusal", { text: allow, finishReason: "content-filter" }, "refused"],
  ["only reasoning", { reasoning: allow }, "empty"],
  ["too many bytes", assessment({ rationale: "é".repeat(33_000) }), "output_too_large"],
])("%s", async (_, script, outcome) => {
  const verdict = await (await testSession({ script, hustles: noRetry })).session.reviewPermission(LS);
  expect(verdict.error?.reason ?? verdict.reason).toBe(outcome);
});

test.each([
  ["v2", "stop", { inputTokens: 9000, outputTokens: 5, cachedInputTokens: 2 }],
  ["v3", { unified: "stop" }, { inputTokens: { total: 9000, cacheRead: 2 }, outputTokens: { total: 5 } }],
  ["v4", { unified: "stop" }, { inputTokens: { total: 9000, cacheRead: 2 }, outputTokens: { total: 5 } }],
])("specification %s gives its text, usage and finish reason", async (version, finishReason, usage) => {
  const content = [{ type: "text", text: "Summary." }];
  const cutOff = version === "v2" ? "length" : { unified: "length" };
  const model = rawModel(version, { content, usage, finishReason: cutOff }, { content, usage, finishReason });
  const { session } = await testSession({ model, messages: workLog() });
  expect((await rejection(session.compact())).reason).toBe("incomplete");
  expect((await session.compact()).usage).toStrictEqual({
    inputTokens: 9000,
    outputTokens: 5,
    cachedInputTokens: 2,
  });
});

test("structured output without evidence asks for a schema, and prefers structuredOutputText", async () => {
  const model = rawModel("v4", { content: [{ type: "text", text: allow }], structuredOutputText: ask });
  const { session } = await testSession({ model, hustles: [permissionReviewHustle({ evidence: false })] });
  expect((await session.reviewPermission(LS)).reason).toBe("policy");
  expect(model.doGenerate.mock.calls[0][0].responseFormat).toMatchObject({
    type: "json",
    schema: { additionalProperties: false },
  });
});

test("an outputSchema may extend the assessment, or wrap a summary", async () => {
  const { session, loop } = await testSession({
    script: [assessment({ ticket: 7 }), { answer: { summary: "Wrapped." } }],
    messages: workLog(),
    hustles: [
      permissionReviewHustle({ outputSchema: permissionAssessment.extend({ ticket: z.number() }) }),
      compactionHustle({ outputSchema: z.object({ summary: z.string() }) }),
    ],
  });
  expect((await session.reviewPermission(LS)).assessment.ticket).toBe(7);
  await session.compact();
  expect(loop.messages[0].content).toContain("<summary>\nWrapped.\n</summary>");
});

test("sloppy tool calls get local ids and object arguments, and signatures go back unchanged", async () => {
  const providerMetadata = { vendor: { signature: "SIG" } };
  const sloppy = (toolCallId, input) => ({
    type: "tool-call",
    toolCallId,
    toolName: "git_remotes",
    input,
    providerMetadata,
  });
  const first = [
    { type: "reasoning", text: "Hm.", providerMetadata },
    sloppy("", ""),
    sloppy("a", "null"),
    sloppy("a", null),
  ];
  const model = rawModel(
    "v3",
    { content: first, finishReason: { unified: "stop" } },
    { content: [sloppy("a", "{")] },
    { content: [{ type: "text", text: allow }] },
  );
  const { session } = await testSession({ model, workspace: tempFolder() });
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
  const [, , calls, results, later] = model.doGenerate.mock.calls[2][0].prompt;
  expect(calls.content).toMatchObject([{ type: "reasoning" }, { input: {} }, { input: {} }, { input: {} }]);
  expect(calls.content.map((part) => part.providerOptions)).toEqual(Array(4).fill(providerMetadata));
  const ids = [...calls.content.slice(1), ...later.content].map((part) => part.toolCallId);
  expect(new Set(ids.filter(Boolean)).size).toBe(4);
  expect(results.content.map((part) => part.toolCallId)).toEqual(ids.slice(0, 3));
});

test("unknown usage is not zero", async () => {
  const { session, audit } = await testSession({ script: { ...assessment(), usage: {} } });
  await session.reviewPermission(LS);
  expect((await audit())[1]).not.toHaveProperty("usage");
  expect(session.usage).toStrictEqual([
    { hustle: "permission.review", model: expect.any(Object), runs: 1, failed: 0, unmetered: 1 },
  ]);
});

describe("a server that counts far fewer tokens than were sent", () => {
  const usage = { inputTokens: 2048 };

  test("is trusted neither with a summary nor with a verdict", async () => {
    const { session } = await testSession({
      script: [
        { text: "Summary.", usage },
        { ...assessment(), usage },
      ],
      messages: [user(prose(40_000)), ...workLog()],
    });
    expect((await rejection(session.compact())).reason).toBe("prompt_truncated");
    expect((await session.reviewPermission(LS)).error.reason).toBe("prompt_truncated");
  });

  test("is believed about padding, which does pack tightly", async () => {
    const { session } = await testSession({
      script: { ...assessment(), usage },
      messages: [user(`a${" ".repeat(40_000)}b`)],
    });
    expect((await session.reviewPermission(LS)).decision).toBe("allow");
  });
});

describe('retry: "once"', () => {
  const reset = new TypeError("fetch failed", {
    cause: Object.assign(new Error("reset"), { code: "ECONNRESET" }),
  });

  test.each([
    [httpError(408), 250],
    [httpError(503), 250],
    [reset, 250],
    [httpError(429, { responseHeaders: { "retry-after": "7" } }), 7000],
    [httpError(429, { responseHeaders: { "retry-after-ms": "40" } }), 40],
    [httpError(429, { responseHeaders: { "retry-after": "Thu, 01 Jan 1970 00:00:03 GMT" } }), 3000],
  ])("waits, then starts again within the same run (%#)", async (error, delay) => {
    vi.useFakeTimers({ now: 0 });
    const { session, model, audit } = await testSession({ script: [error, assessment()] });
    const verdict = session.reviewPermission(LS);
    await vi.advanceTimersByTimeAsync(delay - 1);
    expect(model.calls).toHaveLength(1);
    await vi.advanceTimersByTimeAsync(1);
    expect((await verdict).decision).toBe("allow");
    expect(await audit()).toHaveLength(2);
  });

  test.each([
    httpError(400),
    httpError(401),
    new Error("bug"),
    httpError(429, { responseHeaders: { "retry-after": "3600" } }),
  ])("fails at once, with the real cause, when another try cannot help (%#)", async (cause) => {
    const { session, model } = await testSession({ script: cause });
    expect((await session.reviewPermission(LS)).error).toMatchObject({ reason: "provider_error", cause });
    expect(model.calls).toHaveLength(1);
  });

  test("restarts cleanly after a malformed answer, only once, and counts every attempt's tokens", async () => {
    const usage = { inputTokens: 900, outputTokens: 1 };
    const script = [
      { calls: [{ toolName: "stat", input: { path: "." } }], usage },
      { text: "junk", usage },
      { text: "junk", usage },
    ];
    const { session, model } = await testSession({ script, workspace: tempFolder() });
    expect((await session.reviewPermission(LS)).error.reason).toBe("invalid_output");
    expect(model.calls[2].prompt).toEqual(model.calls[0].prompt);
    expect(session.usage).toMatchObject([{ runs: 1, failed: 1, inputTokens: 2700, outputTokens: 3 }]);
  });

  test("stops waiting when it is canceled", async () => {
    vi.useFakeTimers();
    const controller = new AbortController();
    const { session, model } = await testSession({ script: httpError(503) });
    const verdict = session.reviewPermission(LS, { signal: controller.signal });
    await settle();
    controller.abort();
    expect((await verdict).error.reason).toBe("canceled");
    expect([model.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
  });
});
