import { memoryStore, titleHustle } from "hustle-runtime";
import { expect, test } from "vitest";
import { system, user } from "../support/messages.js";
import { gate, heldAt, rejection, testRig, testSession } from "../support/rig.js";

const hustles = [titleHustle()];

async function titled(script, text = "Please fix the login page") {
  const context = await testSession({ script, hustles, messages: [user(text)] });
  await context.session.idle();
  return context;
}

test("a title is made once, in the background, after the first message that the user wrote", async () => {
  const [store, held, events] = [memoryStore(), gate(), []];
  const { session, loop, model } = await testSession({
    store,
    hustles,
    script: heldAt(held, () => "Login fix"),
  });
  session.on("title", (event) => events.push(event));
  await loop.append([system("Be brief."), user("Reminder.")], { origin: "host" });
  await session.spawnLoop("helper").append([user("Subtask.")]);
  await loop.append([user("Fix the login page")]);
  await loop.append([user("Please.")]);
  expect(session.tree().lanes).toMatchObject([
    { runs: [] },
    { name: "background", runs: [{ hustle: "session.title" }] },
  ]);
  held.open();
  await session.idle();
  expect([session.title, events]).toEqual(["Login fix", [{ title: "Login fix" }]]);

  const restored = await testRig({ store, hustles, model }).rig.restoreSession(session.id);
  await restored.loop().append([user("Again.")]);
  await restored.idle();
  expect(model.calls.map(({ prompt }) => prompt[1].content[0].text)).toEqual(["Fix the login page"]);
});

test.each([
  ['Title: "Login fix."\nHope that helps!', "Login fix"],
  ["<think>Hm.</think>**Login\u001b fix**", "Login fix"],
  ["😀".repeat(100), `${"😀".repeat(39)}…`],
])("it is one short line (%#)", async (reply, title) => {
  expect((await titled(reply)).session.title).toBe(title);
});

test("it falls back to the start of the message", async () => {
  const { session } = await titled(new Error("down"), `Fix\nthis ${"x".repeat(200)}`);
  expect(session.title).toBe(`Fix this ${"x".repeat(70)}…`);
  expect(session.usage).toMatchObject([{ hustle: "session.title", runs: 1, failed: 1 }]);
});

test("it never replaces one that the user set meanwhile", async () => {
  const held = gate();
  const { session } = await testSession({ hustles, script: heldAt(held), messages: [user("Hi")] });
  await held.reached;
  held.open();
  await Promise.all([session.setTitle("Mine"), session.idle()]);
  expect(session.title).toBe("Mine");
  expect((await rejection(session.setTitle(" "))).reason).toBe("invalid_input");
});

test("there is none without titleHustle()", async () => {
  const { session, model } = await testSession({ messages: [user("Hi")] });
  await session.idle();
  expect([session.title, model.calls]).toEqual([undefined, []]);
});
