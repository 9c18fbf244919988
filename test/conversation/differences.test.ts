/** What each kind of difference between a host's history and ours is stored as. */
import { createHarness, memoryStore } from "hustle-runtime";
import { expect, test } from "vitest";
import { plainFormat } from "../support/formats.js";
import { assistant, call, prose, result, system, tool, user } from "../support/messages.js";
import { testSession } from "../support/rig.js";

const [u, a] = [(n) => user(`Question ${n}`), (n) => assistant(`Answer ${n}`)];
const chat = (...turns) => turns.flatMap((n) => [u(n), a(n)]);
const step = (id, input = { command: id }) => [
  assistant(call(id, input)),
  tool(result(id, `Output of ${input.command}`)),
];
const image = (byte) => ({ type: "image", image: Uint8Array.of(byte) });
const text = (words) => ({ type: "text", text: words });
const approval = { type: "tool-approval-response", approvalId: "p", approved: true };

function outline({ type, messages, length, keepsWords, replacesOne, moves, edits }) {
  if (type === "Messages") return `add ${messages.length}`;
  if (type === "Rewind") {
    return `rewind to ${length}${keepsWords ? " keeping words" : ""}${replacesOne ? " for one" : ""}`;
  }
  return [
    ...moves.map(({ from, to, presence, isDeleted }) => `${isDeleted ? "deleted" : presence} ${from}-${to}`),
    ...edits.map(({ position }) => `edit ${position}`),
  ];
}

async function synced(...histories) {
  const store = memoryStore();
  const { session, loop } = await testSession({ store });
  for (const history of histories.slice(0, -1)) await loop.sync(history);
  const { length } = await store.describe(session.id);
  await loop.sync(histories.at(-1));
  return { stored: (await store.read(session.id, length)).flatMap(outline).join(", "), view: loop.messages };
}

const long = [u(0), assistant(`Start ${prose(500)}`), ...chat(1, 2)];
const tools = [u(0), ...step("x"), ...step("y"), a(0), u(1)];
const polling = ["a", "b", "c", "d"].flatMap((command) => step("call_0", { command }));
const dated = (date) => [user(`Today is ${date}.`), a(0), u(1)];
const filled = (state) => [user(`State: ${state}`), ...chat(0, 1)];

test.each([
  ["nothing", [chat(0, 1), chat(0, 1)], ""],
  ["more", [chat(0), chat(0, 1)], "add 2"],
  ["less", [chat(0, 1), chat(0)], "rewind to 2"],
  ["an edit", [chat(0, 1, 2), [...chat(0), u(9)]], "rewind to 2, add 1"],
  [
    "an edit that repeats a later message",
    [chat(0, 1, 2, 3), [...chat(0), u(2), a(9)]],
    "rewind to 2, add 2",
  ],
  ["an edit that keeps the rest", [chat(0, 1, 2), chat(0, 1, 2).with(2, u(9))], "rewind to 2 for one, add 4"],
  [
    "a reply where the user had written",
    [chat(0, 1), [...chat(0), a(9)]],
    "rewind to 2 keeping words, add 1",
  ],
  [
    "another conversation",
    [
      [system("S"), ...chat(0)],
      [system("S"), u(9)],
    ],
    "rewind to 1 keeping words, add 1",
  ],
  ["a window", [chat(0, 1, 2), chat(1, 2, 3)], "left 0-2, add 2"],
  ["a window that ends earlier", [chat(0, 1, 2, 3), chat(1, 2)], "left 0-2, rewind to 6 keeping words"],
  [
    "a window under a system message",
    [
      [system("S"), ...chat(0, 1)],
      [system("T"), ...chat(1)],
    ],
    "left 1-3, edit 0",
  ],
  ["a window past tool traffic", [[...step("x"), ...chat(0)], chat(0)], "left 0-2"],
  ["a window over calls with one id", [polling, polling.slice(4)], "left 0-4"],
  ["a window that spares the first message", [chat(0, 1, 2), [u(0), ...chat(2)]], "left 1-4"],
  ["such a window, sliding on", [chat(0, 1, 2, 3), [u(0), ...chat(2, 3)], [u(0), ...chat(3)]], "left 4-6"],
  ["several turns that are missing", [chat(0, 1, 2, 3), chat(0, 3)], "left 2-6"],
  ["a deleted turn", [chat(0, 1, 2), chat(0, 2)], "deleted 2-4"],
  ["a window that is opened again", [chat(0, 1, 2), chat(2), chat(0, 1, 2)], "held 0-4"],
  [
    "calls that come back as the next is pruned",
    [["x", "y", "z"], ["z"], ["x", "y"]].map((ids) => [u(0), ...ids.flatMap((id) => step(id)), a(0)]),
    "held 1-5, removed 5-7",
  ],
  [
    "a turn that is missing beside pruned calls",
    [[...chat(0), ...step("x"), ...chat(1, 2)], chat(0, 1, 2), chat(0, 2)],
    "left 4-6",
  ],
  ["pruned calls", [tools, [u(0), a(0), u(1)]], "removed 1-5"],
  ["pruned calls that come back", [tools, [u(0), a(0), u(1)], tools], "held 1-5"],
  [
    "a call pruned from its text",
    [
      [u(0), assistant("Look.", call("x")), tool(result("x", "X")), u(1)],
      [u(0), assistant("Look."), u(1)],
    ],
    "removed 2-3, edit 1",
  ],
  ["a cleared input", [tools, tools.with(1, assistant(call("x", {})))], "edit 1"],
  [
    "another input under the same id",
    [tools.slice(0, 3), [u(0), ...step("x", { command: "z" })]],
    "rewind to 1, add 2",
  ],
  ["a blanked result", [tools, tools.with(2, tool(result("x", "")))], "edit 2"],
  [
    "a result of another call",
    [tools.slice(0, 3), [...tools.slice(0, 2), tool(result("z", ""))]],
    "rewind to 2, add 1",
  ],
  [
    "merged tool messages",
    [
      [...step("x"), tool(approval)],
      [step("x")[0], tool(...step("x")[1].content, approval)],
    ],
    "removed 2-3, edit 1",
  ],
  [
    "another approval in the place of one",
    [
      [...step("x"), tool(approval)],
      [...step("x"), tool({ ...approval, approvalId: "q" })],
    ],
    "rewind to 2, add 1",
  ],
  [
    "an empty reply in the place of a call",
    [
      [u(0), step("x")[0]],
      [u(0), assistant({ type: "reasoning", text: "Hm." })],
    ],
    "rewind to 1, add 1",
  ],
  [
    "another tool under the same id and input",
    [
      [u(0), assistant(call("x"))],
      [u(0), assistant({ ...call("x"), toolName: "sh" })],
    ],
    "rewind to 1, add 1",
  ],
  ["an input that is no object", [step("x", "ls"), step("x", "")], "rewind to 0, add 2"],
  ["a string for its one text part", [[user([text("Go.")])], [user("Go.")]], "edit 0"],
  ["an approval that is gone", [[...step("x"), tool(approval)], step("x")], "rewind to 2"],
  ["a reply that was cut short", [long, long.with(1, assistant(`Start ${prose(50)}…`))], "edit 1"],
  [
    "a shorter reply that starts otherwise",
    [long, long.with(1, assistant("No."))],
    "rewind to 1 keeping words for one, add 5",
  ],
  [
    "words where a reply had been",
    [
      [...chat(0), a(1), u(1)],
      [...chat(0), u(9)],
    ],
    "rewind to 2 keeping words, add 1",
  ],
  [
    "a reply that was made longer",
    [long, long.with(1, assistant(`Start ${prose(600)}`))],
    "rewind to 1 keeping words for one, add 5",
  ],
  [
    "a placeholder for an image",
    [long.with(0, user([text("See"), image(1)])), long.with(0, user("See [image]"))],
    "edit 0",
  ],
  [
    "more words",
    [long.with(0, user("See")), long.with(0, user("See, and push"))],
    "rewind to 0 keeping words for one, add 6",
  ],
  ["another image", [[user([image(1)])], [user([image(2)])]], "rewind to 0 keeping words, add 1"],
  [
    "a date",
    [dated("Monday, January 4, 2027 9:00 AM"), dated("Tuesday, February 9, 2027 10:30 PM")],
    "edit 0",
  ],
  [
    "a date, with nothing after it",
    [dated("2027-01-04").slice(0, 1), dated("2027-01-05")],
    "rewind to 0 keeping words, add 3",
  ],
  [
    "a message that changes for the second time",
    ["a", "b", "c"].map(filled),
    "rewind to 0 keeping words for one, add 5",
  ],
  ["and for the third", ["a", "b", "c", "d"].map(filled), "edit 0"],
])("%s", async (_, histories, stored) => {
  expect(await synced(...histories)).toEqual({ stored, view: histories.at(-1) });
});

test("a system message that was rewound is not shown again beside a summary", async () => {
  const { session, loop } = await testSession({ compaction: { keepRecentTokens: 0 } });
  await loop.sync([u(0), system("S"), a(0)]);
  await loop.sync([u(0), assistant(prose(9000)), u(1)]);
  await session.compact();
  expect(loop.messages).toMatchObject([{ summary: true }, { role: "assistant" }, u(1)]);
});

test("an empty message is no difference, and no provider is sent it", async () => {
  expect((await synced(chat(0, 1), chat(0, 1).toSpliced(1, 0, assistant()))).stored).toBe("");
  const { view } = await synced([u(0), assistant(), a(0), u(1), assistant(""), u(2)]);
  expect(view).toEqual([
    ...chat(0),
    u(1),
    { role: "assistant", content: expect.stringContaining("Noted") },
    u(2),
  ]);
});

test("what a view added is not stored when it is handed back, as a string or as parts", async () => {
  const history = [u(0), step("x")[0], u(1)];
  const { view } = await synced(history);
  const asParts = view.map((message) =>
    message.role === "assistant" && typeof message.content === "string"
      ? assistant(message.content)
      : message,
  );
  expect(view.length).toBeGreaterThan(history.length);
  for (const given of [view, asParts]) expect((await synced(history, given)).stored).toBe("");
});

test("what the host wrote stays the host's when an edit moves it", async () => {
  const { rig, session, loop } = await testSession();
  await loop.sync([...chat(0), u(1), user("Reminder")], { origin: (_, at) => (at === 3 ? "host" : "user") });
  await loop.sync([...chat(0), u(9), user("Reminder")]);
  expect((await rig.readSession(session.id)).loops[0].origins.slice(2)).toEqual(["user", "host"]);
});

test("a plan keeps the caller's own objects, old and new", async () => {
  const { session } = await testSession();
  const harness = createHarness(session, { format: plainFormat });
  for (const history of [[u(0)], [...chat(0), u(1)]]) {
    const { view } = await harness.send(history, (sent) => ({ view: sent, message: a(history.length >> 1) }));
    expect(view.map((message) => history.indexOf(message))).toEqual([...history.keys()]);
  }
});

test.each([[[]], [[system("S")]]])(
  "a summary is shown only while the host has some of what it stands for (%#)",
  async (start) => {
    const history = [u(0), assistant(prose(9000)), ...chat(1), u(2)];
    const { session, loop } = await testSession({ compaction: { keepRecentTokens: 0 } });
    await loop.sync([...start, ...history]);
    await session.compact();
    await loop.sync([...start, ...history.slice(2)]);
    expect(loop.messages[start.length].summary).toBe(true);
    await loop.sync([...start, u(2)]);
    expect(loop.messages).toEqual([...start, u(2)]);
  },
);

test("a long change is stored in records that each fold within a turn", async () => {
  const history = chat(...Array(1100).keys());
  expect((await synced(history, history.slice(-2))).stored).toBe(
    "left 0-1024, left 1024-2048, left 2048-2198",
  );
  expect((await synced(history.slice(0, 300))).stored).toBe("add 256, add 44");
});
