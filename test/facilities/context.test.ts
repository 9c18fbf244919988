import { generateText } from "ai";
import { countTokens } from "gpt-tokenizer";
import { compactionHustle, memoryStore } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { hasOutsideData, readOutside } from "../support/files.js";
import { assistant, orphans, prose, system, toolSteps, user, workLog } from "../support/messages.js";
import { gate, heldAt, httpError, rejection, settle, SUMMARY, testRig, testSession } from "../support/rig.js";

// One tool step is about 215 tokens, so 30 steps are under 80% of this window, 40 are over, and 50 do not fit.
const contextWindow = 10_000;
const isCompacted = (view) => view[0].summary === true;

test("context() compacts when that is due, and not before", async () => {
  const { loop, model } = await testSession({ contextWindow, messages: workLog(30) });
  expect(await loop.context()).toEqual(workLog(30));
  void loop.append(toolSteps(10));
  const views = await Promise.all([loop.context(), loop.context()]);
  expect([views.map(isCompacted), model.calls.length]).toEqual([[true, true], 1]);
});

test("without a compaction hustle it gives the messages as they are", async () => {
  const { loop, faults } = await testSession({ contextWindow, messages: workLog(50), hustles: [] });
  expect([await loop.context(), faults]).toEqual([workLog(50), []]);
});

test.each([
  ["up", 20, 8500, true],
  ["down", 40, 6000, false],
])("reportUsage corrects the estimate %s", async (_, steps, inputTokens, due) => {
  const { loop } = await testSession({ contextWindow, messages: workLog(steps) });
  loop.reportUsage({ inputTokens });
  loop.reportUsage({ inputTokens: undefined });
  expect(isCompacted(await loop.context())).toBe(due);
});

test("a smaller window from setModel makes compaction due", async () => {
  const { loop, model } = await testSession({ messages: workLog(40) });
  loop.setModel(model, { contextWindow });
  expect(isCompacted(await loop.context())).toBe(true);
});

test("after a failure it gives the old view, emits one fault, and waits before it tries again", async () => {
  vi.useFakeTimers();
  const { loop, model, faults } = await testSession({
    contextWindow,
    script: ({ index }) => (index === 0 ? httpError(401) : SUMMARY),
    messages: workLog(38),
  });
  expect(await Promise.all([loop.context(), loop.context()])).toEqual([workLog(38), workLog(38)]);
  await loop.append([user("Go on.")]);
  await loop.context();
  expect([model.calls.length, faults.map(({ reason }) => reason)]).toEqual([1, ["provider_error"]]);
  vi.advanceTimersByTime(10_000);
  expect(isCompacted(await loop.context())).toBe(true);
});

test("a view that cannot get far below due does not cost a summary at every step", async () => {
  const { loop, model } = await testSession({
    contextWindow,
    messages: [system(prose(31_000)), ...workLog(2)],
  });
  for (let step = 0; step < 20; step++) {
    await loop.append([assistant(prose(100))]);
    await loop.context();
  }
  expect(loop.tokens).toBeGreaterThan(contextWindow * 0.8);
  expect(model.calls).toHaveLength(1);
});

test("an abort cancels the compaction and rejects", async () => {
  const [held, controller] = [gate(), new AbortController()];
  const { loop, faults } = await testSession({ contextWindow, script: heldAt(held), messages: workLog(40) });
  const failed = rejection(loop.context({ signal: controller.signal }));
  await held.reached;
  controller.abort();
  expect([(await failed).reason, faults]).toEqual(["canceled", []]);
});

describe("with a background definition", () => {
  async function inBackground() {
    const held = gate();
    const hustles = [compactionHustle({ participation: "background" })];
    return {
      held,
      ...(await testSession({ contextWindow, hustles, script: heldAt(held), messages: workLog(40) })),
    };
  }

  test("it returns at once, and waits only when the view would not fit", async () => {
    const { loop, held } = await inBackground();
    expect(await loop.context()).toEqual(workLog(40));
    await held.reached;
    await loop.append(toolSteps(10));
    const answered = vi.fn();
    const waiting = loop.context().then(answered);
    await settle();
    expect(answered).not.toHaveBeenCalled();
    held.open();
    await waiting;
    expect(isCompacted(answered.mock.calls[0][0])).toBe(true);
  });

  test("reasoning that was written against the old view is dropped, though it arrives later", async () => {
    const { session, loop, held } = await inBackground();
    const thought = { type: "reasoning", text: "Hm.", providerOptions: { anthropic: { signature: "SIG" } } };
    await loop.context();
    held.open();
    await session.idle();
    await loop.append([assistant(thought, "Old.")]);
    await loop.context();
    await loop.append([assistant(thought, "New.")]);
    expect(loop.messages.slice(-2)).toEqual([assistant("Old."), assistant(thought, "New.")]);
  });
});

test("50,000 messages compact, with turns for the event loop on the way, and so does their restore", async () => {
  const store = memoryStore();
  const { session, loop } = await testSession({
    store,
    messages: [user("Go."), ...toolSteps(25_000, { length: 100 })],
  });
  let [turns, ticker] = [0];
  const count = () => (ticker = setImmediate(() => (turns++, count())));
  count();
  expect((await session.compact()).runIds.length).toBeGreaterThan(10);
  const whileCompacting = turns;
  const restored = await testRig({ store }).rig.restoreSession(session.id);
  clearImmediate(ticker);
  expect(Math.min(whileCompacting, turns - whileCompacting)).toBeGreaterThan(20);
  expect(restored.loop().messages).toEqual(loop.messages);
});

describe.skipIf(!hasOutsideData)("a real transcript, replayed message by message", () => {
  const strings = (value) =>
    typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings);
  const counts = new WeakMap();
  const tokensOf = (message) =>
    counts.get(message) ??
    counts.set(message, countTokens(strings(message.content).join(" ")) + 4).get(message);
  const agent = scriptedModel("ok", { record: false });
  const isAccepted = (messages) =>
    generateText({ model: agent, messages, allowSystemInMessages: true }).then(
      () => true,
      () => false,
    );

  const cases = ["long-coding-task", "one-turn-bug-fix"].flatMap((name) =>
    [8000, 32_000, 128_000].map((window) => [name, window]),
  );
  test.each(cases)("%s in a window of %i", async (name, window) => {
    const transcript = readOutside(`transcripts/${name}.json`);
    const store = memoryStore();
    // It takes all the words that it is allowed.
    const script = ({ text }) => prose(6 * Number(/at most (\d+) words/.exec(text)[1]));
    const { session, loop, faults, model } = await testSession({ store, script, contextWindow: window });
    let view;
    for (const [at, message] of transcript.entries()) {
      await loop.append([message]);
      view = await loop.context();
      expect(view.reduce((total, shown) => total + tokensOf(shown), 0)).toBeLessThanOrEqual(window);
      expect(orphans(view)).toEqual([]);
      if (!(await isAccepted(view))) expect(await isAccepted(transcript.slice(0, at + 1))).toBe(false);
    }
    expect(faults).toEqual([]);
    expect(model.calls.length > 0).toBe(name === "long-coding-task" || window === 8000);
    for (const { text } of model.calls) expect(countTokens(text)).toBeLessThan(window * 0.8);
    expect(strings(view).join("")).toContain(
      strings(transcript.find(({ role }) => role === "user").content).at(-1),
    );
    expect((await testRig({ store }).rig.restoreSession(session.id)).loop().messages).toStrictEqual(view);
  });
});

test.each([
  ["first", []],
  ["newest", workLog(60)],
])(
  "the user's %s message stays whole for as long as it is unanswered and fits the window",
  async (_, earlier) => {
    const paste = user(prose(104_000));
    const { loop } = await testSession({ contextWindow: 32_000, messages: [...earlier, paste] });
    expect(loop.tokens).toBeGreaterThan(32_000 * 0.8);
    expect((await loop.context()).at(-1)).toEqual(paste);
    expect(loop.tokens).toBeLessThan(32_000 * 0.95);
  },
);

test("a system message that changes at each sync keeps the summary, and stores nothing else again", async () => {
  const { rig, session, loop } = await testSession();
  await loop.sync([system("It is 9:00."), ...workLog()]);
  await session.compact();
  const [, ...rest] = loop.messages;
  const { length } = await rig.readSession(session.id);

  await loop.sync([system("It is 9:01."), ...workLog()]);
  const stored = await rig.readSession(session.id);
  expect(loop.messages).toEqual([system("It is 9:01."), ...rest]);
  expect([stored.length, stored.loops[0].messages]).toEqual([length + 1, loop.messages]);
});
