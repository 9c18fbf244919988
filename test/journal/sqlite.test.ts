import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createInterface } from "node:readline";
import Sqlite from "better-sqlite3";
import { sqliteStore } from "hustle-runtime";
import { describe, expect, test } from "vitest";
import { DatabaseStore } from "../../src/journal/stores/database-store.js";
import { openSqliteFile } from "../../src/journal/stores/sqlite-file.js";
import { sqliteQueries } from "../../src/journal/stores/sqlite-queries.js";
import { projectRoot, run, script, tempFolder } from "../support/files.js";
import { user, workLog } from "../support/messages.js";
import { LS, rejection, testRig, testSession } from "../support/rig.js";

/** `HUSTLE_KILL_ROUNDS=200 npm test -- sqlite` is the long form. */
const KILL_ROUNDS = Number(process.env.HUSTLE_KILL_ROUNDS ?? 8);
const WRITER = `${projectRoot}test/support/sqlite-writer.js`;

async function storedSession() {
  const folder = tempFolder();
  const path = `${folder}/s.db`;
  const { rig, session } = await testSession({ store: sqliteStore(path), messages: workLog() });
  await session.compact();
  await rig.shutdown();
  return { folder, path, id: session.id };
}

const edit = (path, statement) => new Sqlite(path).exec(statement).close();
const opening = (path, id?) => rejection(testRig({ store: sqliteStore(path) }).rig.openSession({ id }));

test("the file is private, versioned and in WAL mode, and is made only on first use", async () => {
  const folder = tempFolder();
  const { rig } = testRig({ store: sqliteStore(`${folder}/s.db`) });
  expect(readdirSync(folder)).toEqual([]);
  await rig.openSession();
  expect(
    readdirSync(folder).map((name) => `${name} ${(statSync(`${folder}/${name}`).mode & 0o777).toString(8)}`),
  ).toEqual(["s.db 600", "s.db-shm 600", "s.db-wal 600"]);
  await rig.shutdown();
  const db = new Sqlite(`${folder}/s.db`);
  expect(["journal_mode", "user_version"].map((name) => db.pragma(name, { simple: true }))).toEqual([
    "wal",
    2,
  ]);
  db.close();
});

test("appends of many sessions share a commit", async () => {
  const commits = [];
  const commit = async (appends) => (
    commits.push(appends.length),
    appends.map(({ epoch, seq }) => ({ epoch, length: seq }))
  );
  const store = new DatabaseStore({ commit });
  await Promise.all(Array.from({ length: 64 }, (_, id) => store.append(`s${id}`, 1, 0, [{ type: "Title" }])));
  expect(commits).toEqual([64]);
});

test("commits are synced all the way to the disk, also after an opening that was not", () => {
  const db = openSqliteFile({ path: `${tempFolder()}/s.db`, readOnly: false });
  sqliteQueries(db).open("s", true, null, "");
  expect(["fullfsync", "synchronous"].map((name) => db.pragma(name, { simple: true }))).toEqual([1, 2]);
  db.close();
});

test("several processes can create one file at the same time", async () => {
  const path = `${tempFolder()}/s.db`;
  const source = `import { sqliteStore } from "hustle-runtime"; await sqliteStore("${path}").open("s" + process.pid, { create: true });`;
  const outcomes = await Promise.all([1, 2, 3, 4].map(() => script(source)));
  expect(outcomes.map(({ code, stderr }) => [code, stderr])).toEqual(Array(4).fill([0, ""]));
});

test.each([
  ["a gap", "DELETE FROM records WHERE seq = 1", "record 1: the record is missing"],
  ["a lost end", "DELETE FROM records WHERE seq = 4", "record 4: the record is missing"],
  [
    "a terminal without a start",
    "UPDATE records SET body = (SELECT body FROM records WHERE seq = 3) WHERE seq = 2",
    "never started",
  ],
  [
    "two terminals",
    "UPDATE records SET body = (SELECT body FROM records WHERE seq = 3) WHERE seq = 4",
    "ends twice",
  ],
  ["broken JSON", "UPDATE records SET body = substr(body, 1, 200) WHERE seq = 1", "not JSON"],
  ["an unknown record", `UPDATE records SET body = '{"type":"Other"}' WHERE seq = 1`, "type is unknown"],
])("a journal with %s is corrupt", async (_, damage, message) => {
  const { path, id } = await storedSession();
  edit(path, damage);
  expect(await opening(path, id)).toMatchObject({
    name: "StoreError",
    reason: "corrupt",
    message: expect.stringContaining(message),
  });
});

describe("a file that cannot be used gives a clear error, and is left as it was", () => {
  test.each([
    [
      "not a database",
      async () => `${tempFolder({ "s.db": "Dear diary, ".repeat(99) })}/s.db`,
      "not a SQLite database",
    ],
    [
      "another program's",
      async (path = `${tempFolder()}/s.db`) => (edit(path, "CREATE TABLE notes (text)"), path),
      "not a hustle-runtime store",
    ],
    [
      "a newer format",
      () => storedSession().then(({ path }) => (edit(path, "PRAGMA user_version = 3"), path)),
      "format version 3.*upgrade",
    ],
  ])("%s", async (_, makeFile, message) => {
    const path = await makeFile();
    const before = readFileSync(path);
    expect(await opening(path)).toMatchObject({
      reason: "unsupported_format",
      message: expect.stringMatching(message),
    });
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  test("a missing folder", async () => {
    expect((await opening(`${tempFolder()}/no/s.db`)).message).toContain("its folder does not exist");
  });

  test.each(["s.db", "new.db"])("a read-only folder (%s)", async (name) => {
    const { folder, path } = await storedSession();
    const before = readFileSync(path);
    chmodSync(path, 0o444);
    chmodSync(folder, 0o555);
    // Root may write anywhere, so the child gives that up once the thread has loaded its code.
    const { stdout } = await script(`
      import { sqliteStore } from "hustle-runtime";
      await sqliteStore("${tempFolder()}/warm.db").describe("s");
      if (process.getuid() === 0) process.setuid(65534);
      await sqliteStore("${folder}/${name}").open("s", { create: true }).catch((error) => console.log(error.reason, error.message));`);
    chmodSync(folder, 0o755);
    expect(stdout).toMatch(/^read_only .*read-only/);
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  test("a disk that takes no more", async () => {
    const path = `${tempFolder()}/s.db`;
    const { stdout } = await run("sh", [
      "-c",
      'ulimit -f 2000; exec "$@"',
      "sh",
      process.execPath,
      WRITER,
      path,
    ]);
    const lines = stdout.trim().split("\n");
    expect(lines.at(-1)).toMatch(/^disk_full .*full/);
    const session = await testRig({ store: sqliteStore(path) }).rig.restoreSession("s");
    expect(session.loop().messages).toHaveLength(Number(lines.at(-2)));
    await session.loop().append([user("There is room again.")]);
  });
});

test(
  `${KILL_ROUNDS} kills in mid-write lose nothing, and each leaves its run as interrupted`,
  { timeout: KILL_ROUNDS * 15_000 },
  async () => {
    const path = `${tempFolder()}/s.db`;
    for (let round = 1; round <= KILL_ROUNDS; round++) {
      const child = spawn(process.execPath, [WRITER, path], { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      let acknowledged = 0;
      let linesLeft = 1 + ((round * 7919) % 23);
      // The child does not wait for this reader, so the signal lands anywhere in a later write.
      for await (const line of createInterface(child.stdout)) {
        acknowledged = Number(line);
        if (--linesLeft === 0) child.kill("SIGKILL");
      }
      expect(await closed).toEqual([null, "SIGKILL"]);

      const { rig } = testRig({ store: sqliteStore(path) });
      const session = await rig.restoreSession("s");
      const numbers = session.loop().messages.map(({ content }) => parseInt(content));
      expect(numbers.length).toBeGreaterThanOrEqual(acknowledged);
      expect(numbers).toEqual(numbers.map((_, at) => at));
      expect(session.interrupted).toHaveLength(round);
      expect((await session.reviewPermission(LS)).decision).toBe("allow");
      await rig.shutdown();
    }
  },
);
