/** Threads, invocations that overlap or nest, and life beside other middleware. */
import { addNotificationMetadata, AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { Command, MemorySaver } from "@langchain/langgraph";
import { hustleMiddleware } from "hustle-runtime/langchain";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import {
  createAgent,
  createMiddleware,
  humanInTheLoopMiddleware,
  tool,
  toolRetryMiddleware,
} from "langchain";
import { describe, expect, test, vi } from "vitest";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import { bash, commandInput, sideScript } from "../support/agents.js";
import { gate, rejection, testSession } from "../support/rig.js";

const obedient = ({ prompt }) =>
  prompt.at(-1).role === "user" ? bash(prompt.at(-1).content[0].text) : "Done.";
const on = (thread_id) => ({ configurable: { thread_id } });
const say = (content) => ({ messages: [new HumanMessage(content)] });

async function agents({ execute, script = obedient, side = sideScript } = {}) {
  const context = await testSession({ script: side });
  const [ran, model] = [[], scriptedModel(script)];
  const run = async (input) => (ran.push(input.command), (await execute?.(input)) ?? "ok");
  const agentWith = (middleware, options = { checkpointer: new MemorySaver() }) =>
    createAgent({
      model: asChatModel(model),
      tools: [tool(run, { name: "bash", schema: commandInput })],
      middleware,
      ...options,
    });
  return { ...context, side: context.model, model, ran, agentWith };
}

test("given a rig, one agent keeps 16 threads apart", async () => {
  const { rig, agentWith, ran } = await agents();
  const agent = agentWith([hustleMiddleware(rig, { owner: (thread) => `owner of ${thread}` })]);
  const threads = Array.from({ length: 16 }, (_, at) => `t${at}`);
  await Promise.all(threads.map((thread) => agent.invoke(say(`echo ${thread}`), on(thread))));
  expect(ran.sort()).toEqual(threads.map((thread) => `echo ${thread}`).sort());
  const { owner, loops } = await rig.readSession("t7");
  expect([owner, loops[0].history[0].content[0].text, loops[0].history.length]).toEqual([
    "owner of t7",
    "echo t7",
    4,
  ]);
  expect((await rejection(agentWith([hustleMiddleware(rig)], {}).invoke(say("ls")))).message).toContain(
    "thread_id",
  );
});

test("given a session, a second thread is an error, through any handle", async () => {
  const { rig, session, agentWith, ran } = await agents();
  await agentWith([hustleMiddleware(session)]).invoke(say("ls"), on("a"));
  const other = await rig.openSession({ id: session.id });
  const error = await rejection(agentWith([hustleMiddleware(other)]).invoke(say("pwd"), on("b")));
  expect([error.message, ran]).toEqual([expect.stringContaining("hustleMiddleware(rig)"), ["ls"]]);
});

test("an invocation that a newer one has overtaken stops before its next tool", async () => {
  const held = gate();
  const script = ({ prompt }) =>
    prompt.length < 4 ? bash(`${prompt[0].content[0].text} ${prompt.length}`) : "Done.";
  const { session, agentWith, ran } = await agents({
    script,
    execute: ({ command }) => (command === "A 1" ? held.pass() : undefined),
  });
  const agent = agentWith([hustleMiddleware(session)], {});
  const older = rejection(agent.invoke(say("A")));
  await held.reached;
  await agent.invoke(say("B"));
  held.open();
  expect([(await older).message, ran]).toEqual([
    expect.stringContaining("newer call"),
    ["A 1", "B 1", "B 3"],
  ]);
});

test("a subagent on its parent's loop is refused", async () => {
  let refused;
  const { session, agentWith, ran } = await agents({
    execute: async () =>
      void (refused = await rejection(agentWith([hustleMiddleware(session)], {}).invoke(say("stray")))),
  });
  await agentWith([hustleMiddleware(session)]).invoke(say("delegate"), on("t"));
  expect([refused.message, ran]).toEqual([expect.stringContaining("spawnLoop"), ["delegate"]]);
});

describe("beside other middleware", () => {
  const jumping = createMiddleware({
    name: "Jump",
    afterModel: {
      canJumpTo: ["tools"],
      hook: ({ messages }) => (messages.at(-1).tool_calls.length > 0 ? { jumpTo: "tools" } : undefined),
    },
  });

  test('a jump to "tools" skips no review', async () => {
    const { session, agentWith, ran } = await agents();
    const agent = agentWith([hustleMiddleware(session), jumping]);
    expect((await agent.invoke(say("rm -r a"), on("t"))).__interrupt__).toHaveLength(1);
    expect(ran).toEqual([]);
    await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), on("t"));
    expect(ran).toEqual(["rm -r a"]);
  });

  const decide = (type) => new Command({ resume: { decisions: [{ type }] } });

  test("an approval holds through another middleware's interrupt", async () => {
    const { session, agentWith, ran } = await agents();
    const agent = agentWith([
      humanInTheLoopMiddleware({ interruptOn: { bash: true } }),
      hustleMiddleware(session),
    ]);
    await agent.invoke(say("rm -r a"), on("t"));
    await agent.invoke(decide("approve"), on("t"));
    const { __interrupt__: more } = await agent.invoke(decide("approve"), on("t"));
    expect([more, ran]).toEqual([undefined, ["rm -r a"]]);
  });

  test("a rejection is heard after a restart, though only a misspelt name had the call reviewed", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const { session, agentWith, ran } = await agents();
    const saved = { checkpointer: new MemorySaver() };
    const started = () => agentWith([hustleMiddleware(session, { review: ["bsah"] })], saved);
    await started().invoke(say("rm -r a"), on("t"));
    await started().invoke(decide("reject"), on("t"));
    warn.mockRestore();
    expect(ran).toEqual([]);
  });

  test("a tool's error still reaches the model, and middleware that retries, with one review", async () => {
    const { session, agentWith, ran, side } = await agents({
      execute: () => Promise.reject(new Error("no such file")),
    });
    const lastResult = async (middleware) =>
      (await agentWith(middleware, {}).invoke(say("ls"))).messages.at(-2).text;
    expect(await lastResult([hustleMiddleware(session)])).toBe(await lastResult([]));
    await lastResult([toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0 }), hustleMiddleware(session)]);
    expect([ran.length, side.calls.length]).toEqual([5, 2]);
  });
});

describe("LangChain's own marks", () => {
  const notice = (source, message, data?) => addNotificationMetadata(message, { source, data });
  const push = { id: "a", name: "bash", args: { command: "git push" } };
  const rejected = notice("hitl_interrupt_decision", new ToolMessage({ tool_call_id: "a", content: "No." }), {
    decision: "reject",
  });

  test.each([
    [
      "a notification hides none of the user's words",
      [notice("tasks", new HumanMessage("NOTICE"))],
      ["git push"],
    ],
    ["a summary does", [notice("summarization", new HumanMessage("NOTICE"))], []],
    [
      "so does speech",
      [new HumanMessage({ content: [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }] })],
      [],
    ],
    [
      "a rejection stands",
      [new HumanMessage("Go."), new AIMessage({ content: "", tool_calls: [push] }), rejected],
      [],
    ],
  ])("%s", async (_, earlier, expected) => {
    const { session, agentWith, ran, side } = await agents({ side: assessment({ risk: "medium" }) });
    await agentWith([hustleMiddleware(session)]).invoke(
      { messages: [...earlier, new HumanMessage("git push")] },
      on("t"),
    );
    expect(ran).toEqual(expected);
    expect(side.calls.map(({ text }) => text).join()).not.toContain("NOTICE");
  });
});
