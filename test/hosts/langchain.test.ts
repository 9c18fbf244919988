import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { Command, MemorySaver } from "@langchain/langgraph";
import { countTokens } from "gpt-tokenizer";
import { permissionReviewHustle } from "hustle-runtime";
import { fromLangChain, hustleMiddleware } from "hustle-runtime/langchain";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { createAgent, createMiddleware, modelCallLimitMiddleware, tool } from "langchain";
import { describe, expect, test, vi } from "vitest";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import {
  agentFixture,
  bash,
  commandInput,
  sideScript,
  threeHundredSteps,
  WINDOW,
} from "../support/agents.js";
import { use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { prose, workLog } from "../support/messages.js";
import { httpError, LS, rejection, testSession } from "../support/rig.js";

const config = { configurable: { thread_id: "t" }, recursionLimit: 2000 };
const say = (content) => ({ messages: [new HumanMessage({ content, id: content.slice(0, 3) })] });
const decide = (...types) => new Command({ resume: { decisions: types.map((type) => ({ type })) } });

function agent(script, { checkpointer } = { checkpointer: new MemorySaver() }) {
  const fixture = agentFixture(script);
  const requests = [];
  const spy = createMiddleware({
    name: "Spy",
    wrapModelCall: (request, handler) => (requests.push(request.messages), handler(request)),
  });
  async function start(options?, side = scriptedModel(sideScript)) {
    const started = await fixture.start(fromLangChain(asChatModel(side)));
    const graph = createAgent({
      model: asChatModel(fixture.model),
      systemPrompt: "INSTRUCTIONS",
      tools: [tool(fixture.execute, { name: "bash", schema: commandInput })],
      middleware: [hustleMiddleware(started.session, options), spy],
      checkpointer,
    });
    return { ...started, side, graph, invoke: (input) => graph.invoke(input, config) };
  }
  return { ...fixture, requests, start };
}

test("a 300-step run stays inside a 16k window, and the agent's state stays whole", async () => {
  const { start, model, ran } = agent(threeHundredSteps, {});
  const { invoke, history } = await start();
  const { messages } = await invoke(say("Count. Never push to main."));
  expect([ran.length, messages.length, (await history()).length]).toEqual([300, 602, 602]);
  expect(
    Math.max(
      ...model.calls.map(({ prompt }) => countTokens(JSON.stringify(prompt.map(({ content }) => content)))),
    ),
  ).toBeLessThan(WINDOW);
  expect(model.calls.at(-1).text).toMatch(/^INSTRUCTIONS\n[^]*in brief[^]*Never push to main/);
});

test("a safe command runs unasked, and risky ones wait for a person, across a restart", async () => {
  const { start, ran } = agent([bash("ls"), bash("rm -r a", "pwd", "rm -r b"), "Done."]);
  const { __interrupt__: interrupts } = await (await start()).invoke(say("Tidy up."));
  expect(ran).toEqual(["ls"]);
  expect(interrupts).toMatchObject([
    {
      value: {
        actionRequests: [
          { name: "bash", args: { command: "rm -r a" }, description: expect.stringContaining("It deletes.") },
          { args: { command: "rm -r b" } },
        ],
      },
    },
  ]);
  // The reviewer would now allow everything, but the journal remembers what it asked.
  const { invoke, history } = await start({}, scriptedModel(assessment()));
  const { messages } = await invoke(decide("reject", "approve"));
  expect(ran.sort()).toEqual(["ls", "pwd", "rm -r b"]);
  expect(await history()).toHaveLength(messages.length);
});

test("a rejection stands when the agent tries again under a new id", async () => {
  const { start, ran } = agent([bash("rm -r a"), bash("rm -r a")]);
  await (await start()).invoke(say("Tidy up."));
  const { __interrupt__: interrupts } = await (
    await start({}, scriptedModel(assessment()))
  ).invoke(decide("reject"));
  expect([ran, interrupts[0].value.actionRequests[0].description]).toEqual([
    [],
    expect.stringContaining("rejected this same action"),
  ]);
});

test("an answer that does not match the question is asked again, and runs nothing", async () => {
  const { start, ran } = agent([bash("ls", "rm -r a"), "Done."]);
  await (await start()).invoke(say("Tidy up."));
  const { invoke } = await start({}, scriptedModel(assessment({ risk: "critical" })));
  expect((await invoke(decide("approve"))).__interrupt__[0].value).toMatchObject({
    actionRequests: [{}, {}],
    problem: expect.stringContaining("each of the 2"),
  });
  expect(ran).toEqual([]);
  await invoke(decide("approve", "reject"));
  expect(ran).toEqual(["ls"]);
});

test("an ask that cannot be journaled stops the agent instead of interrupting", async () => {
  const { start, ran } = agent([bash("rm -r a")]);
  const started = await start(
    {},
    scriptedModel(async () => (await start(), assessment())),
  );
  expect((await rejection(started.invoke(say("Tidy up.")))).message).toContain("restored elsewhere");
  expect(ran).toEqual([]);
});

test('onAsk: "deny" tells the agent why, and `review` picks the tools', async () => {
  const { start, model, ran } = agent([bash("rm -r a"), "Then I will not.", bash("rm -r b"), "Done."]);
  await (await start({ onAsk: "deny" })).invoke(say("Tidy up."));
  expect(model.calls[1].text).toMatch(/It deletes.*safer way/);
  await (await start({ review: [] })).invoke(say("Again."));
  expect(ran).toEqual(["rm -r b"]);
});

test("a refusal counts against LangChain's limit on model calls", async () => {
  const { start, model, execute } = agentFixture(bash("rm -r a"));
  const middleware = [
    hustleMiddleware((await start()).session, { onAsk: "deny" }),
    modelCallLimitMiddleware({ runLimit: 3, exitBehavior: "end" }),
  ];
  const tools = [tool(execute, { name: "bash", schema: commandInput })];
  await createAgent({ model: asChatModel(model), tools, middleware }).invoke(say("Tidy up."), {
    recursionLimit: 50,
  });
  expect(model.calls).toHaveLength(3);
});

test("a session that was not awaited is named as the mistake", () => {
  expect(() => hustleMiddleware(Promise.resolve())).toThrow(/^session: .*await rig.openSession/);
});

test("a retried request and an edited message duplicate and lose nothing", async () => {
  const { start } = agent("Fine.", {});
  const { invoke, history } = await start();
  for (const text of ["One.", "One.", "Two."]) await invoke({ messages: [{ role: "user", content: text }] });
  expect((await history()).map(({ content }) => content[0].text)).toEqual(["Two.", "Fine."]);
});

test("after an overflow, the model gets LangChain's own messages, less stale reasoning and the middle of a huge result", async () => {
  const { start, requests } = agent([httpError(400, { message: "prompt is too long" }), "Done."], {});
  const calls = ["a", "b"].map((id) => ({ id, name: "bash", args: {} }));
  const messages = [
    new HumanMessage("Go."),
    new AIMessage(prose(9000)),
    new AIMessage({ content: [{ type: "thinking", thinking: "Hm.", signature: "SIG" }], tool_calls: calls }),
    new ToolMessage({ tool_call_id: "a", content: [{ type: "text", text: "small" }], artifact: "KEPT" }),
    new ToolMessage({ tool_call_id: "b", content: prose(30_000) }),
  ];
  await (await start()).invoke({ messages });
  expect(requests[0].map(({ id }) => id)).toEqual(messages.map(({ id }) => id));
  const [summary, asks, small, huge] = requests[1];
  expect([summary.type, asks.content, asks.tool_calls, small.artifact]).toEqual(["human", "", calls, "KEPT"]);
  expect(huge.content).toContain("characters clipped");
});

test("side calls stay out of the agent's message stream", async () => {
  const { graph } = await agent([bash("ls"), "Done."]).start();
  const names = [];
  for await (const [message] of await graph.stream(say("Go."), { ...config, streamMode: "messages" })) {
    names.push(...(message.tool_calls ?? []).map(({ name }) => name));
  }
  expect(names).toEqual(["bash"]);
});

describe("fromLangChain", () => {
  const replying = (...replies) => {
    const chatModel = asChatModel(scriptedModel([]));
    const generate = vi.fn(async () => ({ generations: [{ text: "", message: replies.shift() }] }));
    return {
      generate,
      model: fromLangChain(Object.assign(chatModel, { _generate: generate, bindTools: () => chatModel })),
    };
  };
  const answer = new AIMessage({
    content: JSON.stringify(assessment().answer),
    usage_metadata: { input_tokens: 2000, output_tokens: 5 },
  });

  test("sends a reply back whole in the next round, and counts usage", async () => {
    const { toolName: name, input: args } = use("read_file", { path: "a" });
    const looks = new AIMessage({
      content: [{ type: "thinking", thinking: "Hm.", signature: "SIG" }],
      tool_calls: [{ id: "1", name, args }],
    });
    const { model, generate } = replying(looks, answer);
    const { session } = await testSession({ model, workspace: tempFolder({ a: "CONTENT" }) });
    expect((await session.reviewPermission(LS)).decision).toBe("allow");
    expect(generate.mock.calls[1][0].slice(2)).toMatchObject([
      { content: [{ signature: "SIG" }] },
      { tool_call_id: "1", content: "CONTENT" },
    ]);
    expect(session.usage).toMatchObject([{ model: { provider: "langchain.example" }, inputTokens: 2000 }]);
  });

  test("asks for the schema in words when there are no tools", async () => {
    const { model, generate } = replying(answer);
    const { session } = await testSession({ model, hustles: [permissionReviewHustle({ evidence: false })] });
    expect((await session.reviewPermission(LS)).decision).toBe("allow");
    expect(generate.mock.calls[0][0].at(-1).text).toMatch(/JSON of this schema.*recommendation/);
  });

  test.each([
    [{ response_metadata: { finish_reason: "length" } }, "incomplete"],
    [{ response_metadata: { stop_reason: "max_tokens" } }, "incomplete"],
    [{ additional_kwargs: { finishReason: "MAX_TOKENS" } }, "incomplete"],
    [{ response_metadata: { stop_reason: "refusal" } }, "refused"],
  ])("does not take a reply with %j for a summary", async (fields, reason) => {
    const { session } = await testSession({
      model: replying(new AIMessage({ content: "Goal: fi", ...fields })).model,
      messages: workLog(),
    });
    expect((await rejection(session.compact())).reason).toBe(reason);
  });
});
