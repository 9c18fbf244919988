/** Which approvals and refusals a history holds, and which of them stands. */
import { assessment } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { assistant, call, prose, result, tool, user } from "../support/messages.js";
import { briefOf } from "../support/reviews.js";
import { gate, heldAt, LS, testSession } from "../support/rig.js";

const PUSH = { toolName: "bash", input: { command: "git push" } };
const DENIED = { type: "execution-denied" };
const request = (id, fields = {}) => ({
  type: "tool-approval-request",
  approvalId: `p${id}`,
  toolCallId: id,
  ...fields,
});
const response = (id, approved) => ({ type: "tool-approval-response", approvalId: `p${id}`, approved });
const asked = (id, approved, fields?) => [
  assistant(call(id, PUSH.input), request(id, fields)),
  tool(response(id, approved)),
];
const denied = (id) => [assistant(call(id, PUSH.input)), tool(result(id, DENIED))];
const [yes, no] = [(id) => asked(id, true), (id) => asked(id, false)];

test.each([
  ["a denial with no request", [denied("a")], "refused"],
  [
    "an ordinary error",
    [[denied("a")[0], tool(result("a", { type: "error-text", value: "No." }))]],
    "approved",
  ],
  ["a denial of no call that we know", [[denied("a")[0], tool(result("z", DENIED))]], "approved"],
  [
    "a denial of the call beside it",
    [[assistant(call("a", { command: "ls" }), call("b", PUSH.input)), tool(result("a", DENIED))]],
    "approved",
  ],
  ["a denial that only follows an approval", [[...yes("a"), tool(result("a", DENIED))]], "approved"],
  ["a refusal, an approval and a refusal under one id", [[...no("a"), ...yes("a"), ...no("a")]], "refused"],
  ["an approval, a refusal and that approval again", [[...yes("a"), ...no("b"), ...yes("a")]], "refused"],
  [
    "a refusal and an automatic approval",
    [[...no("a"), ...asked("b", true, { isAutomatic: true })]],
    "refused",
  ],
  [
    "a denial of a call whose neighbour was approved",
    [
      [
        assistant(call("a", PUSH.input), call("b"), request("b")),
        tool(response("b", true), result("a", DENIED)),
      ],
    ],
    "refused",
  ],
  [
    "a denial under the id of another call that was approved",
    [[assistant(call("a"), request("a", { isAutomatic: true })), tool(response("a", true)), ...denied("a")]],
    "refused",
  ],
  [
    "a refusal, an approval, and a rewind to just after that",
    [
      [...no("a"), ...yes("b"), user("On.")],
      [...no("a"), ...yes("b")],
    ],
    "approved",
  ],
  [
    "a refusal, an approval, and a rewind to just before that",
    [
      [...no("a"), ...yes("b")],
      [...no("a"), yes("b")[0]],
    ],
    "refused",
  ],
  ["two refusals and an approval between them", [[...no("a"), ...yes("b"), ...no("c")]], "refused"],
  [
    "a refusal and an approval, both stored again",
    [
      [...no("a"), ...yes("b")],
      [user("Hi."), ...no("a"), ...yes("b")],
    ],
    "approved",
  ],
  [
    "a lifted refusal whose message the host reshapes",
    [
      [...no("a"), ...yes("b")],
      [no("a")[0], tool(response("a", false), result("a", DENIED)), ...yes("b")],
    ],
    "approved",
  ],
  [
    "a refusal that arrives merged into an older message",
    [false, true].map((isAnswered) => [
      assistant(call("x"), ...no("a")[0].content),
      tool(result("x", "X"), ...(isAnswered ? [response("a", false)] : [])),
    ]),
    "refused",
  ],
])("after %s", async (_, histories, reason) => {
  const { session, loop } = await testSession();
  for (const history of histories) await loop.sync(history);
  expect((await session.reviewPermission(PUSH)).reason).toBe(reason);
});

const blocked = (id) => asked(id, false, { isAutomatic: true });
test.each([
  ["each of two refusals of one deed", [[...no("a"), ...no("b")]], ["userRefused", "userRefused"]],
  ["the harness's denial once, however often it is stored", [blocked("a"), [], blocked("a")], ["blocked"]],
  ["no approval that the harness gave", [asked("a", true, { isAutomatic: true })], []],
  ["an approval that was rewound and is back", [yes("a"), [], yes("a")], ["userApproved"]],
  ["no approval that was rewound", [yes("a"), []], []],
])("the reviewer is shown %s", async (_, histories, events) => {
  const { session, loop, model } = await testSession();
  for (const history of histories) await loop.sync(history);
  await session.reviewPermission(LS);
  const answers = briefOf(model.calls[0]).history.filter((event) => !event.agentCalled);
  expect(answers.map((event) => Object.keys(event)[0])).toEqual(events);
});

test("a denial by the harness does not end a person's always", async () => {
  const { session, loop } = await testSession();
  await session.recordAnswer(PUSH, { approved: true, always: true });
  await loop.append(blocked("a"));
  expect((await session.reviewPermission(PUSH)).rule).toBe("always");
});

test("a subagent's rewind withdraws no approval of its root's", async () => {
  const { session } = await testSession({ messages: [...no("a"), ...yes("b")] });
  const helper = session.spawnLoop("helper");
  await helper.sync([user("One.")]);
  await helper.sync([]);
  expect((await session.reviewPermission(PUSH)).reason).toBe("approved");
});

const said = [user("Tidy up."), assistant("Shall I push?"), user("Yes."), assistant("On it.")];
test.each([
  ["refuses something else", [...said, ...no("a")], "stale"],
  ["takes words back", said.slice(0, 2), "stale"],
  ["has words leave the window", said.slice(1), "stale"],
  ["approves something else", [...said, ...yes("a")], "approved"],
  ["is denied something by the harness", [...said, ...asked("a", false, { isAutomatic: true })], "approved"],
  ["has a cache mark moved", said.with(2, { ...said[2], providerOptions: { anthropic: {} } }), "approved"],
])("a review during which the user %s", async (_, history, reason) => {
  const held = gate();
  const { session, loop } = await testSession({ script: heldAt(held), messages: said });
  const verdict = session.reviewPermission(LS);
  await held.reached;
  await loop.sync(history);
  held.open();
  expect((await verdict).reason).toBe(reason);
});

test("speech that went with another conversation stays unseen, until the history is cleared", async () => {
  const { session, loop } = await testSession({ script: assessment({ risk: "medium" }) });
  await loop.sync([user([{ type: "file", mediaType: "audio/wav", data: "AAAA" }]), assistant("Heard.")]);
  await loop.sync([user("Go on.")]);
  expect((await session.reviewPermission(LS)).limit).toBe("unseen_words");
  await loop.sync([]);
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
});

test("the reviewer is shown no call and no question that was rewound", async () => {
  const { session, loop, model } = await testSession();
  const start = [user("Go."), assistant("KEPT?")];
  await loop.sync([...start, assistant("GONE?", call("a", { command: "GONE" }))]);
  await loop.sync([...start, user("Yes.")]);
  await session.reviewPermission(LS);
  expect(model.calls[0].text).toContain("KEPT?");
  expect(model.calls[0].text).not.toContain("GONE");
});

const long = `Never push, ${"not ever, ".repeat(10)}please.`;
test.each([
  [
    "a question explains only the first message after it",
    [[assistant("Push?"), user("Wait."), user("Yes.")]],
    [{ agentSaid: "Push?", user: "Wait." }, { user: "Yes." }],
  ],
  [
    "the user's own message is no question, after a rewind either",
    [
      [user("Push?"), assistant("Fine.")],
      [user("Push?"), user("Yes.")],
    ],
    [{ user: "Push?" }, { user: "Yes." }],
  ],
  [
    "a reply that the host reshapes is still the last question",
    [
      [assistant("Push?"), user("No."), assistant("Tag?")],
      [{ role: "assistant", content: "Push?" }, user("No."), assistant("Tag?"), user("Yes.")],
    ],
    [
      { agentSaid: "Push?", user: "No." },
      { agentSaid: "Tag?", user: "Yes." },
    ],
  ],
  [
    "words that were lost and are said again are shown once",
    [[user(long), assistant("Fine.")], [user("Hi.")], [user("Hi."), assistant("Hello."), user(long)]],
    [{ user: "Hi." }, { agentSaid: "Hello.", user: long }],
  ],
  [
    "a no that was lost is not replaced by a no to another question",
    [
      [assistant("Push?"), user("No.")],
      [assistant("Tag?"), user("No.")],
    ],
    [
      { agentSaid: "Push?", restrictingUser: "No." },
      { agentSaid: "Tag?", user: "No." },
    ],
  ],
])("%s", async (_, histories, history) => {
  const { session, loop, model } = await testSession();
  for (const given of histories) await loop.sync(given);
  await session.reviewPermission(LS);
  expect(briefOf(model.calls[0]).history).toEqual(history);
});

test("an attachment is shown only while the host has its message", async () => {
  const { session, loop, model } = await testSession();
  const file = { type: "file", mediaType: "text/plain", data: Buffer.from("NOTES") };
  for (const history of [[user([file]), ...said.slice(1)], said.slice(1)]) {
    await loop.sync(history);
    await session.reviewPermission(LS);
  }
  expect(model.calls.map(({ text }) => text.includes("NOTES"))).toEqual([true, false]);
});

test("words that the user edits in a view that was handed back are gone", async () => {
  const { session, loop, model } = await testSession({
    messages: [user("Go."), assistant(prose(9000)), user("GONE")],
    compaction: { keepRecentTokens: 0 },
  });
  await session.compact();
  await loop.sync(loop.messages.with(-1, user("KEPT")));
  await session.reviewPermission(LS);
  expect(briefOf(model.calls.at(-1)).history).toMatchObject([{ user: "Go." }, { user: "KEPT" }]);
});

test("a fork from the very start keeps the words that were out of sight", async () => {
  const { rig, session, loop, model } = await testSession();
  await loop.sync([user("Never push."), assistant("Fine.")]);
  await loop.sync([user("Ship it.")]);
  await (await rig.forkSession(session.id, { at: 0 })).reviewPermission(LS);
  expect(model.calls[0].text).toContain("Never push.");
});
