import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createInterface } from "node:readline";
import { memoryStore } from "hustle-runtime";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { boundedStore } from "../../dist/journal/bounded-store.js";
import { deleteInactive } from "../../dist/journal/delete-inactive.js";
import { projectRoot, script } from "../support/files.js";
import { user } from "../support/messages.js";
import { rejection, testSession } from "../support/rig.js";
import { describeEachOldStore } from "./format-1/stores.js";
import { create, readAll, title } from "./support.js";

/** The folder of a built 0.1.0. */
const oldRelease = process.env.HUSTLE_TEST_OLD_RELEASE;
const LONG_AGO = "2001-01-01T00:00:00.000Z";

/** Runs `body` in a process of its own, with a `store` of that release. */
function inProcess(release, kind, location, body) {
  const source = `
    const { sqliteStore } = await import("${release}/dist/index.js");
    const { postgresStore } = await import("${release}/dist/postgres.js");
    const store = ${kind}Store(process.argv[1]);
    ${body}`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", source, location], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return {
    child,
    closed: once(child, "close"),
    lines: createInterface(child.stdout)[Symbol.asyncIterator](),
  };
}

describeEachOldStore((load, kind) => {
  test("is read without a migration, and migrated by the first writer", async () => {
    const { connect, version } = await load();
    const reader = connect({ readOnly: true });
    const before = await readAll(reader, "synced");
    expect(await reader.describe("synced")).not.toHaveProperty("updatedAt");
    expect(await rejection(reader.delete("synced"))).toMatchObject({ reason: "read_only" });
    expect(await version()).toBe(1);

    await Promise.all([1, 2, 3, 4].map(() => connect().open("synced", create)));
    expect(await version()).toBe(2);
    expect(await readAll(reader, "synced")).toEqual(before);
  });

  test("counts every session as used at the migration", async () => {
    const { connect, run } = await load();
    await run(`UPDATE sessions SET created_at = '${LONG_AGO}'`);
    const inactiveSince = new Date();
    const store = connect();
    expect(await deleteInactive(store, { inactiveSince })).toBe(0);
    expect(await deleteInactive(store, { inactiveSince: "9999-01-01" })).toBe(7);
  });

  test("stamps the appends of an old writer, and keeps it off the sessions that have moved on", async () => {
    const { connect, run } = await load();
    const store = connect();
    await store.open("binary", create);
    await run(`UPDATE sessions SET updated_at = '${LONG_AGO}'`);
    // What 0.1.0 sets when it appends, and when it opens.
    await run("UPDATE sessions SET length = length + 1 WHERE id = 'titled'");
    await run("UPDATE sessions SET epoch = 900 WHERE id = 'synced'");
    expect((await rejection(run("UPDATE sessions SET epoch = 901 WHERE id = 'binary'"))).message).toContain(
      "upgrade",
    );
    await deleteInactive(store, { inactiveSince: "2002-01-01" });
    expect(await store.list({ after: "" })).toMatchObject([{ id: "titled" }]);
  });

  test.skipIf(!oldRelease)("loses nothing of a running 0.1.0, which is fenced as ever", async () => {
    const { location, connect } = await load();
    const { lines } = inProcess(
      oldRelease,
      kind,
      location,
      `
      const { epoch } = await store.open("old", { create: true });
      try {
        for (let seq = 0; ; console.log(++seq)) await store.append("old", epoch, seq, [{ type: "Title", text: "" + seq, by: "user" }]);
      } catch (error) {
        console.log(error.reason);
      }
      await store.open("old", { create: true }).catch((error) => console.log(error.message));`,
    );
    const lengthOnceAt = async (goal) => {
      while (Number((await lines.next()).value) < goal);
    };
    await lengthOnceAt(20);
    const store = connect();
    const migrated = await store.describe("old");
    await lengthOnceAt(migrated.length + 200);
    const { length, updatedAt } = await store.open("old", create);
    const rest = [];
    for await (const line of lines) rest.push(line);

    expect(rest.splice(-2)).toEqual(["fenced", expect.stringContaining("upgrade hustle-runtime")]);
    expect(Number(rest.at(-1) ?? migrated.length + 200)).toBe(length);
    expect(await readAll(store, "old")).toEqual(Array.from({ length }, (_, seq) => title(`${seq}`)));
    expect(updatedAt > migrated.updatedAt).toBe(true);
  });

  /** Each kills a process whose migration has reached its last statement. */
  const killInMigration = {
    // With so small a cache, the new index spills into the WAL before it is committed.
    async sqlite({ location, run }) {
      await run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        INSERT INTO sessions (id, created_at, epoch, length) SELECT 'z' || i, '', 0, 0 FROM n`);
      const outcome = await script(`
        import Sqlite from "better-sqlite3";
        import { openSqliteFile } from "./dist/journal/stores/sqlite-file.js";
        const { pragma } = Sqlite.prototype;
        Sqlite.prototype.pragma = function (text, options) {
          if (text.startsWith("user_version =")) process.kill(process.pid, "SIGKILL");
          return pragma.call(this.exec("PRAGMA cache_size = 10"), text, options);
        };
        openSqliteFile({ path: "${location}", readOnly: false });`);
      expect(outcome).toEqual({ code: "SIGKILL", stdout: "", stderr: "" });
      expect(statSync(`${location}-wal`).size).toBeGreaterThan(0);
    },
    async postgres({ location, run }) {
      const holder = new pg.Client(location).on("error", () => {});
      await holder.connect();
      await holder.query("BEGIN; SELECT FROM hustle_format FOR UPDATE");
      const named = `${location}${location.includes("?") ? "&" : "?"}application_name=migrating`;
      const { child, closed } = inProcess(projectRoot, kind, named, `await store.describe("synced");`);
      const connections =
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'migrating'";
      while ((await run(`${connections} AND wait_event = 'transactionid'`)).length === 0);
      child.kill("SIGKILL");
      expect(await closed).toEqual([null, "SIGKILL"]);
      // The server finishes what a dead client has sent, so the lock is held until its last connection is gone.
      while ((await run(connections)).length > 0);
      await holder.end();
    },
  };

  test("is whole after a kill in mid-migration, and migrates the next time", async () => {
    const old = await load();
    const records = await old.run("SELECT * FROM records ORDER BY session, seq");
    await killInMigration[kind](old);
    expect(await old.version()).toBe(1);
    expect((await old.run("SELECT * FROM sessions LIMIT 1"))[0]).not.toHaveProperty("updated_at");

    expect(await old.connect().describe("synced")).toHaveProperty("updatedAt");
    expect(await old.run("SELECT * FROM records ORDER BY session, seq")).toEqual(records);
  });
});

test("a store written for 0.1.0 serves sessions, and is told what deletion by age needs", async () => {
  const { deleteInactive: _, ...store } = memoryStore();
  const { rig, session } = await testSession({ store, messages: [user("Hello")] });
  expect((await rig.readSession(session.id)).loops[0].history).toEqual([user("Hello")]);
  const error = await rejection(deleteInactive(boundedStore(store, 1000), { inactiveSince: new Date() }));
  expect(error.message).toContain("needs a deleteInactive method");
});

test.each([undefined, "soon", new Date(NaN), 30])("%s is no time to delete by", async (inactiveSince) => {
  expect(await rejection(deleteInactive(memoryStore(), { inactiveSince }))).toMatchObject({
    reason: "invalid_input",
    message: expect.stringContaining("inactiveSince"),
  });
});
