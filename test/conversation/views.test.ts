/** What a view keeps, drops and adds so that providers take it, and what its size rests on. */
import { generateText } from "ai";
import { compactionHustle, createHarness, memoryStore } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { plainFormat } from "../support/formats.js";
import {
  assistant,
  call,
  labelsIn,
  partsOf,
  prose,
  result,
  system,
  tool,
  toolSteps,
  user,
  workLog,
} from "../support/messages.js";
import { gate, heldAt, httpError, SUMMARY, testRig, testSession } from "../support/rig.js";

const rolesOf = (messages) => messages.map(({ role }) => role).join(" ");

async function compacted(messages, request?, options = {}) {
  const context = await testSession({ messages, compaction: { keepRecentTokens: 0 }, ...options });
  await context.session.compact(request);
  return { ...context, view: context.loop.messages };
}

test("a compacted chat alternates as its history did", async () => {
  const { view } = await compacted([user("One."), assistant(prose(9000)), user("Two.")]);
  expect(rolesOf(view)).toBe("user assistant user");
});

test("an abandoned call is closed, after its neighbour's result, and the AI SDK takes the view", async () => {
  const messages = [
    user("Go."),
    assistant(call("a")),
    user("Stop."),
    assistant(call("b"), call("c")),
    tool(result("b", "B")),
    user("Again."),
  ];
  const { loop } = await testSession({ messages });
  expect(rolesOf(loop.messages)).toBe("user assistant tool assistant user assistant tool tool user");
  await generateText({ model: scriptedModel("Fine."), messages: loop.messages });
  const view = loop.messages;
  await loop.sync(view);
  expect(loop.messages).toEqual(view);
});

test("an abandoned call is closed after all the results of its reply", async () => {
  const results = [tool(result("a", "A")), tool(result("b", "B"))];
  const { loop } = await testSession({
    messages: [assistant(call("a"), call("b"), call("c")), ...results, user("On.")],
  });
  expect(loop.messages.slice(1, 4)).toMatchObject([...results, { content: [{ toolCallId: "c" }] }]);
});

test.each([
  ["mistral-large", "user assistant tool tool assistant user"],
  ["gpt-5", "user assistant tool tool user"],
])("%s is sent a user's message after results as: %s", async (modelId, roles) => {
  const { session } = await testSession({ model: scriptedModel(SUMMARY, { modelId }) });
  const results = [tool(result("a", "A")), tool(result("b", "B"))];
  const history = [user("Go."), assistant(call("a"), call("b")), ...results, user("Stop.")];
  const harness = createHarness(session, { format: plainFormat });
  const { view } = await harness.send(history, (sent) => ({ view: sent, message: assistant("Fine.") }));
  expect(rolesOf(view)).toBe(roles);
});

test("a late approval brings back its own call from behind the summary, and no other", async () => {
  const asks = (id) =>
    assistant(call(id), { type: "tool-approval-request", approvalId: `p${id}`, toolCallId: id });
  const { loop } = await compacted([user("Go."), asks("a"), asks("b"), user("Later."), ...toolSteps(20)]);
  await loop.append([tool({ type: "tool-approval-response", approvalId: "pa", approved: true })]);
  const requests = loop.messages.flatMap(partsOf).filter(({ type }) => type === "tool-approval-request");
  expect(requests.map(({ approvalId }) => approvalId)).toEqual(["pa"]);
});

test("a system message that the host has dropped is not kept above the summary", async () => {
  const { loop } = await compacted([system("Be terse."), ...workLog()]);
  await loop.sync(workLog());
  expect(loop.messages[0].summary).toBe(true);
});

test("a result that was clipped to fit clips no later one", async () => {
  const big = (id, length) => [assistant(call(id)), tool(result(id, prose(length)))];
  const { loop } = await testSession({
    contextWindow: 10_000,
    messages: [user("Go."), ...big("a", 100_000)],
  });
  expect(JSON.stringify(await loop.context())).toContain("clipped");
  await loop.append(big("b", 100_000));
  expect(loop.messages.at(-1)).toEqual(big("b", 100_000)[1]);
});

describe("the user's words in a summary", () => {
  const summaryOf = async (texts) => {
    const turns = texts.flatMap((text) => [user(text), assistant("Done.")]);
    const messages = [...turns, ...toolSteps(20), assistant("Done."), user("Next.")];
    return (await compacted(messages, undefined, { contextWindow: 20_000 })).view[0].content;
  };

  test("come with no notice when all fit", async () => {
    expect(await summaryOf(["One.", "Two."])).not.toContain("left out");
  });

  test("are the first and the newest, and the rest are counted", async () => {
    const summary = await summaryOf(Array.from({ length: 100 }, (_, at) => `<${at}> ${prose(400)}`));
    const labels = labelsIn(summary);
    expect([labels[0], labels.at(-1)]).toEqual(["<0>", "<99>"]);
    expect(summary).toContain(`[${100 - labels.length} of the user's 100 earlier messages are left out`);
  });

  test("leave room for the others if the first is overlong, and pass over one in the middle", async () => {
    const texts = [`<0> ${prose(30_000)}`, "<1>", `<2> ${prose(30_000)}`, "<3>"];
    expect(labelsIn(await summaryOf(texts))).toEqual(["<0>", "<1>", "<3>"]);
  });
});

describe("reasoning from before a compaction", () => {
  const thought = (providerOptions?) => ({ type: "reasoning", text: "Hm.", providerOptions });
  const shown = async (...parts) =>
    (await compacted([...workLog(), assistant(...parts), tool(result("a", "A"))])).view.at(-2).content;
  const calling = (providerOptions) => ({ ...call("a"), providerOptions });
  const details = (detail) => ({ openrouter: { reasoning_details: [detail] } });

  test.each([
    ["unsigned", [thought(), call("a")]],
    ["Gemini's", [calling({ google: { thoughtSignature: "SIG" } })]],
    ["Gemini's through OpenRouter", [calling(details({ format: "google-gemini-v1", data: "SIG" }))]],
    [
      "OpenAI's, before a call that OpenAI ran",
      [
        thought({ openai: { itemId: "rs_1" } }),
        { ...calling({ openai: { itemId: "ws_1" } }), providerExecuted: true },
      ],
    ],
  ])("stays if it is %s", async (_, parts) => {
    expect(await shown(...parts)).toEqual(parts);
  });

  test("does not take with it what is written after a rewind", async () => {
    const { loop } = await compacted([...workLog(), assistant("Done."), user("On."), assistant("Old.")]);
    const reply = assistant(thought({ anthropic: { signature: "SIG" } }), "New.");
    await loop.sync([...workLog(), assistant("Done."), user("On."), reply]);
    expect([loop.messages[0].summary, loop.messages.at(-1)]).toEqual([true, reply]);
  });

  test("takes the item ids with it that depend on it", async () => {
    const ids = [
      thought({ openai: { itemId: "rs_1" } }),
      calling({ openai: { itemId: "fc_1", phase: "x" } }),
    ];
    expect(await shown(...ids)).toEqual([calling({ openai: { phase: "x" } })]);
  });

  test("takes with it the signature that OpenRouter repeats on the call", async () => {
    const signed = details({ format: "anthropic-claude-v1", signature: "SIG" });
    expect(await shown(thought(signed), calling(signed))).toEqual([calling({ openrouter: {} })]);
  });
});

test("a provider's own summary stays, before ours, and a system message for one turn does not", async () => {
  const block = {
    type: "custom",
    kind: "openai.compaction",
    providerOptions: { openai: { itemId: "cmp_1" } },
  };
  const forOneTurn = {
    ...system("Be terse."),
    providerOptions: { anthropic: { clearAt: "next_user_message" } },
  };
  const { session, loop } = await compacted([
    user("Go."),
    forOneTurn,
    assistant(block, "On."),
    ...toolSteps(20),
  ]);
  await loop.append(toolSteps(20, { from: 20 }));
  await session.compact();
  expect(loop.messages.slice(0, 2)).toMatchObject([{ content: [block] }, { summary: true }]);
  expect(JSON.stringify(loop.messages)).not.toContain("Be terse.");
  const view = loop.messages;
  await loop.sync(view);
  expect(loop.messages).toEqual(view);
});

describe("the open request", () => {
  const attaching = (mediaType, bytes) =>
    user([
      { type: "text", text: "Look." },
      { type: "file", mediaType, data: new Uint8Array(bytes) },
    ]);
  const hasFile = (view) => view.some(({ content }) => content.at(-1).type === "file");

  test.each([
    ["application/pdf", 5 << 20],
    ["audio/mpeg", 4 << 20],
  ])("keeps a new %s that seems larger than the window", async (mediaType, bytes) => {
    const messages = [...workLog(), assistant("Done."), attaching(mediaType, bytes)];
    const view = await (await testSession({ contextWindow: 8000, messages })).loop.context();
    expect([view[0].summary, hasFile(view.slice(-1))]).toEqual([true, true]);
  });

  test("keeps its image through compactions and a restore, until the next request", async () => {
    const store = memoryStore();
    const { session, loop } = await compacted([attaching("image/png", 9), ...toolSteps(20)], undefined, {
      store,
    });
    await loop.append(toolSteps(20, { from: 20 }));
    await session.compact();
    expect(rolesOf(loop.messages)).toBe("user assistant user assistant tool");
    const restored = await testRig({ store }).rig.restoreSession(session.id);
    expect(hasFile(restored.loop().messages)).toBe(true);
    await restored.loop().append([assistant("Done."), user("Next."), ...toolSteps(20, { from: 40 })]);
    await restored.compact();
    expect(hasFile(restored.loop().messages)).toBe(false);
    expect(restored.loop().messages[0].content).toContain("Look.");
  });

  test("comes before a long request that is finished", async () => {
    const [finished, current] = [`OLD ${prose(40_000)}`, `NEW ${prose(40_000)}`];
    const messages = [user(finished), assistant("Done."), user(current), ...toolSteps(40)];
    const view = await (await testSession({ contextWindow: 32_000, messages })).loop.context();
    expect(view[0].content).toContain(current);
  });

  test("is not pushed out by a count that leaves no room", async () => {
    const messages = [...workLog(), assistant("Done.")];
    const { loop } = await testSession({ contextWindow: 50_000, messages });
    loop.reportUsage({ inputTokens: 55_000 });
    await loop.append([user(prose(9000))]);
    expect((await loop.context()).at(-1)).toEqual(user(prose(9000)));
  });
});

describe("a provider's count", () => {
  test.each([333_000, 180_000, 900])("of %i for a view of 60,000 corrects nothing", async (inputTokens) => {
    const { loop } = await testSession({ contextWindow: 200_000, messages: workLog(280) });
    const before = loop.tokens;
    loop.reportUsage({ inputTokens });
    expect([Math.round(before / 10_000), loop.tokens]).toEqual([6, before]);
  });

  test.each([0.7, 1.5])(
    "that is %f times the estimate scales a view that grows or shrinks",
    async (factor) => {
      const { loop } = await testSession();
      const tokensAt = async (steps) => (await loop.sync(workLog(steps)), loop.tokens);
      const [small, large] = [await tokensAt(10), await tokensAt(40)];
      loop.reportUsage({ inputTokens: Math.round((await tokensAt(20)) * factor) });
      expect((await tokensAt(10)) / small).toBeCloseTo(factor, 2);
      expect((await tokensAt(40)) / large).toBeGreaterThanOrEqual(factor - 0.01);
      expect(loop.tokens / large).toBeLessThanOrEqual(Math.max(1, factor) + 0.01);
    },
  );

  test("that is half as much again is believed of a large view too", async () => {
    const { loop } = await testSession({ contextWindow: 200_000, messages: workLog(280) });
    const inputTokens = Math.round(loop.tokens * 1.5);
    loop.reportUsage({ inputTokens });
    expect(loop.tokens).toBe(inputTokens);
  });

  test("with no context() before it is for the view as it is", async () => {
    const { loop } = await testSession({ messages: workLog(10) });
    await loop.context();
    loop.reportUsage({ inputTokens: loop.tokens });
    await loop.append(toolSteps(10, { from: 10 }));
    loop.reportUsage({ inputTokens: 6000 });
    expect(loop.tokens).toBe(6000);
  });

  test("is for the view that context() gave, whoever has read the messages since", async () => {
    const held = gate();
    const hustles = [compactionHustle({ participation: "background" })];
    const { session, loop } = await testSession({
      contextWindow: 10_000,
      hustles,
      script: heldAt(held),
      messages: workLog(40),
    });
    await loop.context();
    const sent = loop.tokens;
    held.open();
    await session.idle();
    const [{ summary }, tokens] = [loop.messages[0], loop.tokens];
    loop.reportUsage({ inputTokens: sent });
    expect([summary, loop.tokens]).toEqual([true, tokens]);
  });

  test("survives a restore, and holds for no other model", async () => {
    const store = memoryStore();
    const { session, loop } = await testSession({ store, messages: workLog() });
    const estimate = loop.tokens;
    loop.reportUsage({ inputTokens: 9000 });
    await session.shutdown();
    const restored = (await testRig({ store }).rig.restoreSession(session.id)).loop();
    expect(restored.tokens).toBe(9000);
    restored.setModel(scriptedModel("", { modelId: "other" }));
    expect(restored.tokens).toBe(estimate);
  });
});

describe("the pause after a failed summary", () => {
  const failing = { contextWindow: 10_000, script: httpError(401), messages: workLog(40) };

  test("holds for a session that is restored for each request", async () => {
    vi.useFakeTimers();
    const store = memoryStore();
    const { session, loop, model } = await testSession({ ...failing, store });
    await loop.context();
    for (let request = 0; request < 5; request++) {
      await (
        await testRig({ store, model, contextWindow: 10_000 }).rig.restoreSession(session.id)
      )
        .loop()
        .context();
    }
    expect(model.calls).toHaveLength(1);
  });

  test("ends with a new model, and when the clock is set back", async () => {
    vi.useFakeTimers();
    const { loop, model } = await testSession(failing);
    await loop.context();
    vi.setSystemTime(Date.now() - 86_400_000);
    await loop.context();
    expect(model.calls).toHaveLength(2);
    loop.setModel(scriptedModel(SUMMARY));
    expect((await loop.context())[0].summary).toBe(true);
  });
});

describe("subagents", () => {
  test("a subagent's subagent is restored with its parent's model, also after the parent has closed", async () => {
    const [main, small] = [scriptedModel(SUMMARY), scriptedModel(SUMMARY)];
    const options = {
      store: memoryStore(),
      loops: Object.entries({ main, small }).map(([name, model]) => ({ name, model, contextWindow: 50_000 })),
    };
    const { session } = await testSession(options);
    const parent = session.spawnLoop("small");
    const child = session.spawnLoop("unlisted", { parent });
    await Promise.all([child.append(workLog()), parent.close()]);
    await (await testRig(options).rig.restoreSession(session.id)).compact({ loop: child.id });
    expect([main.calls.length, small.calls.length]).toEqual([0, 1]);
  });

  test("one that closes just before a draining shutdown stays closed", async () => {
    const store = memoryStore();
    const { session } = await testSession({ store });
    const helper = session.spawnLoop("helper");
    await Promise.all([helper.append(workLog(1)), helper.close(), session.shutdown({ drain: true })]);
    const restored = await testRig({ store }).rig.restoreSession(session.id);
    expect(() => restored.loop(helper.id)).toThrow(/no loop/);
  });
});
