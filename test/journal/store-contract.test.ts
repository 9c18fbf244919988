import { expect, test } from "vitest";
import { rejection } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

const title = (text) => ({ type: "Title", text, by: "user" });
const create = { create: true };

async function readAll(store, id) {
  const records = [];
  for (let page; (page = await store.read(id, records.length)).length > 0;) records.push(...page);
  return records;
}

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
});
