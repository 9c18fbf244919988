import { memoryStore, permissionReviewHustle, titleHustle } from "hustle-runtime";
import { expect, onTestFinished, test, vi } from "vitest";
import { user } from "../support/messages.js";
import {
  agreeable,
  collect,
  gate,
  heldAt,
  interceptedStore,
  LS,
  rejection,
  settle,
  testRig,
} from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

function warnings() {
  const spy = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describeEachStore((newStorage) => {
  test("two processes that take turns and never let go always see the whole history, with no warning", async () => {
    const [connect, warned] = [await newStorage(), warnings()];
    const rigs = [testRig({ store: connect() }).rig, testRig({ store: connect() }).rig];
    const history = [];
    for (const turn of [0, 1, 1, 0, 1, 0, 0]) {
      const loop = (await rigs[turn].openSession({ id: "s", owner: "a" })).loop();
      expect(loop.messages).toEqual(history);
      history.push(user(`${history.length}`));
      await loop.append(history.slice(-1));
    }
    expect(warned).not.toHaveBeenCalled();
  });

  test("a session that was deleted elsewhere is not served, and a kept handle does not revive it", async () => {
    const connect = await newStorage();
    const [here, there] = [testRig({ store: connect() }).rig, testRig({ store: connect() }).rig];
    const kept = await here.openSession({ id: "s", owner: "a" });
    await kept.loop().append([user("secret")]);
    await there.deleteSession("s");
    expect(await rejection(here.restoreSession("s"))).toMatchObject({ reason: "not_found" });
    expect(await rejection(kept.loop().append([user("more")]))).toMatchObject({ reason: "fenced" });
    expect(await collect(there.listSessions())).toEqual([]);
    expect((await here.openSession({ id: "s", owner: "b" })).loop().messages).toEqual([]);
  });
});

test("opening in each request reads the journal only once", async () => {
  const inner = memoryStore();
  const first = testRig({ store: inner }).rig;
  await (await first.openSession({ id: "s" })).loop().append([user("a")]);
  const store = { ...inner, read: vi.fn(inner.read) };
  const { rig } = testRig({ store });
  for (const text of "bcd") await (await rig.openSession({ id: "s" })).loop().append([user(text)]);
  expect(store.read).toHaveBeenCalledOnce();
});

test.each([
  ["shutdown", (session) => session.shutdown()],
  ["await using", (session) => session[Symbol.asyncDispose]()],
])("%s ends one handle, and the last ends the session", async (_, letGo) => {
  const onClose = vi.fn();
  const { rig } = testRig({ onClose });
  const [first, second] = [await rig.openSession({ id: "s" }), await rig.openSession({ id: "s" })];
  const heard = [];
  first.on("reviewed", () => heard.push("first"));
  second.on("reviewed", () => heard.push("second"));
  void first.loop().append([user("not awaited")]);
  await letGo(first);
  await letGo(first);
  expect(second.loop().messages).toEqual([user("not awaited")]);
  expect(await rejection(first.loop().append([user("late")]))).toMatchObject({ reason: "closed" });
  expect((await first.reviewPermission(LS)).error.reason).toBe("closed");
  expect((await second.reviewPermission(LS)).decision).toBe("allow");
  expect([heard, onClose.mock.calls.length]).toEqual([["second"], 0]);
  await letGo(second);
  expect(onClose).toHaveBeenCalledOnce();
});

test("await using neither waits for a title nor cancels it, and nor does the next request", async () => {
  const [held, onClose, titles] = [gate(), vi.fn(), []];
  const { rig } = testRig({ onClose, script: heldAt(held, () => "Named"), hustles: [titleHustle()] });
  for (const text of ["first", "second"]) {
    const session = await rig.openSession({ id: "s" });
    session.on("title", ({ title }) => titles.push(title));
    await session.loop().append([user(text)]);
    await session[Symbol.asyncDispose]();
  }
  expect(onClose).not.toHaveBeenCalled();
  held.open();
  await settle();
  expect([(await rig.readSession("s")).title, titles]).toEqual(["Named", ["Named", "Named"]]);
  expect(onClose).toHaveBeenCalledOnce();
});

test("rig.on hears every session, with its id, and an owner hears only its own", async () => {
  const { rig } = testRig({ script: agreeable, hustles: [permissionReviewHustle()] });
  const heard = [];
  const off = rig.on("reviewed", ({ sessionId, owner, decision }) =>
    heard.push([sessionId, owner, decision]),
  );
  rig.forOwner("b").on("reviewed", ({ sessionId }) => heard.push(`b hears ${sessionId}`));
  const review = async (id, owner) => (await rig.openSession({ id, owner })).reviewPermission(LS);
  await review("1", "a");
  await review("2", "b");
  off();
  await review("1", "a");
  expect(heard).toEqual([["1", "a", "allow"], ["2", "b", "allow"], "b hears 2"]);
  expect(() => rig.on("titel", () => {})).toThrow("one of");
});

test("a fault is a process warning unless the session or the rig has a listener", async () => {
  const warned = warnings();
  const store = interceptedStore((types) => types.includes("Messages") && Promise.reject(new Error("down")));
  const { rig } = testRig({ store });
  const fail = async (id) => rejection((await rig.openSession({ id })).loop().append([user("a")]));
  expect(warned.mock.calls).toEqual([]);
  const unheard = await fail("1");
  expect(warned).toHaveBeenCalledExactlyOnceWith(unheard);

  const faults = [];
  rig.on("fault", (fault) => faults.push(fault));
  const { constructor, reason, message, cause, stack } = await fail("2");
  expect(faults).toHaveLength(1);
  expect(faults[0]).toBeInstanceOf(constructor);
  expect(faults[0]).toMatchObject({ sessionId: "2", reason, message, cause, stack });
  expect(warned).toHaveBeenCalledOnce();
});

test("a name finds the newest spawned loop that is still open, whichever of them close", async () => {
  const session = await testRig().rig.openSession();
  const [a, b, c, d] = [1, 2, 3, 4].map(() => session.spawnLoop("helper"));
  for (const [closed, newest] of [
    [c, d],
    [a, d],
    [d, b],
  ]) {
    await closed.close();
    expect(session.loop("helper")).toBe(newest);
  }
  await b.close();
  expect(() => session.loop("helper")).toThrow("Its loops are: assistant");
});
