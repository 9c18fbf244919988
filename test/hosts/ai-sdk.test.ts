import {
  convertToModelMessages,
  generateText,
  isStepCount,
  streamText,
  tool,
  ToolLoopAgent,
  wrapLanguageModel,
} from "ai";
import { countTokens } from "gpt-tokenizer";
import { hustleHooks, overflowMiddleware } from "hustle-runtime/ai-sdk";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { agentFixture, bash, commandInput, threeHundredSteps, WINDOW } from "../support/agents.js";
import { orphans, partsOf, prose, tool as toolMessage, user, workLog } from "../support/messages.js";
import { httpError, rejection, SUMMARY } from "../support/rig.js";

const ways = {
  generateText: (settings, messages) => generateText({ ...settings, messages }),
  ToolLoopAgent: (settings, messages) => new ToolLoopAgent(settings).generate({ messages }),
  async streamText(settings, messages) {
    const result = streamText({ ...settings, messages, onError() {} });
    return { text: await result.text, responseMessages: await result.responseMessages };
  },
};

function agent(script, way = ways.generateText, toolOptions = {}) {
  const fixture = agentFixture(script);
  const tools = { bash: tool({ inputSchema: commandInput, execute: fixture.execute, ...toolOptions }) };
  /** One request. Returns the whole history after it. */
  const send = async (session, messages, options?) => {
    const settings = {
      model: fixture.model,
      instructions: "INSTRUCTIONS",
      tools,
      stopWhen: isStepCount(400),
      maxRetries: 0,
      ...hustleHooks(session, options),
    };
    return [...messages, ...(await way(settings, messages)).responseMessages];
  };
  return { ...fixture, send };
}

const requestIn = (history) =>
  history.flatMap(partsOf).findLast(({ type }) => type === "tool-approval-request");
const answering = (history, approved) => [
  ...history,
  toolMessage({ type: "tool-approval-response", approvalId: requestIn(history).approvalId, approved }),
];

describe.each(Object.entries(ways))("with %s", (_, way) => {
  test("a 300-step run stays inside a 16k window, and the journal has all of it", async () => {
    const { start, send, model, ran } = agent(threeHundredSteps, way);
    const { session, history } = await start();
    const messages = await send(session, [user("Count. Never push to main.")]);
    expect(ran).toHaveLength(300);
    expect(
      Math.max(
        ...model.calls.map(({ prompt }) => countTokens(JSON.stringify(prompt.map(({ content }) => content)))),
      ),
    ).toBeLessThan(WINDOW);
    expect(model.calls.at(-1).text).toMatch(/^INSTRUCTIONS\n[^]*in brief[^]*Never push to main/);
    expect(await history()).toEqual(messages);
  });

  test("a safe command runs unasked, and a risky one waits for a person, across a restart", async () => {
    const { start, send, ran } = agent([bash("ls", "rm -r a"), "Done."], way);
    const waiting = await send((await start()).session, [user("Tidy up.")]);
    expect(ran).toEqual(["ls"]);
    expect(requestIn(waiting).reason).toContain("It deletes.");
    const { session, side, history } = await start();
    const messages = await send(session, answering(waiting, true));
    expect([ran, side.calls]).toEqual([["ls", "rm -r a"], []]);
    expect(await history()).toEqual(messages);
  });

  test("a context overflow is compacted and retried", async () => {
    const { start, send, model } = agent([httpError(400, { message: "prompt is too long" }), "Done."], way);
    await send((await start()).session, workLog(30));
    expect(model.calls[1].text).toMatch(/^INSTRUCTIONS\n\[Record[^]*in brief[^]*<r29>/);
    expect(model.calls[1].text.length).toBeLessThan(model.calls[0].text.length / 2);
  });
});

test("a person's rejection stands, even if the agent tries again under a new id and the reviewer would now allow", async () => {
  const { start, send, ran } = agent([bash("rm -r a"), bash("rm -r a")]);
  const waiting = await send((await start()).session, [user("Tidy up.")]);
  const again = await send((await start(scriptedModel(assessment()))).session, answering(waiting, false));
  expect(ran).toEqual([]);
  expect(requestIn(again).reason).toContain("rejected this same action");
});

test("a retried request and an edited message duplicate and lose nothing", async () => {
  const { start, send } = agent(({ prompt, index }) =>
    prompt.at(-1).role === "tool" ? `Done ${index}.` : bash("ls"),
  );
  const { session, history } = await start();
  const first = await send(session, [user("One.")]);
  await send(session, [...first, user("Two.")]);
  const retried = await send(session, [...first, user("Two.")]);
  expect(await history()).toEqual(retried);
  const edited = await send(session, [...first, user("Two, but better.")]);
  expect(await history()).toEqual(edited);
});

test("a history that comes back through useChat's messages is not taken for an edit", async () => {
  const { start, send, ran } = agent([bash("rm -r a"), "Done.", "You are welcome."]);
  const { session, history } = await start();
  const waiting = await send(session, [...workLog(), user("Tidy up.")]);
  const { approvalId: id, toolCallId } = requestIn(waiting);
  const fromClient = async (fields, ...later) => [
    ...workLog(),
    ...(await convertToModelMessages([
      { role: "user", parts: [{ type: "text", text: "Tidy up." }] },
      {
        role: "assistant",
        parts: [
          { type: "step-start" },
          {
            type: "tool-bash",
            toolCallId,
            input: { command: "rm -r a" },
            approval: { id, approved: true },
            ...fields,
          },
          ...later,
        ],
      },
    ])),
  ];
  await send(session, await fromClient({ state: "approval-responded" }));
  await session.compact({ targetTokens: 200 });
  const done = await fromClient(
    { state: "output-available", output: `rm -r a: ${prose(700)}` },
    { type: "step-start" },
    { type: "text", text: "Done." },
  );
  await send(session, [...done, user("Thanks.")]);
  const stored = await history();
  expect([ran, orphans(stored)]).toEqual([["rm -r a"], []]);
  expect(
    stored
      .slice(42)
      .flatMap(partsOf)
      .map(({ type }) => type)
      .join(" "),
  ).toBe("tool-call tool-approval-request tool-approval-response tool-result text text");
  expect(session.loop().messages[0].content).toContain(SUMMARY);
});

test('onAsk: "deny" tells the agent why, and carries on', async () => {
  const { start, send, model, ran } = agent([bash("rm -r a"), "Then I will not."]);
  await send((await start()).session, [user("Tidy up.")], { onAsk: "deny" });
  expect(ran).toEqual([]);
  expect(model.calls[1].prompt.at(-1).content[0].output).toEqual({
    type: "execution-denied",
    reason: expect.stringMatching(/It deletes.*safer way/),
  });
});

test.each([[[]], [({ toolName }) => toolName !== "bash"], [false]])(
  "a tool that is not reviewed keeps its own needsApproval (%#)",
  async (review) => {
    const { start, send, ran } = agent([bash("rm -r a", "sudo")], ways.generateText, {
      needsApproval: ({ command }) => command === "sudo",
    });
    const { session, side } = await start();
    expect(requestIn(await send(session, [user("Go.")], { review }))).toBeDefined();
    expect([ran, side.calls]).toEqual([["rm -r a"], []]);
  },
);

test("the provider's count corrects the estimate", async () => {
  const { start, send } = agent([{ text: "Hi.", usage: { inputTokens: 5000 } }]);
  const { session } = await start();
  await send(session, [user("Hi.")]);
  expect(session.loop().tokens).toBeGreaterThan(5000);
});

test("the middleware retries only an overflow, and only once", async () => {
  for (const [error, calls] of [
    [httpError(400, { message: "prompt is too long" }), 2],
    [httpError(400), 1],
  ]) {
    const { start, model } = agentFixture(error);
    const { session } = await start();
    await session.loop().append(workLog(30));
    const wrapped = wrapLanguageModel({ model, middleware: overflowMiddleware(session) });
    expect(await rejection(generateText({ model: wrapped, messages: await session.loop().context() }))).toBe(
      error,
    );
    expect(model.calls).toHaveLength(calls);
  }
});

test("a misspelt option is refused", async () => {
  const { session } = await agentFixture("").start();
  expect(() => hustleHooks(session, { onask: "deny" })).toThrow(/onask: is not an option/);
});
