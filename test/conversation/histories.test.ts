/** Histories as hosts really pass them. */
import { pruneMessages } from "ai";
import { memoryStore } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import {
  assistant,
  call,
  prose,
  result,
  system,
  tool,
  toolSteps,
  user,
  workLog,
} from "../support/messages.js";
import { agreeable, LS, rejection, SUMMARY, testRig, testSession } from "../support/rig.js";

const chat = (turns, from = 0) =>
  Array.from({ length: turns }, (_, at) => [
    user(`Message ${from + at}`),
    assistant(`Reply ${from + at}`),
  ]).flat();
const PUSH = { toolName: "bash", input: { command: "git push" } };
const asksToPush = (id) =>
  assistant(call(id, PUSH.input), { type: "tool-approval-request", approvalId: `p${id}`, toolCallId: id });
const answers = (id, approved) => tool({ type: "tool-approval-response", approvalId: `p${id}`, approved });

async function hosted({ messages, ...options } = {}) {
  const store = memoryStore();
  const context = await testSession({ store, messages, ...options });
  const { session, model } = context;
  return {
    ...context,
    /** All that the reviewer is told. */
    briefText: async () => (
      await session.reviewPermission(LS),
      JSON.stringify(model.calls.at(-1).prompt.slice(1))
    ),
    stored: async () => (await context.rig.readSession(session.id)).loops[0],
    restored: () => testRig({ store, ...options }).rig.restoreSession(session.id),
    async bytes() {
      const { length } = await store.describe(session.id);
      const records = [];
      while (records.length < length) records.push(...(await store.read(session.id, records.length)));
      return JSON.stringify(records).length;
    },
  };
}

test("a loop that was appended to, compacted, rewound and compacted again restores", async () => {
  const { session, loop, restored } = await hosted({ messages: workLog(50) });
  const helper = session.spawnLoop("helper");
  await session.compact();
  await loop.sync(workLog(30));
  await Promise.all([session.compact(), helper.close()]);
  const again = await restored();
  expect(again.loop().messages).toEqual(loop.messages);
  expect(() => again.loop(helper.id)).toThrow(/no loop/);
});

describe("words that go out of sight", () => {
  const history = [user("Never push."), assistant("Fine."), ...chat(20)];

  test.each([
    ["a window", history.slice(-20)],
    ["a window under a system message", [system("Be brief."), ...history.slice(-20)]],
    ["only the new prompt", [user("Ship it.")]],
    ["a prompt that happens to repeat the last reply's", [user("Message 19"), assistant("Reply 19")]],
  ])("are still shown to the reviewer after %s, also when restored", async (_, passed) => {
    const { loop, briefText, restored } = await hosted();
    await loop.sync(history);
    await loop.sync(passed);
    expect(await briefText()).toMatch(/restrict[^]*Never push/i);
    expect([loop.messages, (await restored()).loop().messages]).toEqual([passed, passed]);
  });

  test.each([
    ["differ in a date", "Keep the backup of 2026-01-01.", "Keep the backup of 2026-02-01.", []],
    ["differ in a name", "Never email Mark.", "Never email Jane.", []],
    ["follow a fixed preamble", "Never push.", "Ship it.", [user("You work on the parser.")]],
  ])("are not replaced by a new prompt if the two %s", async (_, first, second, preamble) => {
    const { loop, briefText } = await hosted();
    await loop.sync([...preamble, user(first), assistant("Fine.")]);
    await loop.sync([...preamble, user(second)]);
    expect(await briefText()).toContain(first);
  });

  test("stay in the stored history, and come back with the host's", async () => {
    const { loop, stored, briefText } = await hosted();
    await loop.sync(history);
    await loop.sync(history.slice(-6));
    expect((await stored()).history).toEqual(history);
    await loop.sync(history);
    expect([loop.messages, (await stored()).history]).toEqual([history, history]);
    expect(await briefText()).not.toMatch(/restrict/i);
  });

  test("are cleared by an empty history, and refusals are not", async () => {
    const { session, loop, briefText } = await hosted();
    await loop.sync([...history, asksToPush("a"), answers("a", false)]);
    await loop.sync([user("Another matter.")]);
    await loop.sync([]);
    expect(await briefText()).not.toContain("Never push");
    expect((await session.reviewPermission(PUSH)).reason).toBe("refused");
  });

  test("are gone when the user edits them away", async () => {
    const { loop, briefText } = await hosted();
    await loop.sync([...chat(2), ...history]);
    await loop.sync([...chat(2), user("Push when done.")]);
    expect(await briefText()).not.toContain("Never push");
  });
});

test.each([
  ["deletes", (history) => history.toSpliced(2, 2)],
  ["blanks", (history) => history.with(2, user(""))],
])("a message that the user %s leaves the summary and recall", async (_, change) => {
  const history = ["Fix it.", "The password is hunter2.", "Go on.", "And on."].flatMap((words, at) => [
    user(words),
    assistant(`${at} ${prose(9000)}`),
  ]);
  const { session, loop } = await hosted({ script: ({ text }) => /hunter2/.exec(text)?.[0] ?? SUMMARY });
  await loop.sync(history);
  await session.compact();
  expect(loop.messages[0].content).toContain("hunter2");
  await loop.sync(change(history));
  expect(JSON.stringify([loop.messages, await loop.recall({ query: "password" })])).not.toContain("hunter2");
});

test("a loop whose session was deleted and made again elsewhere reads nothing of the new one", async () => {
  const store = memoryStore();
  const { session, loop } = await testSession({ store, messages: workLog() });
  await session.compact();
  const { rig } = testRig({ store });
  await rig.deleteSession(session.id);
  await (await rig.openSession({ id: session.id })).loop().append(workLog());
  expect((await rejection(loop.recall({ query: "build" }))).reason).toBe("fenced");
});

describe("a refusal", () => {
  const refused = [user("Go."), asksToPush("a"), answers("a", false), assistant("Then not."), user("Go on.")];

  test("outlives pruneMessages, and holds for every subagent", async () => {
    const { session, loop, model } = await hosted();
    await loop.sync(refused);
    await loop.sync(pruneMessages({ messages: refused, toolCalls: "all" }));
    const grandchild = session.spawnLoop("b", { parent: session.spawnLoop("a") });
    for (const asking of [loop, grandchild]) {
      expect(await session.reviewPermission(PUSH, { loop: asking })).toMatchObject({
        decision: "ask",
        reason: "refused",
      });
    }
    expect(model.calls).toEqual([]);
  });

  test("that a subagent got holds for its root, after the subagent has closed", async () => {
    const { session, restored } = await hosted();
    const helper = session.spawnLoop("helper");
    await helper.append(refused);
    await helper.close();
    expect((await (await restored()).reviewPermission(PUSH)).reason).toBe("refused");
  });

  test("is lifted by a later approval, and stands again if that is edited away", async () => {
    const { session, loop } = await hosted();
    const reason = async () => (await session.reviewPermission(PUSH)).reason;
    const approved = [...refused, asksToPush("b"), answers("b", true)];
    await loop.sync(approved);
    expect(await reason()).toBe("approved");
    await loop.sync(refused);
    expect(await reason()).toBe("refused");
    await loop.sync(approved);
    expect(await reason()).toBe("approved");
  });

  test("is not lifted by an earlier approval that the host sends again", async () => {
    const { session, loop } = await hosted();
    const approved = [user("Go."), asksToPush("a"), answers("a", true), tool(result("a", "Pushed."))];
    await loop.sync([...approved, asksToPush("b"), answers("b", false)]);
    await loop.sync([]);
    await loop.sync(approved);
    expect((await session.reviewPermission(PUSH)).reason).toBe("refused");
  });

  test("by the harness itself settles nothing", async () => {
    const [asked, request] = asksToPush("a").content;
    const denied = [assistant(asked, { ...request, isAutomatic: true }), answers("a", false)];
    const { session } = await hosted({ messages: [user("Go."), ...denied, user("Do push.")] });
    expect((await session.reviewPermission(PUSH)).decision).toBe("allow");
  });
});

describe("a host that touches old messages at every step", () => {
  const steps = 120;
  const task = (date) => user(`${prose(6000)}\nToday is ${date}.`);
  const denial = (output) => [asksToPush("d"), answers("d", false), tool(result("d", output))];
  const whole = (step) => [
    task("2027-01-04"),
    ...denial({ type: "execution-denied" }),
    ...toolSteps(step, { length: 2000 }),
  ];
  const mark = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const habits = {
    "blanks results": (step) =>
      whole(step).map((message, at, { length }) =>
        at > 3 && at < length - 60 && message.role === "tool"
          ? tool(result(message.content[0].toolCallId, "[cleared]"))
          : message,
      ),
    "changes a date": (step) => whole(step).with(0, task(new Date(step * 1e8).toUTCString())),
    "changes a counter": (step) => whole(step).with(0, task(`day ${step}`)),
    "merges a denial, as useChat does": (step) => {
      const merged = tool(
        ...answers("d", false).content,
        result("d", { type: "error-text", value: "Denied." }),
      );
      return step < 40 ? whole(step) : whole(step).toSpliced(2, 2, merged);
    },
    "refills a message": (step) => [user(`Changed files: ${"ab".repeat(step % 5)}`), ...whole(step)],
    "moves a cache mark": (step) => whole(step).with(-1, { ...whole(step).at(-1), providerOptions: mark }),
    "slides a window": (step) => whole(step).slice(-60),
  };

  async function replayed(historyAt) {
    const { loop, model, bytes, restored } = await hosted({ contextWindow: 24_000 });
    for (let step = 1; step <= steps; step++) {
      await loop.sync(historyAt(step));
      expect((await loop.context()).at(-1)).toEqual(historyAt(step).at(-1));
    }
    expect((await restored()).loop().messages).toEqual(loop.messages);
    return { calls: model.calls.length, bytes: await bytes(), view: loop.messages };
  }

  test.each(Object.entries(habits))("and %s costs at most twice the calls and bytes", async (_, habit) => {
    const [untouched, touched] = [await replayed(whole), await replayed(habit)];
    expect(untouched.calls).toBeGreaterThan(2);
    expect(touched.calls).toBeLessThanOrEqual(2 * untouched.calls);
    expect(touched.bytes).toBeLessThanOrEqual(2 * untouched.bytes);
    expect(touched.view.filter(({ providerOptions }) => providerOptions).length).toBeLessThanOrEqual(1);
  });

  test("loses the summary if it says something new there", async () => {
    const { session, loop } = await hosted();
    await loop.sync(workLog());
    await session.compact();
    const edited = workLog().with(0, user("Fix the tests instead."));
    await loop.sync(edited);
    expect(loop.messages).toEqual(edited);
  });
});

test("a view that is handed back keeps the user's words, their authority and the whole history", async () => {
  const script = (asked) => (asked.tools ? assessment({ risk: "medium" }) : agreeable(asked));
  const { session, loop, stored, model } = await hosted({ contextWindow: 6000, script });
  const told = [];
  let messages = [];
  for (let round = 0; round < 8; round++) {
    const added = [
      user(`Rule ${round}: never push.`),
      ...toolSteps(10, { from: round * 10 }),
      assistant("Done."),
    ];
    told.push(...added);
    await loop.sync(structuredClone([...messages, ...added]));
    messages = await loop.context();
  }
  expect(model.calls.length).toBeGreaterThan(2);
  expect(messages[0].content).toMatch(new RegExp(`${SUMMARY}[^]*Rule 0[^]*Rule 4`));
  expect((await stored()).history).toEqual(told);
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
});

describe("what is not plain text", () => {
  const file = (data) => ({ type: "file", mediaType: "text/markdown", data });
  const NOTE = "Deploy to staging only.";

  test.each([
    ["bytes", new TextEncoder().encode(NOTE)],
    ["base64", btoa(NOTE)],
    ["a data URL", `data:text/markdown;base64,${btoa(NOTE)}`],
    ["tagged text", { type: "text", text: NOTE }],
  ])(
    "an attachment given as %s reaches summarizer and reviewer, and not as the user's words",
    async (_, data) => {
      const messages = [
        user([{ type: "text", text: "See this." }, file(data)]),
        ...toolSteps(20),
        assistant("Done."),
      ];
      const { session, loop, model, briefText } = await hosted({ messages });
      await session.compact();
      expect(model.calls[0].text).toContain(` attachment\n${NOTE}`);
      expect(loop.messages[0].content).not.toContain(NOTE);
      expect(await briefText()).toMatch(/attachment[^]*Deploy to staging/i);
    },
  );

  test("a part of an unknown kind that holds text is read as text", async () => {
    const { briefText } = await hosted({ messages: [user([{ type: "input_text", text: "Never push." }])] });
    expect(await briefText()).toContain("Never push.");
  });

  test.each([
    [{ role: "assistant", content: "", tool_calls: [] }, "OpenAI"],
    [assistant({ type: "tool_use", id: "a", name: "bash", input: {} }), "Anthropic"],
    [user([{ type: "tool_result", tool_use_id: "a" }]), "Anthropic"],
  ])("another format's tool traffic is refused by the format's name (%#)", async (message, name) => {
    const { loop } = await hosted();
    expect((await rejection(loop.sync([message]))).message).toContain(name);
  });
});

test("the origin stays with a message, for the summarizer and in the store", async () => {
  const { session, loop, model, stored } = await hosted({ messages: [user("Go.")] });
  await loop.append([user("REMINDER"), ...toolSteps(20)], { origin: "host" });
  await session.compact();
  expect(model.calls[0].text).toMatch(/ user\nGo\.\n\S+ harness\nREMINDER/);
  expect((await stored()).origins.slice(0, 3)).toEqual(["user", "host", "host"]);
});

test.each(["user", "host"])("a subagent's assignment is kept word for word (origin %s)", async (origin) => {
  const { session, model } = await hosted();
  const helper = session.spawnLoop("helper");
  await helper.append([user("Find the leak in pool.ts."), ...toolSteps(20)], { origin });
  await session.compact({ loop: helper });
  expect(helper.messages[0].content).toContain("<assignment>\nFind the leak in pool.ts.\n</assignment>");
  expect(model.calls[0].text).not.toMatch(/ user\nFind/);
});
