import { copyFileSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { sqliteStore } from "hustle-runtime";
import { expect, onTestFinished, test, vi } from "vitest";
import { run, tempFolder } from "../support/files.js";
import { rejection } from "../support/rig.js";
import { closedAfterTest } from "../support/stores.js";
import { create, readAll, title } from "./support.js";

async function oneSession() {
  const path = `${tempFolder()}/s.db`;
  const store = closedAfterTest(sqliteStore(path));
  const { epoch } = await store.open("s", create);
  await store.append("s", epoch, 0, [title("Never push")]);
  return { path, store, epoch };
}

/** Another process looks, because closing a file here would drop the locks that SQLite holds on it. */
const isOnDisk = async (path, text) => (await run("grep", ["-qF", text, path, `${path}-wal`])).code === 0;

function longReader(path) {
  const db = new Sqlite(path, { readonly: true });
  onTestFinished(() => void db.close());
  db.exec("BEGIN").prepare("SELECT count(*) FROM records").get();
  return () => db.exec("COMMIT");
}

test.each([
  ["delete", (store) => store.delete("s")],
  ["deleteInactive", (store) => store.deleteInactive({ inactiveSince: "9999-01-01T00:00:00.000Z" })],
])("text is gone from the file and the WAL when %s resolves", async (_, remove) => {
  const { path, store } = await oneSession();
  expect(await isOnDisk(path, "Never push")).toBe(true);
  await remove(store);
  expect(await isOnDisk(path, "Never push")).toBe(false);
});

test("sessions that share pages leave no copies behind, harm no other, and their space is used again", async () => {
  const path = `${tempFolder()}/s.db`;
  const store = closedAfterTest(sqliteStore(path));
  const live = [];
  let opened = 0;
  const sizes = [];
  for (let round = 0; round < 12; round++) {
    while (live.length < 20) live.push({ ...(await store.open(`<${opened++}>`, create)), records: [] });
    const writes = fc.sample(fc.noBias(fc.tuple(fc.nat(19), fc.integer({ min: 1, max: 150 }))), {
      seed: round,
      numRuns: 1500,
    });
    await Promise.all(
      writes.map(([at, size]) => {
        const { id, epoch, records } = live[at];
        return store.append(id, epoch, records.push(title(id.repeat(size))) - 1, records.slice(-1));
      }),
    );
    for (const { id } of live.splice(0, 10)) {
      await store.delete(id);
      expect([id, await isOnDisk(path, id.repeat(2))]).toEqual([id, false]);
    }
    sizes.push(statSync(path).size);
  }
  for (const { id, records } of live) expect(await readAll(store, id)).toEqual(records);
  expect(sizes[11]).toBeLessThan(sizes[5] * 1.2);
});

test("a deletion waits for a reader, while other sessions go on", async () => {
  const { path, store } = await oneSession();
  const finishReading = longReader(path);
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const deleted = store.delete("s");
  const { epoch } = await store.open("other", create);
  await store.append("other", epoch, 0, [title("meanwhile")]);
  expect(await isOnDisk(path, "Never push")).toBe(true);
  finishReading();
  await deleted;
  expect(await isOnDisk(path, "Never push")).toBe(false);
});

test("a deletion says so if a reader never lets go of the text", async () => {
  const { path, store } = await oneSession();
  const finishReading = longReader(path);
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 5000));
  const error = await rejection(store.delete("s")).finally(() => clock.mockRestore());
  expect(error).toMatchObject({ reason: "timeout", message: expect.stringContaining("delete again") });
  finishReading();
  await store.delete("s");
  expect(await isOnDisk(path, "Never push")).toBe(false);
});

test("the WAL shrinks after a long reader", async () => {
  const { path, store, epoch } = await oneSession();
  const finishReading = longReader(path);
  await store.append("s", epoch, 1, Array(24).fill(title("x".repeat(1 << 20))));
  expect(statSync(`${path}-wal`).size >> 20).toBeGreaterThanOrEqual(24);
  finishReading();
  for (const seq of [25, 26]) await store.append("s", epoch, seq, [title("more")]);
  expect(statSync(`${path}-wal`).size >> 20).toBeLessThanOrEqual(8);
});

test.each([
  ["is deleted", (path) => rmSync(path)],
  ["loses its WAL", (path) => rmSync(`${path}-wal`)],
  ["is replaced", (path) => (renameSync(path, `${path}.old`), copyFileSync(`${path}.old`, path))],
])("nothing is acknowledged once the file %s", async (_, damage) => {
  const { path, store, epoch } = await oneSession();
  damage(path);
  for (const records of [[title("lost")], []]) {
    expect(await rejection(store.append("s", epoch, 1, records))).toMatchObject({
      reason: "unavailable",
      message: expect.stringContaining("deleted, moved or replaced"),
    });
  }
});

test("a check of the epoch writes nothing, and needs no lock", async () => {
  const { path, store, epoch } = await oneSession();
  const before = readFileSync(`${path}-wal`);
  const writer = new Sqlite(path).exec("BEGIN IMMEDIATE");
  await store.append("s", epoch, 1, []);
  expect(readFileSync(`${path}-wal`).equals(before)).toBe(true);
  writer.close();
});
