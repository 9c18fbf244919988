/** Calls that overlap, nest, repeat and overflow, and the choice of what is reviewed. */
import { generateText, isStepCount, simulateReadableStream, streamText, tool, ToolLoopAgent } from "ai";
import { compactionHustle } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bash, commandInput, sideScript } from "../support/agents.js";
import { assistant, partsOf, tool as toolMessage, user, workLog } from "../support/messages.js";
import { gate, heldAt, httpError, interceptedStore, rejection, testSession } from "../support/rig.js";

const OVERFLOW = httpError(400, { message: "prompt is too long" });
/** Runs the prompt as a command, and then says that it did. */
const obedient = ({ prompt }) =>
  prompt.at(-1).role === "user" ? bash(prompt.at(-1).content[0].text) : "Done.";

async function agent({ script = obedient, execute, needsApproval, ...options } = {}) {
  const context = await testSession({ script: sideScript, ...options });
  const ran = [];
  const run = async (input) => (ran.push(input.command), (await execute?.(input)) ?? "ok");
  const settings = {
    model: scriptedModel(script),
    tools: { bash: tool({ inputSchema: commandInput, execute: run, needsApproval }) },
    stopWhen: isStepCount(9),
    maxRetries: 0,
  };
  const send = (messages, hookOptions?, more = {}) =>
    generateText({ ...settings, messages, ...hustleHooks(context.session, hookOptions), ...more });
  const stored = async () => (await context.rig.readSession(context.session.id)).loops[0].history;
  return { ...context, side: context.model, settings, ran, send, stored };
}

const requestIn = ({ responseMessages }) =>
  responseMessages.flatMap(partsOf).find(({ type }) => type === "tool-approval-request");

describe("two calls at once", () => {
  test("each get their own prompt, and the older runs no tool", async () => {
    const { send, settings, ran } = await agent();
    const [older, newer] = await Promise.all([rejection(send([user("echo A")])), send([user("echo B")])]);
    expect([older.reason, newer.text, ran]).toEqual(["overtaken", "Done.", ["echo B"]]);
    expect(settings.model.calls.slice(0, 2).map(({ text }) => text)).toEqual(["echo A", "echo B"]);
  });

  test("on shared hooks both get their replies, and the newer is what is stored", async () => {
    const { session, settings, stored } = await agent({ script: ({ text }) => `Re: ${text}` });
    const shared = new ToolLoopAgent({ ...settings, ...hustleHooks(session) });
    const results = await Promise.all(["A", "B"].map((prompt) => shared.generate({ prompt })));
    expect(results.map(({ text }) => text)).toEqual(["Re: A", "Re: B"]);
    expect(await stored()).toEqual([user("B"), assistant("Re: B")]);
  });

  test("on shared hooks the older runs no tool, though the server gives every call the same id", async () => {
    const [thinking, working] = [gate(), gate()];
    const script = async ({ prompt, text }) => {
      if (text === "A") await thinking.pass();
      return prompt.length > 1 ? "Done." : { calls: [{ ...bash(text).calls[0], toolCallId: "call_0" }] };
    };
    const { session, settings, ran } = await agent({ script, execute: () => working.pass() });
    const shared = new ToolLoopAgent({ ...settings, ...hustleHooks(session) });
    const older = rejection(shared.generate({ prompt: "A" }));
    await thinking.reached;
    const newer = shared.generate({ prompt: "B" });
    await working.reached;
    thinking.open();
    expect((await older).reason).toBe("overtaken");
    working.open();
    expect([(await newer).text, ran]).toEqual(["Done.", ["B"]]);
  });

  test.each([[[{ type: "error", error: httpError(529) }]], [[]]])(
    "on shared hooks a stream that breaks off costs the newer call nothing (%#)",
    async (ending) => {
      const [writing, thinking] = [gate(), gate()];
      const { session, settings, ran, stored } = await agent({ script: heldAt(thinking, obedient) });
      async function* broken() {
        yield* [
          { type: "text-start", id: "0" },
          { type: "text-delta", id: "0", delta: "Half of A" },
        ];
        await writing.pass();
        yield* ending;
      }
      vi.spyOn(settings.model, "doStream").mockResolvedValueOnce({ stream: ReadableStream.from(broken()) });
      const shared = { ...settings, ...hustleHooks(session), onError() {} };
      const older = streamText({ ...shared, prompt: "A" }).consumeStream();
      await writing.reached;
      const newer = streamText({ ...shared, prompt: "echo B" }).text;
      await thinking.reached;
      writing.open();
      await older;
      const meanwhile = await stored();
      thinking.open();
      expect([await newer, ran, meanwhile]).toEqual(["Done.", ["echo B"], [user("echo B")]]);
    },
  );

  test("a request that comes while a tool is at work is no subagent, and stops the older call", async () => {
    const held = gate();
    const { send, ran } = await agent({
      execute: ({ command }) => (command === "slow" ? held.pass() : undefined),
    });
    const older = rejection(send([user("slow")]));
    await held.reached;
    await send([user("echo B")]);
    held.open();
    expect([(await older).reason, ran]).toEqual(["overtaken", ["slow", "echo B"]]);
  });
});

test.each([{}, { telemetry: { isEnabled: false } }])(
  "a subagent on its parent's loop is refused (%j)",
  async (more) => {
    let refused;
    const { send, session, ran, stored } = await agent({
      async execute({ command }) {
        if (command !== "delegate") return;
        refused = await rejection(send([user("echo stray")]));
        await send([user("echo own")], { loop: session.spawnLoop("helper") });
      },
    });
    await send([user("delegate")], undefined, more);
    expect(refused.message).toContain("spawnLoop");
    expect([ran, (await stored())[0]]).toEqual([["delegate", "echo own"], user("delegate")]);
  },
);

test.each([generateText, streamText])(
  "a subagent that its tool leaves running is refused too (%#)",
  async (way) => {
    const later = gate();
    let stray: Promise<Error>;
    const { send, session, settings, stored } = await agent({
      execute: () => void (stray = rejection(later.pass().then(() => send([user("echo stray")])))),
    });
    await (
      await way({ ...settings, messages: [user("delegate")], ...hustleHooks(session) })
    ).text;
    later.open();
    expect([(await stray).message, (await stored())[0]]).toEqual([
      expect.stringContaining("spawnLoop"),
      user("delegate"),
    ]);
  },
);

test.each([generateText, (settings) => streamText({ ...settings, onError() {} })])(
  "an approval that is sent twice runs its tool once (%#)",
  async (way) => {
    const { send, session, settings, ran } = await agent();
    const waiting = await send([user("rm -r a")]);
    const answer = {
      type: "tool-approval-response",
      approvalId: requestIn(waiting).approvalId,
      approved: true,
    };
    const messages = [user("rm -r a"), ...waiting.responseMessages, toolMessage(answer)];
    const resume = async () => (await way({ ...settings, messages, ...hustleHooks(session) })).text;
    const outcomes = await Promise.allSettled([resume(), resume()]);
    expect([outcomes[0].value, outcomes[1].status, ran]).toEqual(["Done.", "rejected", ["rm -r a"]]);
  },
);

test("the model gets the host's current cache marks, and no earlier ones", async () => {
  const { send, settings } = await agent({ script: "Fine." });
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const history = [];
  for (let turn = 0; turn < 8; turn++) {
    const { responseMessages } = await send([...history, { ...user(`Turn ${turn}`), providerOptions }]);
    history.push(user(`Turn ${turn}`), ...responseMessages);
  }
  const { prompt } = settings.model.calls.at(-1);
  expect(prompt.filter((message) => message.providerOptions)).toEqual([prompt.at(-1)]);
});

test("hooks from prepareCall, which lose onStepEnd, still record the reply and its usage", async () => {
  const { session, settings, stored } = await agent({
    script: [bash("ls"), { text: "Hi.", usage: { inputTokens: 5000 } }],
  });
  const shared = new ToolLoopAgent({
    ...settings,
    prepareCall: (call) => ({ ...call, ...hustleHooks(session) }),
  });
  const { responseMessages } = await shared.generate({ prompt: "Hello." });
  expect(await stored()).toEqual([user("Hello."), ...responseMessages]);
  expect(session.loop().tokens).toBeGreaterThan(5000);
});

test("a streamed reply is stored in its own order, though its server reuses the ids of its parts", async () => {
  const { session, settings, stored } = await agent();
  const writing = (type, delta) => [
    { type: `${type}-start`, id: "0" },
    { type: `${type}-delta`, id: "0", delta },
    { type: `${type}-end`, id: "0" },
  ];
  const chunks = [
    ...writing("reasoning", "First."),
    ...writing("text", "One."),
    ...writing("reasoning", "Second."),
    ...writing("text", "Two."),
    { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
  ];
  vi.spyOn(settings.model, "doStream").mockResolvedValueOnce({ stream: ReadableStream.from(chunks) });
  const { prepareStep } = hustleHooks(session);
  const { responseMessages } = streamText({ ...settings, prompt: "Go.", prepareStep });
  const expected = [user("Go."), ...(await responseMessages)];
  expect(await stored()).toEqual(expected);
});

describe("an overflow", () => {
  async function streaming(...before) {
    const context = await agent({ script: "Done." });
    const { model } = context.settings;
    const failing = {
      stream: simulateReadableStream({ chunks: [...before, { type: "error", error: OVERFLOW }] }),
    };
    vi.spyOn(model, "doStream").mockResolvedValueOnce(failing);
    const errors = [];
    const hooks = { ...hustleHooks(context.session), onError: ({ error }) => void errors.push(error) };
    await streamText({ ...context.settings, messages: workLog(30), ...hooks }).consumeStream();
    return [errors, model.calls.length, context.loop.messages[0].summary];
  }

  test("inside a stream is compacted and sent again", async () => {
    expect(await streaming({ type: "stream-start", warnings: [] })).toEqual([[], 1, true]);
  });

  test("after text has been shown is compacted for the next call, and not sent again", async () => {
    const shown = [
      { type: "text-start", id: "0" },
      { type: "text-delta", id: "0", delta: "I" },
    ];
    expect(await streaming(...shown)).toEqual([[OVERFLOW], 0, true]);
  });

  test("takes the request's attachment only when nothing else has helped", async () => {
    const hasFile = ({ prompt }) => JSON.stringify(prompt).includes("application/pdf");
    const { send, settings } = await agent({ script: (call) => (hasFile(call) ? OVERFLOW : "Done.") });
    const file = { type: "file", mediaType: "application/pdf", data: new Uint8Array(9) };
    await send([...workLog(), assistant("Fixed."), user([{ type: "text", text: "READ THIS" }, file])]);
    expect(settings.model.calls.map(hasFile)).toEqual([true, true, false]);
    expect(settings.model.calls[2].text).toContain("READ THIS");
  });
});

describe("what is reviewed", () => {
  test.each([
    [undefined, []],
    [["bash"], ["ls"]],
  ])("needsApproval asks the person unless the tool is named (review: %j)", async (review, expected) => {
    const { send, ran } = await agent({ needsApproval: true });
    await send([user("ls")], { review });
    expect(ran).toEqual(expected);
  });

  test("a name that is no tool's has every call reviewed, and says so once", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const { send, ran } = await agent({ script: [bash("rm -r a", "rm -r b")] });
    await send([user("Go.")], { review: ["bahs"] });
    expect([ran, warn.mock.calls]).toMatchObject([[], [[{ message: expect.stringContaining('"bahs"') }]]]);
  });

  test("code mode, whose nested calls pass no hook, is an error unless it is named", async () => {
    const { send, settings, ran } = await agent();
    Object.assign(settings.tools.bash, {
      description: "Execute code-mode TypeScript in an isolated sandbox.",
    });
    expect((await rejection(send([user("ls")]))).message).toContain("would run unreviewed");
    await send([user("ls")], { review: ["bash"] });
    expect(ran).toEqual(["ls"]);
  });

  test("not a call that the provider has run", async () => {
    const { session, side } = await agent();
    const toolCall = { toolCallId: "a", toolName: "search", input: "rm ", providerExecuted: true };
    const status = await hustleHooks(session).toolApproval({ toolCall, messages: [], toolsContext: {} });
    expect([status, side.calls]).toEqual(["not-applicable", []]);
  });

  test("nothing on a rig with no reviewer, where asking for a review is an error", async () => {
    const { send, session, ran } = await agent({ hustles: [compactionHustle()] });
    await send([user("rm -r a")]);
    expect(ran).toEqual(["rm -r a"]);
    expect(() => hustleHooks(session, { review: true })).toThrow(/permissionReviewHustle/);
  });

  test("an ask that cannot be stored is an error", async () => {
    let hasAssessed = false;
    const store = interceptedStore((types) => {
      if (hasAssessed && types.some((type) => !type.startsWith("Hustle"))) throw new Error("disk");
    });
    const model = scriptedModel(() => ((hasAssessed = true), assessment({ recommendation: "ask" })));
    const { send } = await agent({ store, model });
    expect((await rejection(send([user("ls")]))).name).toBe("StoreError");
  });
});
