import { SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { reviewWith, use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { user } from "../support/messages.js";
import { httpError, LS, never, testSession } from "../support/rig.js";

const exporter = new InMemorySpanExporter();
const processor = new SimpleSpanProcessor(exporter);
new NodeTracerProvider({ spanProcessors: [processor] }).register();
beforeEach(() => exporter.reset());

const tracer = trace.getTracer("host");
const inSpan = (name, work) => tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));
const spans = () => exporter.getFinishedSpans();
const named = (start) => spans().find(({ name }) => name.startsWith(start));
const parentOf = (span) =>
  spans().find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
const pathOf = (span) => (span ? [...pathOf(parentOf(span)), span.name] : []);
const outline = () =>
  spans().map((span) => [...pathOf(span), span.attributes["error.type"] ?? "ok"].join(" > "));
const RUN = `invoke_agent ${permissionReviewHustle().descriptor.name}`;

test("a run, its model calls and its tool calls are spans under the caller's, with no content", async () => {
  const workspace = tempFolder({ "PRIVATE.txt": "PRIVATE" });
  const calls = [use("read_file", { path: "PRIVATE.txt" }), use("read_file", { path: "PRIVATE.md" })];
  const usage = { inputTokens: 9000, outputTokens: 7 };
  const { session, loop } = await testSession({
    workspace,
    messages: [user("PRIVATE")],
    script: [
      { calls, usage },
      () => inSpan("POST", async () => ({ ...assessment({ rationale: "PRIVATE" }), usage })),
    ],
  });
  const { runId } = await inSpan("request", () =>
    session.reviewPermission({ toolName: "t", input: "PRIVATE" }),
  );
  expect(outline()).toEqual([
    `request > ${RUN} > chat scripted > ok`,
    `request > ${RUN} > execute_tool read_file > ok`,
    `request > ${RUN} > execute_tool read_file > miss`,
    `request > ${RUN} > chat scripted > POST > ok`,
    `request > ${RUN} > chat scripted > ok`,
    `request > ${RUN} > ok`,
    "request > ok",
  ]);
  const model = { "gen_ai.provider.name": "scripted", "gen_ai.request.model": "scripted" };
  expect(named(RUN).attributes).toEqual({
    ...model,
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": RUN.split(" ")[1],
    "gen_ai.conversation.id": session.id,
    "gen_ai.usage.input_tokens": 18_000,
    "gen_ai.usage.output_tokens": 14,
    "hustle.run.id": runId,
    "hustle.loop.id": loop.id,
  });
  expect(named("chat").kind).toBe(SpanKind.CLIENT);
  expect(named("chat").attributes).toMatchObject({
    ...model,
    "gen_ai.operation.name": "chat",
    "gen_ai.response.finish_reasons": ["tool_calls"],
    "gen_ai.usage.input_tokens": 9000,
  });
  expect(named("execute_tool").attributes).toEqual({
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "read_file",
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": "call_0_0",
  });
  expect(JSON.stringify(spans().map(({ attributes, events }) => [attributes, events]))).not.toContain(
    "PRIVATE",
  );
});

test("runs that wait for each other stay under their own callers", async () => {
  const { session } = await testSession({ hustleLimits: { blockingConcurrent: 1 } });
  await Promise.all(["a", "b", "c"].map((name) => inSpan(name, () => session.reviewPermission(LS))));
  expect(outline().filter((line) => line.includes("chat"))).toEqual(
    ["a", "b", "c"].map((name) => `${name} > ${RUN} > chat scripted > ok`),
  );
});

test("a failure gives its kind, and not the provider's words", async () => {
  const { session } = await testSession({ script: httpError(400, { message: "PRIVATE" }) });
  await session.reviewPermission(LS);
  expect(outline()).toEqual([`${RUN} > chat scripted > 400`, `${RUN} > provider_error`]);
  expect(named(RUN).attributes).toMatchObject({
    "hustle.stage": "inference",
    "gen_ai.request.model": "scripted",
  });
  for (const { status, events } of spans()) {
    expect([status, events]).toEqual([{ code: SpanStatusCode.ERROR }, []]);
  }
});

test("a refused tool call ends with the reason", async () => {
  await reviewWith(tempFolder(), [use("read_file", { path: "../x" })]);
  expect(outline().slice(1)).toEqual([
    `${RUN} > execute_tool read_file > containment_refused`,
    `${RUN} > evidence`,
  ]);
});

test("one span covers a call that is sent again, and ends even if the model never answers", async () => {
  vi.useFakeTimers();
  const { session } = await testSession({ script: [httpError(429), never] });
  void session.reviewPermission(LS);
  await vi.runAllTimersAsync();
  expect(outline()).toEqual([`${RUN} > chat scripted > timeout`, `${RUN} > timeout`]);
  expect(named("chat").attributes["hustle.rate_limited"]).toBe(1);
});

test.each([
  ["openai.responses", "openai"],
  ["google.generative-ai", "gcp.gemini"],
  ["google.vertex.chat", "gcp.vertex_ai"],
  ["amazon-bedrock", "aws.bedrock"],
  ["langchain.anthropic", "anthropic"],
])("the provider %s is called %s", async (provider, name) => {
  const { session } = await testSession({ model: { ...scriptedModel(assessment()), provider } });
  await session.reviewPermission(LS);
  expect(named("chat").attributes["gen_ai.provider.name"]).toBe(name);
});

test.each(["onStart", "onEnd"])("a span processor whose %s throws fails no run", async (hook) => {
  const broken = vi.spyOn(processor, hook).mockImplementation(() => {
    throw new Error("broken");
  });
  onTestFinished(() => broken.mockRestore());
  const { session, faults } = await testSession();
  expect([(await session.reviewPermission(LS)).reason, faults]).toEqual(["approved", []]);
  expect(broken).toHaveBeenCalled();
});
