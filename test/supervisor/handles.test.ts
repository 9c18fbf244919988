/** What a handle, and a rig, still do once they are shut down. */
import { createHarness, memoryStore } from "hustle-runtime";
import { expect, test, vi } from "vitest";
import { tempFolder } from "../support/files.js";
import { plainFormat } from "../support/formats.js";
import { assistant, user, workLog } from "../support/messages.js";
import {
  collect,
  gate,
  heldAt,
  httpError,
  interceptedStore,
  LS,
  rejection,
  settle,
  testRig,
  testSession,
} from "../support/rig.js";

test("a handle that has let go starts nothing, though another keeps the session", async () => {
  const { rig, session } = await testSession();
  await rig.openSession({ id: session.id });
  await session.shutdown();
  expect(() => session.spawnLoop("helper")).toThrow("shut down");
  expect(await rejection(session.setTitle("Late"))).toMatchObject({ reason: "closed" });
});

test.each([true, false])(
  "with drain: %s, one of two handles waits for its review, or does not",
  async (drain) => {
    const held = gate();
    const { rig, session } = await testSession({ script: heldAt(held) });
    await rig.openSession({ id: session.id });
    const [verdict, ended] = [session.reviewPermission(LS), vi.fn()];
    void session.shutdown({ drain }).then(ended);
    await held.reached;
    await settle();
    expect(ended).toHaveBeenCalledTimes(drain ? 0 : 1);
    held.open();
    expect((await verdict).decision).toBe("allow");
  },
);

test("idle() waits each time that there is work", async () => {
  const { session, loop } = await testSession();
  for (const count of [1, 2]) {
    void loop.sync(workLog(count));
    await session.idle();
    expect(loop.messages).toEqual(workLog(count));
  }
});

test("a listener hears what each run used, until it is removed", async () => {
  const { session, loop } = await testSession();
  const listener = vi.fn();
  const off = session.on("usage", listener);
  await session.reviewPermission(LS);
  off();
  await session.reviewPermission(LS);
  expect(listener.mock.calls).toMatchObject([
    [{ loopId: loop.id, usage: { inputTokens: expect.any(Number) } }],
  ]);
});

test("a rig that is shut down opens and deletes nothing", async () => {
  const { rig, session } = await testSession();
  await rig.shutdown();
  for (const attempt of [() => rig.openSession(), () => rig.deleteSession(session.id)]) {
    expect(await rejection(attempt())).toMatchObject({ reason: "closed" });
  }
  expect(await collect(rig.listSessions())).toHaveLength(1);
});

test.each([
  ["readSession", (rig, id) => rig.readSession(id)],
  ["audit", (rig, id) => collect(rig.audit(id))],
])("%s closes the store behind it after shutdown, and only then", async (_, read) => {
  const close = vi.fn(async () => {});
  const { rig, session } = await testSession({ store: { ...memoryStore(), close } });
  await read(rig, session.id);
  expect(close).not.toHaveBeenCalled();
  await rig.shutdown();
  await read(rig, session.id);
  expect(close).toHaveBeenCalledTimes(2);
});

test.each([
  ["deleted by its own rig", (rig) => rig.deleteSession("s")],
  [
    "found lost when it is opened again",
    async (rig, store) => {
      await testRig({ store }).rig.openSession({ id: "s" });
      await rig.openSession({ id: "s" });
    },
  ],
])("a session that is %s tells its own listeners, and not the rig's", async (_, lose) => {
  const store = memoryStore();
  const { rig } = testRig({ store });
  const heard = [];
  rig.on("fault", ({ reason }) => heard.push(`rig ${reason}`));
  (await rig.openSession({ id: "s" })).on("fault", ({ reason }) => heard.push(`session ${reason}`));
  await lose(rig, store);
  expect(heard).toEqual(["session fenced"]);
});

test("a takeover that a write runs into is the rig's news too", async () => {
  const store = memoryStore();
  const { rig, session, loop } = await testSession({ store });
  const listener = vi.fn();
  rig.on("fault", listener);
  await rig.openSession({ id: session.id });
  await testRig({ store }).rig.openSession({ id: session.id });
  await rejection(loop.append([user("Late.")]));
  expect(listener.mock.calls).toMatchObject([[{ reason: "fenced" }]]);
});

test("context() gives no view that lacks a write which failed", async () => {
  const store = interceptedStore((types) => types.includes("Messages") && Promise.reject(new Error("disk")));
  const { loop } = await testSession({ store });
  const [written, viewed] = await Promise.all([
    rejection(loop.append([user("Lost.")])),
    rejection(loop.context()),
  ]);
  expect(viewed).toBe(written);
});

test("a sync with no news costs no commit", async () => {
  const commit = vi.fn();
  const { loop } = await testSession({ store: interceptedStore(commit), messages: workLog(1) });
  commit.mockClear();
  await loop.sync(workLog(1));
  expect(commit).not.toHaveBeenCalled();
});

test("a stored session is opened for its owner alone", async () => {
  const store = memoryStore();
  await testRig({ store }).rig.openSession({ id: "s", owner: "a" });
  const { rig } = testRig({ store });
  expect(await rejection(rig.openSession({ id: "s", owner: "b" }))).toMatchObject({ reason: "wrong_owner" });
  expect((await rig.readSession("s", { owner: "a" })).owner).toBe("a");
});

test.each([
  ["gone", "does not exist"],
  ["file", "is not a folder"],
  ["file/below", "cannot be opened (ENOTDIR)"],
])("the workspace %s %s", async (name, problem) => {
  const workspace = `${tempFolder({ file: "" })}/${name}`;
  expect((await rejection(testRig().rig.openSession({ workspace }))).message).toContain(problem);
});

test("a root loop that the rig no longer defines stays stored, and is not opened", async () => {
  const store = memoryStore();
  const { session, model } = await testSession({ store, messages: [user("Kept.")] });
  const { rig } = testRig({ store, loops: [{ name: "renamed", model, contextWindow: 9000 }] });
  const restored = await rig.restoreSession(session.id);
  expect(() => restored.loop("assistant")).toThrow("Its loops are: renamed");
  expect((await rig.readSession(session.id)).loops[0].history).toEqual([user("Kept.")]);
});

test("an overflow of a call that has been overtaken compacts nothing", async () => {
  const { session, model } = await testSession();
  const harness = createHarness(session, { format: plainFormat });
  const [held, overflow] = [gate(), httpError(400, { message: "prompt is too long" })];
  const older = rejection(harness.send(workLog(), () => held.pass().then(() => Promise.reject(overflow))));
  await held.reached;
  await harness.send([...workLog(), user("Never mind.")], () => ({ message: assistant("Fine.") }));
  held.open();
  expect([await older, model.calls]).toEqual([overflow, []]);
});

test("a loop cannot be a primer twice", () => {
  expect(() => testRig({ primers: ["assistant", "assistant"] })).toThrow(/^primers/);
});
