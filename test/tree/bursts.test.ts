import { expect, test } from "vitest";
import { assistant, user } from "../support/messages.js";
import { LS, settle, testRig } from "../support/rig.js";

const SESSIONS = 200;

/** Each session's model call lasts until it is canceled. */
async function crowd() {
  const canceled = [];
  const script = ({ abortSignal }) =>
    new Promise((_, reject) => abortSignal.addEventListener("abort", () => reject(canceled.push(1))));
  const { rig, model } = testRig({ script });
  const sessions = await Promise.all(Array.from({ length: SESSIONS }, () => rig.openSession()));
  for (const session of sessions) {
    await session.loop().append([user("Go."), assistant("Done. ".repeat(500)), user("More.")]);
  }
  return { rig, model, sessions, canceled };
}

/** How much `count()` grows in each turn of the event loop, until it has reached all sessions. */
async function growth(count) {
  const steps = [];
  for (let before = 0; before < SESSIONS; before = count()) {
    await settle();
    steps.push(count() - before);
  }
  return steps;
}

test.each([
  ["reviews", (session) => session.reviewPermission(LS)],
  ["compactions", (session) => session.compact().catch(() => {})],
])("a burst of %s starts over several turns of the event loop", async (_, start) => {
  const { model, sessions } = await crowd();
  sessions.forEach(start);
  expect(Math.max(...(await growth(() => model.calls.length)))).toBeLessThanOrEqual(128);
});

test("a rig closes all of its sessions at once, and cancels their runs over several turns", async () => {
  const { rig, model, sessions, canceled } = await crowd();
  const verdicts = sessions.map((session) => session.reviewPermission(LS));
  await growth(() => model.calls.length);
  const stopped = rig.shutdown();
  const late = sessions.at(-1).reviewPermission(LS);
  expect(Math.max(...(await growth(() => canceled.length)))).toBeLessThanOrEqual(128);
  await stopped;
  expect((await late).error.reason).toBe("closed");
  expect(new Set((await Promise.all(verdicts)).map(({ error }) => error.reason))).toEqual(
    new Set(["canceled"]),
  );
});
