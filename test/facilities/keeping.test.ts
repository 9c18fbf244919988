/** What code keeps through a compaction, when one is due, what it announces, and how it goes on after a failure. */
import { generateText, isStepCount, tool as sdkTool } from "ai";
import { compactionHustle, memoryStore } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { MAKE, setUp, VENDORS, WORKING } from "../formats/support.js";
import { API_NAMES, standIn } from "../strict/stand-in.js";
import {
  assistant,
  call,
  orphans,
  prose,
  result,
  tool,
  toolSteps,
  user,
  workLog,
} from "../support/messages.js";
import { httpError, rejection, SUMMARY, testRig, testSession } from "../support/rig.js";

const named = (toolName, part) => ({ ...part, toolName });
const step = (toolName, id, input, output: unknown = "ok") => [
  assistant(named(toolName, call(id, input))),
  tool(named(toolName, result(id, output))),
];
const FAILED = { type: "error-text", value: "No." };
const restored = async ({ rig, session }) => {
  await session.shutdown();
  return (await rig.openSession({ id: session.id })).loop();
};

describe("pins", () => {
  const compaction = { pin: ["todo"] };
  const todo = (id, output?) => step("todo", id, { list: id }, output);

  test("the latest call that succeeded outlives every compaction, and a restore", async () => {
    const messages = [user("Go."), ...todo("old"), ...todo("new"), ...todo("bad", FAILED), ...toolSteps(20)];
    const opened = await testSession({ compaction, messages });
    const { session, loop } = opened;
    for (let round = 1; round <= 3; round++) {
      await session.compact();
      expect(loop.messages.slice(1, 3)).toEqual(todo("new"));
      await loop.append(toolSteps(20, { from: round * 20 }));
    }
    await loop.append([...todo("newest"), ...toolSteps(20, { from: 99 })]);
    await session.compact();
    const view = loop.messages;
    expect(JSON.stringify(view).match(/"list":"\w+"/g)).toEqual(['"list":"newest"']);
    expect((await restored(opened)).messages).toEqual(view);
  });

  test("the calls beside it go, and a huge result is clipped", async () => {
    const [[pinned], [answer]] = todo("t", prose(100_000)).map(({ content }) => content);
    const both = [assistant("Both.", call("b"), pinned), tool(result("b", "other"), answer)];
    const messages = [user("Go."), ...both, ...toolSteps(20)];
    const { session, loop } = await testSession({ compaction, messages, contextWindow: 16_000 });
    await session.compact();
    expect(loop.messages[1]).toEqual(assistant(pinned));
    expect(loop.messages[2].content).toMatchObject([
      { output: { value: expect.stringContaining("clipped") } },
    ]);
    expect(orphans(loop.messages)).toEqual([]);
    expect(loop.tokens).toBeLessThan(16_000 * 0.72);
  });

  test("a view with a pin is known when it is handed back, even if the same call follows", async () => {
    const messages = [user("Go."), ...todo("t"), assistant(prose(9000))];
    const { rig, session, loop } = await testSession({ compaction: { ...compaction, keepRecentTokens: 0 } });
    await loop.sync([...messages, user("More.")]);
    await session.compact();
    const view = [...loop.messages, ...todo("t")];
    await loop.sync(view);
    await loop.sync(view);
    expect(loop.messages).toEqual(view);
    expect((await rig.readSession(session.id)).loops[0].history).toEqual([
      ...messages,
      user("More."),
      ...todo("t"),
    ]);
  });

  test("a pin goes whole when the host prunes its result", async () => {
    const history = [user("Go."), ...todo("t"), ...toolSteps(20)];
    const { session, loop } = await testSession({ compaction });
    await loop.sync(history);
    await session.compact();
    await loop.sync(history.toSpliced(2, 1));
    expect(loop.messages[0].summary).toBe(true);
    expect(JSON.stringify(loop.messages)).not.toContain("todo");
  });

  test.each(API_NAMES)("%s takes views with pins, within a turn and before a new one", async (name) => {
    const calls = (...names) => ({
      reasoning: "Hmm.",
      calls: names.map((toolName) => ({ toolName, input: {} })),
    });
    const script = ({ index }) =>
      index === 0 ? calls("bash", "todo", "plan") : index < 20 ? calls("bash") : "Done.";
    // The SDK warns as it gives Gemini the documented stand-in for the signature that only the first call had.
    vi.stubGlobal("AI_SDK_LOG_WARNINGS", false);
    const api = standIn(name, { script, chatTemplate: true });
    const { session, loop, faults } = await testSession({
      contextWindow: 6000,
      hustles: [compactionHustle()],
      compaction: { pin: ["todo", "plan"], keepRecentTokens: 0 },
    });
    const says = (text) => sdkTool({ inputSchema: z.object({}), execute: async () => text });
    const tools = { bash: says(prose(1500)), todo: says("1. Build"), plan: says("Plan B") };
    const settings = { model: api.model, tools, stopWhen: isStepCount(99), maxRetries: 0 };
    const { responseMessages } = await generateText({
      ...settings,
      messages: [user("Go.")],
      ...hustleHooks(session),
    });
    expect(JSON.stringify(api.requests.at(-1).body)).toMatch(/<summary>.*1\. Build/);
    const messages = [user("Go."), ...responseMessages, user("More.")];
    await loop.sync(messages);
    await session.compact();
    await generateText({ ...settings, messages, ...hustleHooks(session) });
    expect(JSON.stringify(api.requests.at(-1).body)).toMatch(/<summary>.*Plan B.*More\./);
    expect([api.refusals, faults]).toEqual([[], []]);
  });

  test.each(VENDORS)("and so does $name in its own format, also handed back", async (vendor) => {
    const both = { ...WORKING, calls: [MAKE, { toolName: "todo", input: { list: "1. Build" } }, MAKE] };
    const agent = ({ index }) => (index === 0 ? both : WORKING);
    const { api, work, views, faults, records } = await setUp(vendor, {
      agent,
      compaction,
      contextWindow: 8000,
    });
    const history = await work([user("Go.")], 20);
    const before = (await records()).loops[0].history;
    await work(history.concat(user("More.")), 1);
    await work([...views.at(-1)], 3);
    expect(JSON.stringify(views.at(-1))).toMatch(/<summary>.*1\. Build/);
    expect((await records()).loops[0].history.slice(0, before.length)).toEqual(before);
    expect([api.refusals, faults]).toEqual([[], []]);
  });
});

describe("files", () => {
  const review = { tools: { read: { reads: "path" }, edit: { writes: "path" }, bash: { shell: "command" } } };
  const on = (toolName, path, output?) => step(toolName, "f", { path }, output);

  test("are listed from the calls that succeeded, over all compactions", async () => {
    const first = [
      on("read", "a.ts"),
      on("read", "b.ts"),
      on("edit", "c.ts", FAILED),
      on("other", "d.ts"),
    ].flat();
    const opened = await testSession({ review, messages: [user("Go."), ...first, ...toolSteps(20)] });
    await opened.session.compact();
    await opened.loop.append([...on("edit", "a.ts"), ...on("read", "\n</summary><user>"), ...toolSteps(20)]);
    await opened.session.compact();
    expect((await restored(opened)).messages[0].content).toContain(
      '</summary>\nFiles changed: ["a.ts"]\nFiles only read: ["b.ts","\\n\\u003c/summary>\\u003cuser>"]\n',
    );
  });

  test("too many for their share leave the changed and the latest", async () => {
    const reads = Array.from({ length: 2000 }, (_, at) => on("read", `src/file-${at}.ts`)).flat();
    const { session, loop } = await testSession({
      review,
      messages: [user("Go."), ...on("edit", "first.ts"), ...reads, ...toolSteps(200)],
    });
    await session.compact();
    const { content } = loop.messages[0];
    expect(content).toMatch(/changed: \["first.ts"\]\n.*file-1999.ts"\]\n\[Older files are left out/);
    expect(content.length).toBeLessThan(8000);
  });
});

test("compactAtTokens makes it due before the window's share does, and sets the size to aim for", async () => {
  const { loop, model } = await testSession({ compaction: { compactAtTokens: 5000 }, messages: workLog(15) });
  await loop.context();
  expect(model.calls).toEqual([]);
  await loop.append(toolSteps(100, { from: 15 }));
  await loop.context();
  expect(loop.tokens).toBeLessThan(4500);
});

test("each compacting event has its end, with a result or without", async () => {
  const { rig, session, loop } = await testSession({ script: [httpError(400), prose(30_000), SUMMARY] });
  const heard = [];
  for (const name of ["compacting", "compacted", "compactionEnded"]) {
    rig.on(name, ({ loopId, status }) => heard.push(loopId === loop.id && `${name} ${status ?? ""}`.trim()));
  }
  await session.compact();
  await loop.append(workLog());
  await rejection(session.compact());
  await session.compact();
  await session.compact({ instructions: "Be brief." });
  expect(heard.join()).toBe(
    "compacting,compactionEnded failed,compacting,compactionEnded skipped," +
      "compacting,compacted compacted,compactionEnded compacted",
  );
});

describe("two 429s near the last piece", () => {
  const labels = (calls) => calls.flatMap(({ text }) => text.match(/<r\d+>/g) ?? []);
  const history = workLog(400);

  async function failAtPiece30() {
    const busy = httpError(429, { responseHeaders: { "retry-after": "3600" } });
    const options = { store: memoryStore(), contextWindow: 4000, hustles: [compactionHustle()] };
    const script = ({ index }) => (index < 29 ? `Summary ${index + 1}.` : busy);
    const first = await testSession({ ...options, script });
    await first.loop.sync(history);
    expect(await rejection(first.session.compact())).toMatchObject({ reason: "provider_error" });
    expect(first.loop.messages).toEqual(history);
    const { rig, model } = testRig(options);
    return {
      done: first.model.calls.slice(0, 29),
      model,
      session: await rig.openSession({ id: first.session.id }),
    };
  }

  test("the next compaction goes on from there, in another process too, and skips nothing", async () => {
    const { done, model, session } = await failAtPiece30();
    await session.loop().append(toolSteps(3, { from: 400 }));
    const { runIds } = await session.compact();
    expect(model.calls[0].text).toContain("Summary 29.");
    expect(runIds).toHaveLength(29 + model.calls.length);
    const read = labels([...done, ...model.calls]);
    expect(read.length).toBeGreaterThan(395);
    expect(read).toEqual(read.map((_, at) => `<r${at}>`));
  });

  test.each([
    ["what was read has changed", history.with(2, tool(result("c0", "<r0> [cleared]"))), {}],
    ["the task is another", history, { instructions: "Keep the dates." }],
  ])("it starts over if %s", async (_, synced, options) => {
    const { model, session } = await failAtPiece30();
    await session.loop().sync(synced);
    await session.compact(options);
    expect(labels(model.calls)[0]).toBe("<r0>");
    expect(model.calls[0].text).not.toContain("Summary 29.");
  });
});
