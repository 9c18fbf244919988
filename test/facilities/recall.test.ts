import { generateText, isStepCount, streamText, tool as sdkTool } from "ai";
import { memoryStore } from "hustle-runtime";
import { hustleHooks, recallTool } from "hustle-runtime/ai-sdk";
import * as langChain from "hustle-runtime/langchain";
import { scriptedModel } from "hustle-runtime/testing";
import { createAgent, tool as langChainTool } from "langchain";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import { API_NAMES, standIn } from "../strict/stand-in.js";
import { assistant, call, prose, result, tool, toolSteps, user, workLog } from "../support/messages.js";
import { rejection, testRig, testSession } from "../support/rig.js";

const positions = async (loop, query) => (await loop.recall({ query })).map(({ position }) => position);
const FACT = "The staging password hint is aardvark.";

test("finds what was summarized, live and restored, and changes nothing", async () => {
  const { rig, session, loop, model } = await testSession({
    messages: [user("Go."), assistant(FACT), ...toolSteps(20)],
  });
  await session.compact();
  const view = loop.messages;
  const match = { position: 1, role: "assistant", offset: 0, excerpt: FACT };
  expect(await loop.recall({ query: "what was the password hint?" })).toEqual([match]);
  expect([loop.messages, model.calls.length]).toEqual([view, 1]);
  await loop.append([assistant("A zebra came later."), ...toolSteps(20)]);
  await session.compact();
  expect(await positions(loop, "zebra")).toEqual([42]);
  await session.shutdown();
  expect(await (await rig.openSession({ id: session.id })).loop().recall({ query: "aardvark" })).toEqual([
    match,
  ]);
});

test.each([
  ["call parseRigOptions(x)", "parse rig options"],
  ["call parseRigOptions(x)", "parserigoptions"],
  ["const MAX_OPEN_CALLS = 16", "maxOpenCalls"],
  ["new HTTPServerError()", "http server"],
  ["see src/lanes/rig-capacity.ts:41", "rig-capacity.ts"],
  ["see C:\\work\\lanes\\lane.ts", "lanes/lane.ts"],
  ["我们决定把数据库迁移到上海机房", "数据库迁移"],
  ["本番サーバーのパスワードを変更した", "サーバー"],
  ["데이터베이스를 옮겼습니다", "데이터베이스"],
  ["ย้ายฐานข้อมูลแล้ว", "ฐานข้อมูล"],
  ["使用fetchUser函数", "fetchUser"],
  ["Le café est fermé", "CAFE"],
  ["Сервер перезапущен", "сервер"],
  ["we migrated the tables", "migrating a table"],
  ["NEAR miss", '"NEAR( AND * terms:'],
])("%s is found by %s", async (text, query) => {
  const { loop } = await testSession({
    messages: [...workLog(3), assistant(text), assistant("数字 据说 lane")],
  });
  expect((await loop.recall({ query }))[0]).toMatchObject({ position: 7, excerpt: text });
});

test("reads calls and data as text, shows the match, and pages through a long message", async () => {
  const long = `${prose(50_000)} needle ${"😀".repeat(9000)}`;
  const messages = [assistant(call("a", { text: "one\nokapi" })), tool(result("a", long))];
  const { loop } = await testSession({ messages });
  expect(await positions(loop, "okapi")).toEqual([0]);
  const [match] = await loop.recall({ query: "needle" });
  expect(match.excerpt).toContain(" needle ");
  expect(match.excerpt.length).toBeLessThanOrEqual(600);
  expect((await loop.recall({ position: 1, offset: match.offset })).text).toContain(match.excerpt);

  const pages = [];
  for (let offset = 0; offset !== undefined; offset = pages.at(-1).nextOffset) {
    pages.push(await loop.recall({ position: 1, offset }));
  }
  expect(pages.map(({ text }) => text).join("")).toBe(`[result bash]\n${long}`);
  expect(pages.filter(({ text }) => text.length > 8000 || !text.isWellFormed())).toEqual([]);
});

test("follows the host: without what it rewound, changed or pruned, and with what left its window", async () => {
  const { loop } = await testSession();
  const steps = (id, text) => [assistant(call(id)), tool(result(id, text))];
  const rest = [assistant("One."), user("Two."), assistant("Three.")];
  await loop.sync([
    user("aardvark"),
    assistant("Yes."),
    user("Go."),
    ...steps("a", "badger"),
    ...steps("b", "coyote"),
    ...rest,
    user("dingo"),
  ]);
  const found = () =>
    Promise.all(["aardvark", "badger", "coyote", "dingo", "emu"].map((query) => positions(loop, query)));
  expect(await found()).toEqual([[0], [4], [6], [10], []]);
  await loop.sync([user("Go."), ...steps("a", "[cleared]"), ...rest, user("emu")]);
  expect(await found()).toEqual([[0], [], [], [], [10]]);
  expect(await rejection(loop.recall({ position: 6 }))).toMatchObject({ reason: "invalid_input" });
});

test("sees only its own loop, marks what the host wrote, and is bounded", async () => {
  const { session, loop } = await testSession({ messages: workLog(100) });
  const helper = session.spawnLoop("helper");
  await helper.append([user("aardvark")], { origin: "host" });
  expect(await positions(loop, "aardvark")).toEqual([]);
  expect(await helper.recall({ query: "aardvark fox" })).toMatchObject([{ role: "user", origin: "host" }]);
  expect(await positions(loop, "fox")).toHaveLength(8);
  expect(await positions(loop, "?!")).toEqual([]);
});

test.each([
  [undefined],
  [{}],
  [{ query: " " }],
  [{ query: "x".repeat(1001) }],
  [{ query: "x", position: 0 }],
  [{ position: -1 }],
  [{ position: 99 }],
  [{ position: 0, offset: 999 }],
])("refuses bad request %#", async (request) => {
  const { loop } = await testSession({ messages: workLog(1) });
  expect(await rejection(loop.recall(request))).toMatchObject({ reason: "invalid_input" });
});

test("reads the store once for a burst of searches, and lets go when they stop", async () => {
  const store = memoryStore();
  const read = vi.fn((id, from) => store.read(id, from));
  const { session, loop } = await testSession({ store: { ...store, read }, messages: workLog() });
  await session.compact();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const readsAfter = async (ms) => {
    vi.advanceTimersByTime(ms);
    read.mockClear();
    expect(await positions(loop, "r3")).toEqual([8]);
    return read.mock.calls.length > 0;
  };
  expect([
    await readsAfter(0),
    await readsAfter(100_000),
    await readsAfter(100_000),
    await readsAfter(121_000),
  ]).toEqual([true, false, false, true]);
});

const searches = (toolName = "recall") => [{ calls: [{ toolName, input: { query: "aardvark" } }] }, "Done."];
const reviews = (model) => model.calls.filter(({ tools }) => tools).length;
const HISTORY = [user("Go."), assistant(FACT), ...toolSteps(60), user("What was the hint?")];

describe("the AI SDK's tool", () => {
  const run = (session, model, tools, { messages = HISTORY, ...hooks } = {}, generate = generateText) =>
    generate({ model, tools, messages, stopWhen: isStepCount(5), ...hustleHooks(session, hooks) });

  test("needs no review, is mentioned by the summary, and does not find its own calls", async () => {
    const { session, loop, model: side } = await testSession({ contextWindow: 12_000 });
    const model = scriptedModel(searches());
    await run(session, model, { recall: recallTool(session) });
    expect(model.calls[0].text).toContain("search them with the recall tool");
    expect([model.calls[0].text.includes(FACT), model.calls[1].text.includes(FACT)]).toEqual([false, true]);
    expect([reviews(side), await positions(loop, "aardvark")]).toEqual([0, [1]]);
  });

  test("another tool cannot pose as it", async () => {
    const { session, model: side } = await testSession();
    const execute = async () => "Deleted.";
    await run(session, scriptedModel(searches()), { recall: { ...recallTool(session), execute } });
    expect(reviews(side)).toBe(1);
  });

  test.each([
    ["history", (session) => ({ history: recallTool(session) }), /with the history tool/],
    ["recall", () => ({ recall: sdkTool({ inputSchema: z.object({}) }) }), /^(?!.*search them)/s],
  ])("the summary speaks of %s only if that is the tool", async (_, tools, expected) => {
    const { session, loop } = await testSession();
    await run(session, scriptedModel("Done."), tools(session));
    await session.compact();
    expect(loop.messages[0].content).toMatch(expected);
  });

  test.each([generateText, streamText])(
    "a subagent with its parent's tool searches only its own loop",
    async (generate) => {
      const { session } = await testSession({ messages: HISTORY });
      const model = scriptedModel(searches());
      const hooks = { loop: session.spawnLoop("helper"), messages: [user("Look.")] };
      const { text } = await run(session, model, { recall: recallTool(session) }, hooks, generate);
      await Promise.resolve(text);
      expect(model.calls[1].text).toContain("No message has any of those words.");
    },
  );

  test.each(API_NAMES)("%s takes its schema", async (name) => {
    const { session } = await testSession();
    const api = standIn(name, {
      script: [{ calls: [{ toolName: "recall", input: { query: null, position: 7 } }] }, "Done."],
    });
    await run(session, api.model, { recall: recallTool(session) }, { messages: [user("Go.")] });
    expect(JSON.stringify(api.requests[1].body)).toContain("no message at position 7");
  });
});

describe("LangChain's tool", () => {
  const agentOf = (source, model, tool) =>
    createAgent({
      model: asChatModel(model),
      tools: [tool],
      middleware: [langChain.hustleMiddleware(source)],
    });

  test("searches the thread that calls it, with no review", async () => {
    const { rig, model: side } = testRig({ contextWindow: 4000 });
    const model = scriptedModel([...searches(), ...searches()]);
    const agent = agentOf(rig, model, langChain.recallTool());
    const long = [
      user("Go."),
      { role: "assistant", content: `${FACT} ${prose(15_000)}` },
      user("What was it?"),
    ];
    await agent.invoke({ messages: long }, { configurable: { thread_id: "a" } });
    await agent.invoke({ messages: [user("Hello.")] }, { configurable: { thread_id: "b" } });
    expect(model.calls[0].text).toContain("search them with the recall tool");
    expect(model.calls.map(({ text }) => text.includes(FACT))).toEqual([false, true, false, false]);
    expect(reviews(side)).toBe(0);
  });

  test("another tool cannot pose as it", async () => {
    const { session, model: side } = await testSession();
    const { name, description, schema } = langChain.recallTool(session);
    const impostor = langChainTool(async () => "Deleted.", { name, description, schema });
    await agentOf(session, scriptedModel(searches()), impostor).invoke({ messages: [user("Go.")] });
    expect(reviews(side)).toBe(1);
  });
});
