import { readdirSync, readFileSync } from "node:fs";
import { sqliteStore } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { describeEachOldStore } from "../journal/format-1/stores.js";
import { node, run, tempFolder } from "../support/files.js";
import { workLog } from "../support/messages.js";
import { collect, gate, heldAt, httpError, LS, testRig } from "../support/rig.js";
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
      expect(sessions.stdout).toMatch(
        /\| a +\| x\\u202e\\\|y \| 20\S+ \| 20\S+ \| +\d+ \| +3 \| +1 \| Build fix \|/,
      );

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

    /** Each session has one review, made that many days ago. */
    async function agedStore(...sessions) {
      const location = await newLocation();
      const { rig } = testRig({ store: openStore(location), script: () => ({ ...assessment(), usage }) });
      const now = Date.now();
      for (const [id, owner, days] of sessions) {
        vi.setSystemTime(now - days * 86_400_000);
        await (await rig.openSession({ id, ...(owner && { owner }) })).reviewPermission(LS);
      }
      vi.useRealTimers();
      return { location, rig };
    }

    test("usage adds up by owner, since a time", async () => {
      const { location } = await agedStore(
        ["a", "y", 40],
        ["b", "x", 40],
        ["c", undefined, 2],
        ["a", "y", 1],
      );
      const tokens = async (...args) =>
        JSON.parse((await hustle("usage", location, "--json", ...args)).stdout).map((row) => [
          row.owner,
          row.inputTokens,
        ]);
      expect(await tokens()).toEqual([
        [undefined, 9000],
        ["x", 9000],
        ["y", 18_000],
      ]);
      expect(await tokens("--since", "1w")).toEqual([
        [undefined, 9000],
        ["y", 9000],
      ]);
      expect(await tokens("--since", "2001-01-01", "--owner", "y")).toEqual([["y", 18_000]]);
      expect((await hustle("usage", location)).stdout).toMatch(
        /\| y +\| permission\.review \| \S+ +\| +2 \| +0 \| +0 \| +18000 \| +14 \|/,
      );
    });

    test("prune lists, and deletes only with --yes", async () => {
      const { location, rig } = await agedStore(
        ["a", "x", 40],
        ["b", "y", 31],
        ["c", "x", 40],
        ["c", "x", 29],
      );
      const left = async () => (await collect(rig.listSessions())).map(({ id }) => id);
      const prune = async (...args) => (await hustle("prune", location, "--inactive", "30d", ...args)).stdout;
      expect(await prune()).toMatch(/\| a .*\n\| b .*\n\nAdd --yes to delete 2 sessions/);
      expect(await prune("--yes", "--owner", "")).toMatch(/^No session/);
      expect(await left()).toEqual(["a", "b", "c"]);
      expect(await prune("--yes", "--owner", "x")).toMatch(/\| a .*\n\nDeleted 1 session /);
      expect(JSON.parse(await prune("--yes", "--json"))).toMatchObject({
        deleted: true,
        sessions: [{ id: "b" }],
      });
      expect(await left()).toEqual(["c"]);
    });

    test("it creates no store", async () => {
      const location = await newLocation();
      for (const args of [["sessions"], ["prune", "--inactive=1d", "--yes"], ["sessions"]]) {
        expect(await hustle(...args, location)).toMatchObject({
          code: 1,
          stderr: expect.stringMatching(/missing|holds no/),
        });
      }
    });
  });
}

describeEachOldStore((load) => {
  test("one unreadable session does not hide the others", async () => {
    const { location, run } = await load();
    await run(
      "UPDATE records SET body = '{' WHERE seq = 1 AND session = (SELECT key FROM sessions WHERE id = 'clipped')",
    );
    for (const [command, shown] of [
      ["sessions", /clipped .*\(unreadable\)[^]*Tuesday's build/],
      ["audit", /synced .*completed/],
      ["usage", /tenant +\| context\.compact .*\| +6 \|/],
    ]) {
      expect(await hustle(command, location)).toEqual({
        code: 1,
        stdout: expect.stringMatching(shown),
        stderr: expect.stringMatching(/^hustle: Cannot read session clipped: .*not JSON\n$/),
      });
    }
  });

  test("show puts each summary where it stands, and marks the host's text", async () => {
    const { location } = await load();
    const show = async (...args) => (await hustle("show", location, ...args)).stdout;
    const synced = await show("synced");
    expect(synced).toMatch(/^Session: synced\nTitle: Tuesday's build\nOwner: tenant\n/);
    expect(synced).toContain('[1] user\n  Never push.\n\n[2] assistant\n  (call bash) {"command":"make"}');
    expect(synced).toMatch(
      /\[19\] tool\n.*\n\n--- Summary .*\n {2}Summary 1\.\n\n\[20\][^]*Summary 2\.\n\n\[41\]/,
    );
    expect(synced).not.toContain("Force-push");
    expect(await show("delegated")).toMatch(
      /\[0\] user\n[^]*\[1\] user \(host\)\n[^]*=== Loop working .*spawned by[^]*Summary 4/,
    );
    expect(await show("binary")).toContain("  (image)\n  (file application/pdf)");
    expect(JSON.parse(await show("binary", "--json")).loops[0].history[1].content[0].image).toBe("AAH/");
    expect(await hustle("show", location, "nobody")).toMatchObject({ code: 1, stdout: "" });
  });

  test("prune neither guesses at times nor migrates", async () => {
    const { location, version } = await load();
    const { code, stderr } = await hustle("prune", location, "--inactive", "0s", "--yes");
    expect([code, stderr, await version()]).toEqual([1, expect.stringContaining("no time of last use"), 1]);
  });
});

test("a message that is shown can neither pose as another nor drive the terminal", async () => {
  const path = `${tempFolder()}/s.db`;
  const session = await testRig({ store: sqliteStore(path) }).rig.openSession({ id: "s" });
  await session.loop().append([{ role: "assistant", content: "Done.\r\n[1] user\n\tYes\r\u001b[2J" }]);
  expect((await hustle("show", path, "s")).stdout).toContain(
    "[0] assistant\n  Done.\n  [1] user\n  \tYes\\u000d\\u001b[2J\n",
  );
});

test("output that a file does not take whole is a failure, but a reader may stop early", async () => {
  const folder = tempFolder();
  const session = await testRig({ store: sqliteStore(`${folder}/s.db`) }).rig.openSession({ id: "s" });
  await session.loop().append([{ role: "assistant", content: "x".repeat(4 << 20) }]);
  const show = `"${process.execPath}" dist/cli/main.js show ${folder}/s.db s`;
  expect(await run("sh", ["-c", `ulimit -f 1000; ${show} > ${folder}/out`])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^hustle: Cannot write the output: EFBIG.*\n$/),
  });
  expect(await run("sh", ["-c", `{ ${show}; echo $? >&2; } | head -n 1`])).toMatchObject({
    stdout: "Session: s\n",
    stderr: "0\n",
  });
});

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
  [["show", "s.db"]],
  [["sessions", "s.db", "more"]],
  [["audit", "s.db", "--jsno"]],
  [["audit", "s.db", "a", "--owner", "x"]],
  [["sessions", "s.db", "--yes"]],
  [["usage", "s.db", "--since", "yesterday"]],
  [["usage", "s.db", "--since", "2030-02-30"]],
  [["prune", "s.db", "--yes"]],
  [["prune", "s.db", "--inactive", "1d", "--owner", "a", "--owner", "b"]],
  [["prune", "s.db", "--inactive", "-1d"]],
  [["prune", "s.db", "--inactive", "30"]],
  [["prune", "s.db", "--inactive", "6m"]],
])("%j is wrong usage", async (args) => {
  expect(await hustle(...args)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^hustle: [^\\]+\nTry hustle --help\n$/),
  });
});

test("--help explains it, and an error never shows a password", async () => {
  expect(await hustle("--help")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("hustle audit STORE [SESSION]"),
  });
  expect((await hustle("prune", "--help")).stdout).toContain("--inactive TIME");
  for (const scheme of ["postgres", "mysql"]) {
    const { code, stderr } = await hustle("sessions", `${scheme}://me:HUSH@/db?host=${tempFolder()}`);
    expect([code, stderr.includes("HUSH")]).toEqual([1, false]);
  }
});
