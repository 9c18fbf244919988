import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { chmodSync } from "node:fs";
import { createInterface } from "node:readline";
import { postgresStore } from "hustle-runtime/postgres";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { projectRoot, run, script, tempFolder } from "../support/files.js";
import { user } from "../support/messages.js";
import { rejection, testRig, testSession } from "../support/rig.js";
import { closedAfterTest, freshDatabase, postgresServer, sql } from "../support/stores.js";

/** The folder with initdb and pg_ctl, for the test that needs a server of its own to restart. */
const postgresPrograms = process.env.HUSTLE_TEST_POSTGRES_BIN;
/** `HUSTLE_RESTART_ROUNDS=20 npm test -- postgres.test` is the long form. */
const RESTART_ROUNDS = Number(process.env.HUSTLE_RESTART_ROUNDS ?? 3);

describe.skipIf(!postgresServer)("a PostgreSQL store", () => {
  test("creates its schema safely when many start at once", async () => {
    const url = await freshDatabase();
    const heads = await Promise.all(
      Array.from({ length: 12 }, () => closedAfterTest(postgresStore(url)).open("s", { create: true })),
    );
    expect(new Set(heads.map(({ epoch }) => epoch)).size).toBe(12);
  });

  test("repeats an append whose answer was lost, without doubling it, and leaves the host's pool open", async () => {
    const pool = new pg.Pool({ connectionString: await freshDatabase() }).on("error", () => {});
    let dropNextAnswer = false;
    async function query(text, values) {
      const result = await pool.query(text, values);
      if (!dropNextAnswer) return result;
      dropNextAnswer = false;
      throw new Error("Connection terminated unexpectedly");
    }
    const { rig, session, loop } = await testSession({ store: postgresStore({ query }) });
    dropNextAnswer = true;
    await loop.append([user("once")]);
    await rig.shutdown();
    expect((await rig.readSession(session.id)).loops[0].history).toEqual([user("once")]);
    await pool.end();
  });

  test("keeps any text in a database whose encoding lacks it", async () => {
    const url = await freshDatabase("TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C'");
    const { rig } = testRig({ store: postgresStore(url) });
    const texts = ["café", "\\日本 😀 café"];
    const sessions = await Promise.all(texts.map(() => rig.openSession()));
    await Promise.all(sessions.map((session, at) => session.loop().append([user(texts[at])])));
    const stored = await Promise.all(sessions.map(({ id }) => rig.readSession(id)));
    expect(stored.map(({ loops }) => loops[0].history[0].content)).toEqual(texts);
  });

  test("refuses a newer format", async () => {
    const url = await freshDatabase();
    await closedAfterTest(postgresStore(url)).describe("s");
    await sql(url, "UPDATE hustle_format SET version = 3");
    expect(await rejection(testRig({ store: postgresStore(url) }).rig.openSession())).toMatchObject({
      reason: "unsupported_format",
    });
  });

  test("lets a script end without shutdown", async () => {
    const url = await freshDatabase();
    await closedAfterTest(postgresStore(url)).describe("s");
    // Idle connections end by themselves after a while, so an exit alone would prove nothing.
    const source = `
      import { postgresStore } from "hustle-runtime/postgres";
      await postgresStore("${url}").open("s", { create: true });
      setImmediate(() => setImmediate(() => console.log("kept alive")).unref());`;
    expect(await script(source)).toEqual({ code: 0, stdout: "", stderr: "" });
  });
});

test("a server that has never answered gives a clear error at once", async () => {
  const error = await rejection(
    testRig({ store: postgresStore(`postgres:///db?host=${tempFolder()}`) }).rig.openSession(),
  );
  expect(error).toMatchObject({
    name: "StoreError",
    reason: "unavailable",
    message: expect.stringMatching(/PostgreSQL.*ENOENT/),
  });
});

async function ownServer() {
  const folder = tempFolder();
  chmodSync(folder, 0o777);
  // PostgreSQL refuses to run as root.
  const options = { cwd: folder, ...(process.getuid() === 0 && { uid: 65534, gid: 65534 }) };
  const call = async (program, ...args) =>
    expect(await run(`${postgresPrograms}/${program}`, ["-D", "data", ...args], options)).toMatchObject({
      code: 0,
    });
  // The machine stays up, so syncing adds nothing, and on a busy disk a recovery could outlast the store's patience.
  const settings = `--options=-k ${folder} -h '' -c fsync=off`;
  const control = (action) => call("pg_ctl", "--wait", "--mode=immediate", "--log=log", settings, action);
  await call("initdb", "--auth=trust", "--username=postgres", "--no-sync");
  await control("start");
  onTestFinished(() => control("stop"));
  return { url: `postgres://postgres@/postgres?host=${folder}`, crashAndRestart: () => control("restart") };
}

test.skipIf(!postgresPrograms)(
  `four processes pass 1,000 sessions around, through ${RESTART_ROUNDS} kills and server crashes`,
  { timeout: 60_000 + RESTART_ROUNDS * 40_000 },
  async () => {
    const { url, crashAndRestart } = await ownServer();
    const reports = new EventTarget();
    const [acknowledged, failures, members] = [[], new Map(), []];
    let started = 0;
    function startMember() {
      const child = spawn(
        process.execPath,
        // Each takeover is a fault in the process that lost, and thousands are meant to happen.
        ["--no-warnings", `${projectRoot}test/support/fleet-member.js`, url, String(started++), "1000"],
        { stdio: ["ignore", "pipe", "inherit"] },
      );
      members.push({ child, closed: once(child, "close") });
      onTestFinished(() => void child.kill("SIGKILL"));
      createInterface(child.stdout).on("line", (line) => {
        const { id, content, failure } = JSON.parse(line);
        if (failure) failures.set(failure, (failures.get(failure) ?? 0) + 1);
        else acknowledged.push({ id, content });
        reports.dispatchEvent(new Event("report"));
      });
      return once(child.stdout, "data");
    }
    async function killMember() {
      const { child, closed } = members.shift();
      child.kill("SIGKILL");
      expect(await closed).toEqual([null, "SIGKILL"]);
    }
    async function afterMoreWrites(count) {
      const goal = acknowledged.length + count;
      for await (const _ of on(reports, "report")) if (acknowledged.length >= goal) return;
    }

    await Promise.all([1, 2, 3, 4].map(startMember));
    for (let round = 0; round < RESTART_ROUNDS; round++) {
      await afterMoreWrites(1500);
      await killMember().then(startMember);
      await afterMoreWrites(1500);
      await crashAndRestart();
    }
    await afterMoreWrites(1500);
    while (members.length > 0) await killMember();

    const { rig } = testRig({ store: postgresStore(url) });
    const ids = [...new Set(acknowledged.map(({ id }) => id))];
    const stored = new Map();
    for (const id of ids) {
      stored.set(
        id,
        (await rig.restoreSession(id)).loop().messages.map(({ content }) => content),
      );
    }
    expect(ids).toHaveLength(1000);
    expect(acknowledged.filter(({ id, content }) => !stored.get(id).includes(content))).toEqual([]);
    // A doubled record, or one from a stale writer, would stand at another position than it says.
    expect(
      [...stored.values()].flatMap((contents) => contents.filter((content, at) => parseInt(content) !== at)),
    ).toEqual([]);
    expect([...failures.keys()]).toEqual(["fenced"]);
  },
);
