import { readdirSync, readFileSync } from "node:fs";
import { sqliteStore } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { node, tempFolder } from "../support/files.js";
import { workLog } from "../support/messages.js";
import { gate, heldAt, httpError, LS, testRig } from "../support/rig.js";
import { freshDatabase, postgresServer } from "../support/stores.js";

const hustle = (...args) => node(["dist/cli/main.js", ...args]);
const usage = { inputTokens: 9000, outputTokens: 7 };

async function liveStore(location, openStore) {
  const held = gate();
  const script = [{ text: "Summary.", usage }, httpError(401), { ...assessment(), usage }, heldAt(held)];
  const { rig } = testRig({ store: openStore(location), script });
  const [a, b] = [await rig.openSession({ id: "a", owner: "x\u202e|y" }), await rig.openSession({ id: "b" })];
  await Promise.all([a.setTitle("Build fix"), a.loop().append(workLog())]);
  await a.compact();
  for (const session of [a, b]) await session.reviewPermission(LS);
  void a.reviewPermission(LS);
  await held.reached;
  return { rig, a };
}

for (const [kind, newLocation, openStore] of [
  ["SQLite", async () => `${tempFolder()}/s.db`, sqliteStore],
  ["PostgreSQL", freshDatabase, postgresStore],
]) {
  describe.skipIf(kind === "PostgreSQL" && !postgresServer)(`on ${kind}`, () => {
    test("it lists sessions and runs as tables or JSON, and fences no writer", async () => {
      const location = await newLocation();
      const { a } = await liveStore(location, openStore);
      const sessions = await hustle("sessions", location);
      expect(sessions).toMatchObject({ code: 0, stderr: "" });
      expect(sessions.stdout).toMatch(/\| a +\| x\\u202e\\\|y \| 20\S+ \| +9 \| +3 \| +1 \| Build fix \|/);

      const { stdout } = await hustle("audit", location, "a");
      expect(stdout).toMatch(
        /context\.compact +\| completed +\| - +\| +\d+ \| +9000 \| +7 \|\n.*failed +\| inference: provider_error .*\n.*interrupted/,
      );
      const report = JSON.parse((await hustle("audit", location, "--json")).stdout);
      expect(report.runs.map(({ sessionId, status }) => `${sessionId} ${status}`)).toEqual([
        "a completed",
        "a failed",
        "a interrupted",
        "b completed",
      ]);
      expect(report.totals).toMatchObject([
        { hustle: "context.compact", runs: 1, ...usage },
        { hustle: "permission.review", runs: 2, failed: 1, unmetered: 1, ...usage },
      ]);

      const owned = (await hustle("sessions", location, "--json", "--owner", "x\u202e|y")).stdout;
      expect([owned.includes("\u202e"), JSON.parse(owned)]).toMatchObject([
        false,
        [{ id: "a", owner: "x\u202e|y" }],
      ]);
      expect(await hustle("audit", location, "c\u001b[2J")).toEqual({
        code: 1,
        stdout: "",
        stderr: "hustle: There is no session c\\u001b[2J\n",
      });
      await a.setTitle("Still mine");
    });

    test("it creates no store", async () => {
      const location = await newLocation();
      for (const _ of [1, 2]) {
        expect(await hustle("sessions", location)).toMatchObject({
          code: 1,
          stderr: expect.stringMatching(/missing|holds no/),
        });
      }
    });
  });
}

test("it leaves a closed SQLite file as it was", async () => {
  const folder = tempFolder();
  await (await liveStore(`${folder}/s.db`, sqliteStore)).rig.shutdown();
  const before = readFileSync(`${folder}/s.db`);
  expect((await hustle("audit", `${folder}/s.db`)).code).toBe(0);
  expect(readFileSync(`${folder}/s.db`).equals(before)).toBe(true);
  await hustle("audit", `${folder}/other.db`);
  expect(readdirSync(folder)).not.toContain("other.db");
});

test.each([
  [[]],
  [["list", "s.db"]],
  [["sessions"]],
  [["sessions", "s.db", "more"]],
  [["audit", "s.db", "--jsno"]],
])("%j is wrong usage", async (args) => {
  expect(await hustle(...args)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("Try hustle --help"),
  });
});

test("--help explains it, and an error never shows a password", async () => {
  expect(await hustle("--help")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("hustle audit STORE [SESSION]"),
  });
  for (const scheme of ["postgres", "mysql"]) {
    const { code, stderr } = await hustle("sessions", `${scheme}://me:HUSH@/db?host=${tempFolder()}`);
    expect([code, stderr.includes("HUSH")]).toEqual([1, false]);
  }
});
