import { AsyncLocalStorage } from "node:async_hooks";
import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { reviewWith, rounds, toolsOn, use } from "../support/evidence.js";
import { gitRepository, tempFolder, writeFiles } from "../support/files.js";
import { LS, testSession } from "../support/rig.js";
import { undeclaredRead } from "../support/tools.js";

const denying = (pattern) => ({ access: ({ needs }) => !pattern.test(needs[0].path) });

function workspace() {
  const files = (text) => ({
    "open/a": text,
    "private/HUSH": `HUSH ${text}`,
    "private/deep/HUSH": `HUSH ${text}`,
  });
  const root = writeFiles(gitRepository(files("old")), files("new"));
  symlinkSync("private/HUSH", `${root}/link`);
  return root;
}

test.each([/\/private(\/|$)/, /\/private\//, /HUSH$/])(
  "no tool shows what %s closes, and each says so",
  async (pattern) => {
    const calls = [
      use("grep", { pattern: "new" }),
      use("glob", { pattern: "**" }),
      use("git_diff"),
      use("git_status"),
    ];
    const { results, verdict } = await reviewWith(workspace(), [calls], { evidence: denying(pattern) });
    expect(verdict.decision).toBe("allow");
    expect(results).toHaveLength(4);
    for (const text of results) {
      expect(text).not.toContain("HUSH");
      expect(text).toMatch(/open\/a[^]*\d closed to the reviewer/);
    }
  },
);

test("a closed folder is not listed or entered, and a link tells nothing of it", async () => {
  const root = workspace();
  const run = await toolsOn(root, { evidence: denying(/\/private$/) });
  expect(await run("list_dir", { path: "." })).toBe(
    ".git/\nlink (symlink)\nopen/\n[left out: 1 closed to the reviewer]",
  );
  expect(await run("grep", { pattern: "HUSH" })).toMatch(/^\[no matches\][^]* 1 closed to the reviewer\]$/);
  const stat = await (await toolsOn(root, { evidence: denying(/HUSH/) }))("stat", { path: "link" });
  expect(JSON.parse(stat)).toEqual({
    type: "symlink",
    linksTo: "private/HUSH",
    target: "closed to the reviewer",
  });
});

test("readText asks about a file that its tool did not declare", async () => {
  const options = { tools: [undeclaredRead], evidence: { access: ({ needs }) => needs.length === 0 } };
  const { refusal } = await reviewWith(workspace(), [use("undeclared_read", { path: "open/a" })], options);
  expect(refusal).toBe("access_refused");
});

test("access runs in its own caller's async context, for the call, its files and its recheck", async () => {
  const tenant = new AsyncLocalStorage();
  const seen = new Map();
  const access = ({ sessionId }) => (seen.get(sessionId).push(tenant.getStore()), true);
  const root = tempFolder({ a: "" });
  const { rig } = await testSession({ script: rounds(use("grep", { pattern: "x" })), evidence: { access } });
  const sessions = await Promise.all([1, 2, 3].map(() => rig.openSession({ workspace: root })));
  for (const { id } of sessions) seen.set(id, []);
  await Promise.all(sessions.map((session) => tenant.run(session.id, () => session.reviewPermission(LS))));
  for (const [id, contexts] of seen) expect(contexts).toEqual([id, id, id, id]);
});
