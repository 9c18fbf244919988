import { memoryStore } from "hustle-runtime";
import { describe, expect, test } from "vitest";
import { user } from "../support/messages.js";
import { collect, LS, rejection, testRig } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

describe.each([
  ["is deleted", false],
  ["gives way to another owner's", true],
])("a session that %s while it is read is not found", (_, isReplaced) => {
  test.each(
    Object.entries({
      readSession: (mine) => mine.readSession("s"),
      restoreSession: (mine) => mine.restoreSession("s"),
      forkSession: (mine) => mine.forkSession("s"),
      audit: (mine) => collect(mine.audit("s")),
      verdicts: (mine) => collect(mine.verdicts("s")),
    }),
  )("by %s", async (_, attempt) => {
    const store = memoryStore();
    const { rig: elsewhere } = testRig({ store });
    async function useAs(owner) {
      const session = await elsewhere.openSession({ id: "s", owner });
      await session.loop().append([user(`A secret of ${owner}`)]);
      await session.reviewPermission(LS);
    }
    async function read(id, seq) {
      await elsewhere.deleteSession("s");
      if (isReplaced) await useAs("b");
      return store.read(id, seq);
    }
    await useAs("a");
    const mine = testRig({ store: { ...store, read } }).rig.forOwner("a");
    expect(await rejection(attempt(mine))).toMatchObject({ reason: "not_found" });
  });
});

describeEachStore((newStorage) => {
  test("deleteSessions takes the latest Date, and just the owners that openSession takes", async () => {
    const { rig } = testRig({ store: (await newStorage())() });
    const inactiveSince = new Date(8.64e15);
    for (const owner of [" ", "\ufffd"]) await rig.openSession({ owner });
    // PostgreSQL would be sent half a character as U+FFFD.
    expect(await rejection(rig.deleteSessions({ inactiveSince, owner: "\ud800" }))).toMatchObject({
      reason: "invalid_input",
    });
    expect(await rig.forOwner(" ").deleteSessions({ inactiveSince })).toBe(1);
  });
});
