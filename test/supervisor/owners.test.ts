import { expect, test, vi } from "vitest";
import { user } from "../support/messages.js";
import { collect, rejection, testRig } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

const TOMORROW = new Date(Date.now() + 86_400_000);
const idsOf = async (sessions) => (await collect(sessions.listSessions())).map(({ id }) => id);

describeEachStore((newStorage) => {
  test("forOwner reaches no session of another's, or of nobody's, and disturbs none", async () => {
    const { rig } = testRig({ store: (await newStorage())() });
    const others = [await rig.openSession({ id: "b1", owner: "b" }), await rig.openSession({ id: "none" })];
    const mine = rig.forOwner("a");
    expect((await mine.openSession({ id: "a1" })).owner).toBe("a");
    for (const { id } of others) {
      for (const attempt of [
        () => mine.openSession({ id }),
        () => mine.restoreSession(id),
        () => mine.readSession(id),
        () => mine.forkSession(id),
        () => mine.deleteSession(id),
        () => collect(mine.audit(id)),
      ]) {
        expect(await rejection(attempt())).toMatchObject({ reason: "wrong_owner" });
      }
    }
    expect(await rejection(mine.openSession({ id: "b1", owner: "b" }))).toMatchObject({
      reason: "invalid_input",
    });
    expect(await idsOf(mine)).toEqual(["a1"]);
    await mine.deleteSession("missing");
    expect(await mine.deleteSessions({ inactiveSince: TOMORROW })).toBe(1);
    expect(await idsOf(rig)).toEqual(["b1", "none"]);
    for (const session of others) await session.loop().append([user("Still mine.")]);
  });

  test("deleteSessions ends those that are in memory, and leaves the active ones", async () => {
    const onClose = vi.fn();
    const { rig } = testRig({ store: (await newStorage())(), onClose });
    const session = await rig.openSession({ id: "s" });
    await session.loop().append([user("secret")]);
    expect(await rig.deleteSessions({ inactiveSince: "2020-01-01" })).toBe(0);
    expect(await rig.deleteSessions({ inactiveSince: TOMORROW })).toBe(1);
    expect(onClose).toHaveBeenCalledOnce();
    expect(await rejection(session.loop().context())).toMatchObject({ reason: "fenced" });
    expect((await rig.openSession({ id: "s" })).loop().messages).toEqual([]);
  });
});

test.each([undefined, null, ""])("an owner that is %j is refused everywhere", async (owner) => {
  const { rig } = testRig();
  await rig.openSession({ id: "s", owner: "a" });
  for (const attempt of [
    () => rig.openSession({ id: "s", owner }),
    () => rig.restoreSession("s", { owner }),
    () => rig.forkSession("s", { owner }),
    () => rig.deleteSessions({ inactiveSince: TOMORROW, owner }),
    () => collect(rig.listSessions({ owner })),
    async () => rig.forOwner(owner),
  ]) {
    expect(await rejection(attempt())).toMatchObject({
      reason: "invalid_input",
      message: expect.stringMatching(/^owner /),
    });
  }
  expect(await idsOf(rig)).toEqual(["s"]);
});
