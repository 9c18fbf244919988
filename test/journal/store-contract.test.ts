import { expect, test } from "vitest";
import { deleteInactive } from "../../dist/journal/delete-inactive.js";
import { rejection } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";
import { create, readAll, setDay, title } from "./support.js";

describeEachStore((newStorage) => {
  test("creates a session only when asked to", async () => {
    const store = (await newStorage())();
    expect(await store.open("s", { create: false })).toBeUndefined();
    expect(await store.describe("s")).toBeUndefined();
    const { epoch, ...info } = await store.open("s", { create: true, owner: "o" });
    expect(epoch).toBeTypeOf("number");
    expect(info).toStrictEqual({
      id: "s",
      owner: "o",
      length: 0,
      createdAt: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/),
      updatedAt: info.createdAt,
    });
    expect(await store.describe("s")).toStrictEqual(info);
  });

  test("reads back in pages, from another connection and after close", async () => {
    const connect = await newStorage();
    const store = connect();
    const { epoch } = await store.open("s", create);
    const records = Array.from({ length: 700 }, (_, at) =>
      title(at % 100 === 0 ? "x".repeat(400_000) : `t${at}`),
    );
    await store.append("s", epoch, 0, records.slice(0, 1));
    await store.append("s", epoch, 1, records.slice(1));
    await store.close();
    expect((await store.read("s", 0)).length).toBeLessThan(700);
    expect(await readAll(connect(), "s")).toEqual(records);
  });

  test("takes a repeated append as done, and refuses a gap", async () => {
    const store = (await newStorage())();
    const { epoch } = await store.open("s", create);
    const append = () => store.append("s", epoch, 0, [title("a"), title("b")]);
    await Promise.all([append(), append()]);
    await append();
    expect(await rejection(store.append("s", epoch, 3, [title("c")]))).toMatchObject({ reason: "corrupt" });
    expect(await readAll(store, "s")).toEqual([title("a"), title("b")]);
  });

  test("fences an old epoch, without harm to the others in its commit", async () => {
    const connect = await newStorage();
    const store = connect();
    const [old, other] = [await store.open("s", create), await store.open("other", create)];
    const current = await connect().open("s", { create: false });
    expect(current.epoch).toBeGreaterThan(old.epoch);
    const outcomes = await Promise.allSettled([
      store.append("s", old.epoch, 0, [title("old")]),
      store.append("s", current.epoch, 0, [title("new")]),
      store.append("other", other.epoch, 0, [title("other")]),
    ]);
    expect(outcomes.map(({ status, reason }) => reason?.reason ?? status)).toEqual([
      "fenced",
      "fulfilled",
      "fulfilled",
    ]);
    expect(await readAll(store, "s")).toEqual([title("new")]);
  });

  test("erases a deleted session, and keeps its writer fenced even when the id is used again", async () => {
    const store = (await newStorage())();
    const { epoch } = await store.open("s", create);
    await store.append("s", epoch, 0, [title("a")]);
    await store.delete("s");
    await store.delete("s");
    expect(await rejection(store.append("s", epoch, 1, [title("b")]))).toMatchObject({ reason: "fenced" });
    await store.open("s", create);
    expect(await rejection(store.append("s", epoch, 0, [title("b")]))).toMatchObject({ reason: "fenced" });
    expect(await readAll(store, "s")).toEqual([]);
  });

  test("fences nobody for the wrong owner", async () => {
    const store = (await newStorage())();
    const { epoch } = await store.open("s", { create: true, owner: "a" });
    expect(await store.open("s", { create: true, owner: "b" })).toBeUndefined();
    await store.append("s", epoch, 0, [title("still mine")]);
    expect((await store.open("s", create)).owner).toBe("a");
  });

  test("lists sessions in pages, by owner", async () => {
    const store = (await newStorage())();
    const ids = Array.from({ length: 300 }, (_, at) => `${at % 2 ? "S" : "s'; --"}${at}`);
    await Promise.all(
      ids.map((id, at) => store.open(id, { create: true, owner: at < 3 ? "few" : undefined })),
    );
    const first = await store.list({ after: "" });
    const second = await store.list({ after: first.at(-1).id });
    expect([...first, ...second].map(({ id }) => id)).toEqual(ids.toSorted());
    expect((await store.list({ owner: "few", after: "" })).map(({ id }) => id)).toEqual(
      ids.slice(0, 3).sort(),
    );
  });

  test("keeps many sessions' concurrent appends apart", async () => {
    const connect = await newStorage();
    const stores = [connect(), connect()];
    await Promise.all(
      Array.from({ length: 40 }, async (_, at) => {
        const [id, store] = [`s${at}`, stores[at % 2]];
        const { epoch } = await store.open(id, create);
        const records = Array.from({ length: 6 }, (_, seq) => title(`${id}\n${seq}`));
        for (const seq of [0, 2, 4]) await store.append(id, epoch, seq, records.slice(seq, seq + 2));
        expect(await readAll(store, id)).toEqual(records);
      }),
    );
  });

  test("takes an append of no records as a check of the epoch, and as no use", async () => {
    const store = (await newStorage())();
    setDay(1);
    const { epoch } = await store.open("s", create);
    await store.append("s", epoch, 0, [title("a")]);
    const before = await store.describe("s");
    setDay(2);
    await store.append("s", epoch, 1, []);
    await store.append("s", epoch, 0, []);
    expect(await store.describe("s")).toEqual(before);
    const next = await store.open("s", create);
    expect(await rejection(store.append("s", epoch, 1, []))).toMatchObject({ reason: "fenced" });
    await store.delete("s");
    expect(await rejection(store.append("s", next.epoch, 1, []))).toMatchObject({ reason: "fenced" });
  });

  test("counts only an append as use, and never lets that time go back", async () => {
    const store = (await newStorage())();
    const first = setDay(1);
    await store.open("s", create);
    const second = setDay(2);
    const { epoch, updatedAt } = await store.open("s", create);
    expect(updatedAt).toBe(first);
    await store.append("s", epoch, 0, [title("a")]);
    setDay(3);
    await store.read("s", 0);
    await store.append("s", epoch, 0, [title("a")]);
    setDay(1);
    await store.append("s", epoch, 1, [title("b")]);
    expect(await store.list({ after: "" })).toMatchObject([{ createdAt: first, updatedAt: second }]);
  });

  test("deletes the sessions that are inactive, of one owner or of all", async () => {
    const store = (await newStorage())();
    setDay(1);
    const owners = { a: "x", b: "y", c: undefined, used: "x" };
    const epochs = {};
    for (const [id, owner] of Object.entries(owners)) {
      epochs[id] = (await store.open(id, { create: true, owner })).epoch;
      await store.append(id, epochs[id], 0, [title(id)]);
    }
    const inactiveSince = setDay(2);
    await store.append("used", epochs.used, 1, [title("again")]);
    const deleted = [];
    expect(await deleteInactive(store, { inactiveSince, owner: "x" }, (id) => deleted.push(id))).toBe(1);
    expect(deleted).toEqual(["a"]);
    expect(await deleteInactive(store, { inactiveSince: new Date(inactiveSince) })).toBe(2);
    expect(await store.list({ after: "" })).toMatchObject([{ id: "used", length: 2 }]);
    expect(await rejection(store.append("a", epochs.a, 1, [title("late")]))).toMatchObject({
      reason: "fenced",
    });
  });

  test("deletes in pages, and never a session whose append it has acknowledged", async () => {
    const connect = await newStorage();
    const [store, pruner] = [connect(), connect()];
    setDay(1);
    const heads = await Promise.all(Array.from({ length: 1200 }, (_, at) => store.open(`s${at}`, create)));
    await pruner.describe("s0");
    const inactiveSince = setDay(2);
    const kept = [];
    const use = ({ id, epoch }) =>
      store.append(id, epoch, 0, [title(id)]).then(
        () => kept.push(id),
        (error) => expect(error.reason).toBe("fenced"),
      );
    await use(heads[0]);
    const pruning = deleteInactive(pruner, { inactiveSince });
    for (const head of heads.slice(-100)) await use(head);
    expect(await pruning).toBe(heads.length - kept.length);
    expect((await store.list({ after: "" })).map(({ id }) => id)).toEqual(kept.sort());
  });

  test("shows all of a large append or none, when its writer is fenced on the way", async () => {
    const connect = await newStorage();
    const [store, rival] = [connect(), connect()];
    const { epoch } = await store.open("s", create);
    await rival.describe("s");
    const records = Array.from({ length: 40 }, (_, at) => title(String(at).repeat(400_000)));
    const landing = store.append("s", epoch, 0, records).then(
      () => records,
      (error) => (expect(error.reason).toBe("fenced"), []),
    );
    await store.describe("s");
    const next = await rival.open("s", create);
    const landed = await landing;
    expect([next.length, (await readAll(rival, "s")).length]).toEqual([landed.length, landed.length]);
    await rival.append("s", next.epoch, next.length, [title("next")]);
    expect(await readAll(store, "s")).toEqual([...landed, title("next")]);
  });

  test("keeps bytes and URLs in any record that is marked as binary", async () => {
    const store = (await newStorage())();
    const { epoch } = await store.open("s", create);
    const messages = [{ role: "user", content: [{ image: Uint8Array.of(7), data: new URL("a:b") }] }];
    await store.append("s", epoch, 0, [{ type: "Other", messages, binary: true }]);
    expect(await readAll(store, "s")).toStrictEqual([{ type: "Other", messages, binary: true }]);
  });
});
