/** When an answer that came through a tool can authorize, and when it only restricts. */
import { expect, test } from "vitest";
import { assistant, call, result, tool, toolSteps, user } from "../support/messages.js";
import { asking, briefOf, TOOLS } from "../support/reviews.js";
import { gate, heldAt, LS, testSession } from "../support/rig.js";

const review = { tools: { ask_user: TOOLS.ask_user } };
const [go, on] = [[user("Go.")], [assistant("Fine."), user("On.")]];
const [push, tag, ship] = ["Push", "Tag", "Ship"].map((deed) => asking(`${deed}?`, "Yes", deed));
const marked = (message) => ({ ...message, providerOptions: { anthropic: {} } });
const unnamed = (id, text) => tool({ ...result(id, text), toolName: "" });

async function answersIn({ session, model }) {
  await session.reviewPermission(LS);
  return briefOf(model.calls.at(-1))
    .history.filter((event) => "agentAsked" in event)
    .map(({ agentAsked, userAnswered, restrictingUser }) =>
      [agentAsked?.question, userAnswered ?? `(${restrictingUser})`].join(" "),
    );
}

test.each([
  ["a denial", [asking("Push?", { type: "execution-denied", reason: "Yes" })], []],
  ["another tool's denial", [[assistant(call("a")), tool(result("a", { type: "execution-denied" }))]], []],
  ["a nameless result of another tool", [[assistant(call("a")), unnamed("a", "Yes")]], []],
  ["a nameless result of no call", [[unnamed("a", "Yes")]], []],
  ["a result whose call is not there", [push.slice(1)], [" Yes"]],
  [
    "a nameless result, many calls later",
    [[push[0], ...toolSteps(30), unnamed("Push", "Yes")]],
    ["Push? Yes"],
  ],
  [
    "a result beside another tool's",
    [[assistant(...push[0].content, call("a")), tool(result("a", "No"), ...push[1].content)]],
    ["Push? Yes"],
  ],
  ["a cache mark on it", [push, push.map(marked)], ["Push? Yes"]],
  [
    "a new text in its place",
    [push, asking("Push?", "Yes, all", "Push")],
    ["Push? (Yes)", "Push? (Yes, all)"],
  ],
  [
    "one pruned between two others",
    [
      [...push, ...tag, ...ship, ...on],
      [...push, ...ship, ...on],
    ],
    ["Push? Yes", "Tag? (Yes)", "Ship? Yes"],
  ],
  [
    "a rewind to just before it",
    [
      [...push, ...tag],
      [...push, tag[0]],
    ],
    ["Push? Yes", "Tag? (Yes)"],
  ],
  ["a rewind, and the same answer again", [push, [], push], ["Push? Yes"]],
  ["a rewind, and that answer to another question", [push, [], tag], ["Push? (Yes)", "Tag? Yes"]],
  [
    "a rewind of the same answer twice, and once more",
    [[...push, ...asking("Push?", "Yes", "again")], [], push],
    ["Push? Yes"],
  ],
])("after %s", async (_, histories, answers) => {
  const context = await testSession({ review });
  for (const history of histories) await context.loop.sync([...go, ...history]);
  expect(await answersIn(context)).toEqual(answers);
});

test("only the root's empty history clears them, and a subagent's rewind touches only its own", async () => {
  const context = await testSession({ review, messages: [...go, ...push] });
  const helper = context.session.spawnLoop("helper");
  await helper.sync([...go, ...tag]);
  await helper.sync([]);
  expect(await answersIn(context)).toEqual(["Push? Yes", "Tag? (Yes)"]);
  await context.loop.sync([]);
  expect(await answersIn(context)).toEqual([]);
});

test.each([
  ["comes", [...go, ...push, ...on, ...tag], "stale"],
  ["is pruned", [...go, ...on], "stale"],
  ["only has a cache mark moved", [...go, ...push.map(marked), ...on], "approved"],
])("a review during which an answer %s", async (_, history, reason) => {
  const held = gate();
  const { session, loop } = await testSession({
    review,
    script: heldAt(held),
    messages: [...go, ...push, ...on],
  });
  const verdict = session.reviewPermission(LS);
  await held.reached;
  await loop.sync(history);
  held.open();
  expect((await verdict).reason).toBe(reason);
});
