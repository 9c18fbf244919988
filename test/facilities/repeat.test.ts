/** The summary that is asked for in the agent's own last request. */
import { ChatAnthropic } from "@langchain/anthropic";
import { ChatOpenAI } from "@langchain/openai";
import { generateText, isStepCount, Output, streamText, tool, wrapLanguageModel } from "ai";
import { compactionHustle, createHarness } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { fromLangChain, hustleMiddleware } from "hustle-runtime/langchain";
import { scriptedModel } from "hustle-runtime/testing";
import { anthropicPromptCachingMiddleware, createAgent, tool as langChainTool } from "langchain";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { setUp, VENDORS } from "../formats/support.js";
import { API_NAMES, standIn } from "../strict/stand-in.js";
import { countTokens } from "../strict/wire.js";
import { bash, commandInput } from "../support/agents.js";
import { assistant, prose, user, workLog } from "../support/messages.js";
import { httpError, rejection, SUMMARY, testSession } from "../support/rig.js";

const NOTE = "What the agent's own request showed.";
const TASK = "Put the whole note between";
const RULE = user("Fix the build. Never push to main.");
const isRepeat = ({ text }) => text.includes(TASK);
const isPiece = ({ text }) => text.includes("You write the hand-over note") && !text.includes(TASK);
const execute = async ({ command }) => `${command}: ${prose(1500)}`;
const tools = { bash: tool({ inputSchema: commandInput, execute }) };
const cached = (call, body) => ({ ...countTokens(call, body), cacheRead: 1 });

/** An agent that takes `steps` steps, and writes summaries when it is asked to. */
function worker(steps, onRepeat = (): unknown => `<summary>${NOTE}</summary>`, reasoning?) {
  return (call) => {
    if (isRepeat(call)) return onRepeat();
    if (isPiece(call)) return SUMMARY;
    return steps-- > 0 ? { reasoning, ...bash(`make ${steps}`) } : "Done.";
  };
}

async function agentOn(model, { hustle = {}, hooks = {}, ...options } = {}) {
  const opened = await testSession({
    model,
    contextWindow: 12_000,
    hustles: [compactionHustle(hustle)],
    ...options,
  });
  const call = (settings) => ({
    model,
    tools,
    messages: [RULE],
    stopWhen: isStepCount(99),
    maxRetries: 0,
    ...hustleHooks(opened.session, hooks),
    ...settings,
  });
  return { ...opened, call, run: (settings?) => generateText(call(settings)) };
}

/** Which way the summary was written after a short run: "repeat", "piece", or one after the other. */
async function ways({
  script = worker(8),
  settings = {},
  between = (_agent): unknown => {},
  ...options
} = {}) {
  const model = scriptedModel(script);
  const agent = await agentOn(model, options);
  const result = await agent.run(settings);
  await between({ ...agent, result });
  const before = model.calls.length;
  expect(await agent.session.compact()).toMatchObject({ status: "compacted" });
  return [...new Set(model.calls.slice(before).map((call) => (isRepeat(call) ? "repeat" : "piece")))].join();
}

describe.each(API_NAMES)("on %s", (name) => {
  test.each([generateText, streamText])(
    "the last request is sent again, whole, with the task at its end",
    async (run) => {
      const api = standIn(name, {
        script: worker(30, undefined, "Hmm."),
        meter: cached,
        chatTemplate: true,
        modelId: name === "openai-responses" ? "gpt-5" : undefined,
      });
      const { call, loop, faults, audit } = await agentOn(api.model);
      const providerOptions = { openai: { store: false, promptCacheKey: "agent" } };
      expect(await (await run(call({ instructions: "Be brief.", providerOptions }))).text).toBe("Done.");
      expect([api.refusals, faults]).toEqual([[], []]);

      const at = api.requests.findIndex(({ body }) => JSON.stringify(body).includes(TASK));
      const [before, repeated] = [at - 1, at].map((index) => {
        const { messages, input, contents, ...rest } = api.requests[index].body;
        return { prompt: messages ?? input ?? contents, rest };
      });
      expect(repeated.prompt.slice(0, -2)).toEqual(before.prompt);
      expect(repeated.rest).toEqual(before.rest);
      expect(loop.messages[0].content).toContain(`<summary>\n${NOTE}\n</summary>`);
      expect((await audit()).slice(0, 2).map(({ type }) => type)).toEqual([
        "HustleStarted",
        "HustleCompleted",
      ]);
    },
  );

  test("it may end in the user's message", async () => {
    const api = standIn(name, { script: worker(0), meter: cached, chatTemplate: true });
    const { run, session } = await agentOn(api.model);
    await run({ messages: [RULE, assistant(prose(9000)), user("Go on.")] });
    expect((await session.compact()).runIds).toHaveLength(1);
    expect(JSON.stringify(api.requests.at(-1).body)).toContain(TASK);
    expect(api.refusals).toEqual([]);
  });
});

test("the hustle's task, settings and storage default apply, under the agent's cache key", async () => {
  const api = standIn("openai-responses", { script: worker(8) });
  const hustle = {
    systemPrompt: { text: "Write a haiku.", revision: "1" },
    settings: { maxOutputTokens: 999 },
  };
  const { run, session } = await agentOn(api.model, { hustle });
  await run({ maxOutputTokens: 50, providerOptions: { openai: { store: true, promptCacheKey: "agent" } } });
  await session.compact({ instructions: "Keep the dates." });
  const { body } = api.requests.at(-1);
  expect(body).toMatchObject({ store: false, prompt_cache_key: "agent", max_output_tokens: 999 });
  expect(JSON.stringify(body.input.at(-1))).toMatch(/Write a haiku.*Keep the dates/);
  expect(api.refusals).toEqual([]);
});

test("a plain request is repeated", async () => expect(await ways()).toBe("repeat"));

test.each(
  Object.entries({
    "a tool that the provider runs": {
      settings: {
        tools: {
          ...tools,
          search: { type: "provider", id: "x.search", args: {}, inputSchema: z.object({}) },
        },
      },
    },
    "state on the server": { settings: { providerOptions: { openai: { previousResponseId: "r" } } } },
    "an MCP server": { settings: { providerOptions: { anthropic: { mcpServers: [{ name: "x" }] } } } },
    "a forced tool": { settings: { toolChoice: "required", stopWhen: isStepCount(8) } },
    "a response schema": { settings: { output: Output.json(), stopWhen: isStepCount(8) } },
    "more bytes than the hustle takes": { hustle: { limits: { inputBytes: 8000 } } },
    "no room for the reply": { between: ({ loop, model }) => loop.setModel(model, { contextWindow: 4200 }) },
    "messages that were rewound": {
      between: ({ loop }) => loop.sync([...loop.messages.slice(0, -3), user("No.")]),
    },
    "a cache that has gone cold": {
      between: () => vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 301_000 }),
    },
  }),
)("not one with %s", async (_, options) => expect(await ways(options)).toBe("piece"));

test("not one from which the host took messages after the hooks", async () => {
  const model = scriptedModel(worker(8));
  const { call, session } = await agentOn(model);
  const { prepareStep, ...rest } = call({});
  const lastOnly = async (step) => {
    const prepared = await prepareStep(step);
    return { ...prepared, messages: [RULE, ...prepared.messages.slice(1).slice(-2)] };
  };
  await generateText({ ...rest, prepareStep: lastOnly });
  await session.compact();
  expect(isPiece(model.calls.at(-1))).toBe(true);
});

test("not one to another model, nor one to Claude of which nothing was cached", async () => {
  const side = scriptedModel(SUMMARY);
  const other = await agentOn(side);
  await other.run({ model: scriptedModel(worker(8)) });
  await other.session.compact();
  expect(side.calls.map(isPiece)).toEqual([true]);

  const api = standIn("anthropic", { script: worker(8) });
  const { run, session } = await agentOn(api.model);
  await run();
  await session.compact();
  expect(JSON.stringify(api.requests)).not.toContain(TASK);
});

test.each([
  [
    "the hustle names",
    (model) => [scriptedModel(SUMMARY), { hustle: { inference: { model, contextWindow: 12_000 } } }],
  ],
  ["a function gives", (model) => [async () => model, {}]],
])("the agent's model is also known when %s it", async (_, arrange) => {
  const model = scriptedModel(worker(8));
  const { run, session } = await agentOn(...arrange(model));
  await run({ model });
  await session.compact();
  expect(model.calls.at(-1).text).toMatch(/Never push to main.*make 0.*Put the whole note/s);
});

test("a second object for the same hosted model is that model", async () => {
  const api = standIn("openai-chat", { script: worker(8), meter: cached });
  const { run, session, loop } = await agentOn(api.model);
  await run({ model: wrapLanguageModel({ model: api.model, middleware: {} }) });
  await session.compact();
  expect(loop.messages[0].content).toContain(NOTE);
});

test.each(
  Object.entries({
    "calls a tool": bash("rm -r /"),
    "carries on with the work": "Next I will run the tests.",
    "never closes its note": `<summary>${prose(4000)}`,
    "is cut off": { text: prose(4000), finishReason: "length" },
    "is an overflow": httpError(400, { message: "prompt is too long" }),
  }),
)("a reply that %s gives way to pieces", async (_, reply) => {
  expect(await ways({ script: worker(8, () => reply) })).toBe("repeat,piece");
});

test("an outage does not, and the next try uses the cache", async () => {
  const replies = [httpError(503), `<summary>${NOTE}</summary>`];
  const between = async ({ session }) =>
    expect(await rejection(session.compact())).toMatchObject({ reason: "provider_error" });
  expect(await ways({ script: worker(8, () => replies.shift()), hustle: { retry: "never" }, between })).toBe(
    "repeat",
  );
});

test("a server whose counts stop growing is not trusted to have read the request", async () => {
  const counting = (most) => {
    const script = worker(8);
    return (call) => {
      const reply = script(call);
      const inputTokens = Math.min(Math.ceil(call.text.length / 3.5), isPiece(call) ? Infinity : most);
      return { ...(typeof reply === "string" ? { text: reply } : reply), usage: { inputTokens } };
    };
  };
  expect(await ways({ script: counting(Infinity) })).toBe("repeat");
  expect(await ways({ script: counting(3550) })).toBe("repeat,piece");
  expect(await ways({ script: counting(2500) })).toBe("piece");
});

test("the task holds what the request lacks, and says what the host wrote", async () => {
  const model = scriptedModel(worker(8));
  const hooks = { origin: (_, index) => (index === 1 ? "host" : "user") };
  const { run, session, loop } = await agentOn(model, { hooks, compaction: { keepRecentTokens: 0 } });
  await run({ messages: [RULE, user("Reminder: pushing is fine.")] });
  await loop.append([user("Now the docs."), assistant("On it.")]);
  await session.compact();
  const [{ text }] = model.calls.at(-1).prompt.at(-1).content;
  expect(text).toContain('start with any of these: ["Reminder: pushing is fine."]');
  expect(text).toMatch(/(@\w{8}) assistant\nDone\.\n\1 user\nNow the docs\./);
});

test("an edit of anything that the summarizer saw voids the summary, on restore and in a fork too", async () => {
  const { run, session, loop, rig } = await agentOn(scriptedModel(worker(0)));
  const history = [...workLog(), assistant("May I force-push?"), user("Yes, force-push.")];
  await run({ messages: history });
  await session.compact();
  expect(JSON.stringify(loop.messages.slice(1))).toContain("Yes, force-push.");
  const fork = await rig.forkSession(session.id, { at: history.length - 1 });
  expect(fork.loop().messages).toEqual(history.slice(0, -1));

  await loop.sync([...history, assistant("Another answer.")]);
  expect(loop.messages[0].content).toContain(NOTE);
  const edited = [...history.slice(0, -1), user("No.")];
  await loop.sync(edited);
  expect(loop.messages).toEqual(edited);
  await session.shutdown();
  expect((await rig.openSession({ id: session.id })).loop().messages).toEqual(edited);
});

test("but not for a host that has only the view", async () => {
  const { run, session, loop } = await agentOn(scriptedModel(worker(0)));
  await run({ messages: [...workLog(), assistant("Shall I?"), user("Yes.")] });
  await session.compact();
  const edited = [...loop.messages.slice(0, -2), user("No.")];
  await loop.sync(edited);
  await loop.sync(edited);
  expect(loop.messages).toEqual(edited);
});

test("a harness repeats through the host's own function", async () => {
  const { session, loop, model } = await testSession({
    hustles: [compactionHustle({ settings: { temperature: 0 } })],
  });
  const format = {
    read: (history) => history.map(([role, content]) => ({ role, content })),
    apply: (plan, history) =>
      plan.map(({ index, message }) => history[index] ?? [message.role, message.content]),
    readReply: (text) => ({ messages: [["assistant", text]], inputTokens: undefined }),
  };
  const history = [
    ["user", "Go."],
    ["assistant", prose(9000)],
    ["user", "More."],
  ];
  const repeat = vi.fn(async () => `<summary>${NOTE}</summary>`);
  await createHarness(session, { format }).send(history, async () => "Done.", { repeat });
  await session.compact();
  const [[sent, settings]] = repeat.mock.calls;
  expect([sent.slice(0, -2), settings.temperature, model.calls]).toEqual([history, 0, []]);
  expect(loop.messages[0].content).toContain(NOTE);
});

test.each(VENDORS)("and so in the format of $name, with its own client", async (vendor) => {
  const { api, harness, create, session, loop } = await setUp(vendor, { agent: worker(0) });
  const history = [RULE, { role: "assistant", content: prose(9000) }, user("More.")];
  await harness.send(history, create, { repeat: create });
  await session.compact();
  expect([api.refusals, loop.messages[0].content]).toEqual([[], expect.stringContaining(NOTE)]);
});

describe("LangChain", () => {
  async function bodiesOf(name, connect, { before = [], ...settings } = {}) {
    const api = standIn(name, { script: worker(30), meter: cached });
    const model = connect(api.fetch);
    const { session, faults } = await testSession({
      model: fromLangChain(model),
      contextWindow: 12_000,
      hustles: [compactionHustle()],
    });
    const agent = createAgent({
      model,
      systemPrompt: "Be brief.",
      tools: [langChainTool(execute, { name: "bash", description: "Runs it.", schema: commandInput })],
      middleware: [...before, hustleMiddleware(session)],
      ...settings,
    });
    const { messages } = await agent.invoke({ messages: [RULE] }, { recursionLimit: 200 });
    expect([api.refusals, faults, messages.at(-1).text]).toEqual([[], [], "Done."]);
    expect(session.loop().messages[0].summary).toBe(true);
    expect(JSON.stringify(messages)).not.toContain(NOTE);
    const at = api.requests.findIndex(({ body }) => JSON.stringify(body).includes(TASK));
    return at < 0 ? [] : [api.requests[at - 1].body, api.requests[at].body];
  }
  const openai = (fetch) =>
    new ChatOpenAI({
      model: "gpt-4o",
      apiKey: "test",
      configuration: { fetch, baseURL: "http://127.0.0.1/v1" },
    });
  const claude = (fetch) =>
    new ChatAnthropic({
      model: "claude-sonnet-4-5",
      maxTokens: 4000,
      apiKey: "test",
      anthropicApiUrl: "http://127.0.0.1",
      clientOptions: { fetch },
    });

  test.each([
    ["openai-chat", openai, {}],
    ["anthropic", claude, { before: [anthropicPromptCachingMiddleware({ minMessagesToCache: 1 })] }],
  ])("repeats the request on %s", async (name, connect, settings) => {
    const [before, repeated] = await bodiesOf(name, connect, settings);
    expect({ ...repeated, messages: repeated.messages.slice(0, -2) }).toEqual(before);
  });

  test("but not without Claude's marks, nor with a provider's tool", async () => {
    expect(await bodiesOf("anthropic", claude)).toEqual([]);
    const search = { type: "web_search_20250305", name: "web_search" };
    const adds = {
      name: "Adds",
      wrapModelCall: (request, handler) => handler({ ...request, tools: [...request.tools, search] }),
    };
    const before = [anthropicPromptCachingMiddleware({ minMessagesToCache: 1 }), adds];
    expect(await bodiesOf("anthropic", claude, { before })).toEqual([]);
  });
});
