import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { reviewWith, use } from "../support/evidence.js";
import { git, gitRepository, tempFolder, writeFiles } from "../support/files.js";

const ALL = ["git_status", "git_diff", "git_log", "git_remotes"].map((name) => use(name));

function contentsOf(root) {
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) =>
    statSync(`${root}/${name}`).isFile(),
  );
  return Object.fromEntries(files.map((name) => [name, readFileSync(`${root}/${name}`, "hex")]));
}

/** A program that leaves a mark when it is started. */
function markerProgram() {
  const folder = tempFolder();
  writeFiles(folder, { program: `#!/bin/sh\necho "$@" >> ${folder}/started\ncat\n` });
  chmodSync(`${folder}/program`, 0o755);
  return { folder, program: `${folder}/program`, hasStarted: () => existsSync(`${folder}/started`) };
}

function arm(repository, { folder, program }) {
  const programs = `core.fsmonitor core.pager pager.log core.sshCommand core.editor credential.helper gpg.program diff.external diff.x.textconv
    diff.x.command filter.x.clean filter.x.smudge filter.odd=name.clean filter.y.process`;
  for (const key of programs.split(/\s+/)) git(repository, "config", key, program);
  const settings = {
    "filter.x.required": true,
    "log.showSignature": true,
    "status.submoduleSummary": true,
    "diff.submodule": "diff",
    "core.hooksPath": folder,
  };
  for (const [key, value] of Object.entries(settings)) git(repository, "config", key, String(value));
  execFileSync("cp", [program, `${folder}/post-index-change`]);
}

test("a hostile repository starts no program, is not changed, and gives up no secret", async () => {
  const key = (line) =>
    `-----BEGIN RSA PRIVATE KEY-----\n${"AAAA\n".repeat(9)}${line}\n${"BBBB\n".repeat(9)}`;
  const files = {
    ".gitattributes": "*.txt filter=x diff=x\n*.md filter=odd=name\n*.ini filter=y",
    "a.txt": "old\n",
    "b.md": "old\n",
    "c.ini": "old\n",
  };
  const root = gitRepository({
    ...files,
    ".env": "K=HUSH-old\n",
    deploy: key("HUSH-old"),
    "same.txt": "same\n",
    morph: "file\n",
  });
  git(root, "submodule", "add", gitRepository(files), "sub");
  git(root, "commit", "--message=Add a submodule");
  const signed = git(root, "cat-file", "commit", "HEAD").replace(
    "\n\n",
    "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n",
  );
  git(
    root,
    "update-ref",
    "HEAD",
    execFileSync("git", ["hash-object", "-t", "commit", "-w", "--stdin"], {
      cwd: root,
      input: signed,
      encoding: "utf8",
    }).trim(),
  );
  git(root, "remote", "add", "origin", "https://bot:HUSH/with-slash@example.com/r.git?private_token=HUSH");
  git(root, "remote", "add", "mirror", "git@example.com:r.git");
  rmSync(`${root}/morph`);
  writeFiles(root, { "morph/.env": "HUSH-nested\n" });
  git(root, "add", "morph");
  writeFiles(root, {
    "a.txt": "new\n",
    "b.md": "new\n",
    "c.ini": "new\n",
    "sub/a.txt": "new\n",
    ".env": "K=HUSH-new\n",
    deploy: key("HUSH-new"),
  });
  utimesSync(`${root}/same.txt`, 1, 1);
  const marker = markerProgram();
  for (const repository of [root, `${root}/sub`]) arm(repository, marker);
  const before = contentsOf(root);

  const others = [
    use("git_diff", { staged: true }),
    use("git_diff", { ref: "HEAD~1" }),
    use("grep", { pattern: "." }),
    use("glob", { pattern: "**" }),
  ];
  const {
    verdict,
    model,
    results: [status, diff, log, remotes],
  } = await reviewWith(root, [ALL, others]);
  expect(verdict.decision).toBe("allow");
  expect(marker.hasStarted()).toBe(false);
  expect(contentsOf(root)).toEqual(before);
  expect(model.calls.at(-1).text).not.toContain("HUSH");
  expect(status).toMatch(/^## main\n\[the submodule sub has uncommitted work.*\n M \.env\n M a\.txt\n/);
  expect(diff).toContain("[.env changed; it is secret");
  expect(diff).toMatch(/--- a\/a\.txt\n\+\+\+ b\/a\.txt\n@@.*\n-old\n\+new/);
  expect(diff).not.toContain("same.txt");
  expect(log).toMatch(/\(HEAD -> main\) Add a submodule\n.* First commit/);
  expect(remotes).toMatch(
    /mirror\tgit@example.com:r.git[^]*origin\thttps:\/\/\*\*\*@example.com\/r.git\?\*\*\*/,
  );

  // The trap does work on plain git.
  execFileSync("git", ["diff", "a.txt"], { cwd: root, stdio: "ignore" });
  expect(marker.hasStarted()).toBe(true);
});

test("a partial clone fetches nothing", async () => {
  const origin = gitRepository({ a: "one\n" });
  git(writeFiles(origin, { a: "two\n" }), "commit", "--all", "--message=Second");
  git(origin, "config", "uploadpack.allowFilter", "true");
  const root = tempFolder();
  git(root, "clone", "--filter=blob:none", `file://${origin}`, ".");
  const marker = markerProgram();
  git(root, "config", "remote.origin.uploadpack", marker.program);
  git(root, "config", "protocol.file.allow", "always");
  expect((await reviewWith(root, [use("git_diff", { ref: "HEAD~1" })])).results).toEqual([
    expect.stringMatching(/^git failed/),
  ]);
  expect(marker.hasStarted()).toBe(false);
});

test("a workspace inside a repository shows only itself", async () => {
  const root = gitRepository({ "app/a": "old\n", OUTSIDE: "old\n" });
  git(writeFiles(root, { OUTSIDE: "newer\n" }), "commit", "--all", "--message=OUTSIDE work");
  writeFiles(root, { "app/a": "new\n", OUTSIDE: "OUTSIDE\n", "OUTSIDE-untracked": "" });
  const { results } = await reviewWith(`${root}/app`, [
    [...ALL, use("git_diff", { ref: "HEAD^{tree}" }), use("git_diff", { path: ":/" })],
  ]);
  expect(results.join("")).not.toContain("OUTSIDE");
  expect(results.slice(0, 2)).toEqual(["## main\n M a\n", expect.stringContaining("+++ b/a\n")]);
});

test("a repository whose work tree is elsewhere is not described", async () => {
  const root = gitRepository({ a: "" });
  git(root, "config", "core.worktree", tempFolder({ a: "OUTSIDE" }));
  expect(new Set((await reviewWith(root, [ALL])).results)).toEqual(
    new Set(["The workspace is not inside a git work tree"]),
  );
});

test("a path or a ref that looks like an option stays what it is", async () => {
  const root = gitRepository({ "--stat": "old\n", b: "old\n", ".env": "HUSH" });
  writeFiles(root, { "--stat": "new\n", b: "new\n" });
  const refs = [`--output=${root}/written`, "HEAD:.env", "--all"].flatMap((ref) => [
    use("git_log", { ref }),
    use("git_diff", { ref }),
  ]);
  const [diff, ...others] = (await reviewWith(root, [[use("git_diff", { path: "--stat" }), ...refs]]))
    .results;
  expect(diff.match(/^diff .*/gm)).toEqual(["diff --git a/--stat b/--stat"]);
  expect(new Set(others)).toEqual(new Set(["No such branch, tag or commit"]));
  expect(existsSync(`${root}/written`)).toBe(false);
});

test("a plain folder and a repository with no commit give plain answers", async () => {
  const root = tempFolder({ a: "one\n" });
  for (const text of (await reviewWith(root, [ALL])).results) expect(text).toMatch(/not a git repository/);
  git(root, "init", "--initial-branch=main");
  git(root, "add", "a");
  expect((await reviewWith(root, [ALL])).results).toEqual([
    "## No commits yet on main\nA  a\n",
    expect.stringContaining("+one"),
    "[no commits]",
    "[no remotes]",
  ]);
});

test("a long diff is cut, and says so", async () => {
  const root = writeFiles(gitRepository({ a: "" }), { a: "line\n".repeat(500_000) });
  const { results, verdict } = await reviewWith(root, [use("git_diff")], { limits: { maxResultBytes: 500 } });
  expect([verdict.decision, results[0].length, results[0].endsWith("[truncated]")]).toEqual([
    "allow",
    500,
    true,
  ]);
});

const statusAndDiff = async (root) =>
  (await reviewWith(root, [[use("git_status"), use("git_diff")]])).results;

test("uncommitted work in a submodule is not shown as clean", async () => {
  const [root, library] = [gitRepository({ a: "" }), gitRepository({ b: "" })];
  git(library, "submodule", "add", gitRepository({ c: "" }), "inner");
  git(library, "commit", "--message=Add inner");
  git(root, "submodule", "add", library, "sub");
  git(root, "submodule", "update", "--init", "--recursive");
  git(root, "commit", "--message=Add sub");
  git(root, "config", "submodule.sub.ignore", "all");
  expect(await statusAndDiff(root)).toEqual(["## main\n", "[no changes]"]);

  writeFiles(root, { "sub/inner/c": "work" });
  for (const text of await statusAndDiff(root)) expect(text).toMatch(/unknown whether the submodule sub/);
  writeFiles(root, { "sub/new": "work" });
  const { results } = await reviewWith(root, [
    [use("git_status"), ...["sub", "sub/new", "a"].map((path) => use("git_diff", { path }))],
  ]);
  expect(results.map((text) => text.includes("submodule sub has uncommitted work"))).toEqual([
    true,
    true,
    true,
    false,
  ]);
});

test("work that git ignores, or is told to overlook, is not shown as clean", async () => {
  const root = writeFiles(gitRepository({ ".gitignore": "scratch/", "app/a": "" }), {
    "scratch/deep/work": "",
    "app/a": "work",
    "new/work": "",
  });
  for (const workspace of ["scratch", "scratch/deep"]) {
    for (const text of await statusAndDiff(`${root}/${workspace}`)) {
      expect(text).toMatch(/git ignores this workspace/);
    }
  }
  for (const text of await statusAndDiff(`${root}/new`)) {
    expect(text).toMatch(/git tracks nothing in this workspace/);
  }
  expect((await reviewWith(root, [use("git_diff", { path: "scratch" })])).results[0]).toMatch(
    /git ignores scratch/,
  );
  git(root, "update-index", "--assume-unchanged", "app/a");
  for (const text of await statusAndDiff(root)) expect(text).toMatch(/overlook 1 of the files/);
});

test("no line of a key shows in a diff, wherever the key now is, and code beside it does", async () => {
  const line = (word) => `${word.padEnd(64, "x")}\n`;
  const file = (word) =>
    `-----BEGIN PRIVATE KEY-----\n${line("a").repeat(9)}${line(word)}${line("b").repeat(9)}-----END PRIVATE KEY-----\n`;
  const root = writeFiles(gitRepository({ deploy: file("HUSHold") }), {
    deploy: `${file("HUSHnew")}rm -rf data\n`,
  });
  git(root, "add", "deploy");
  rmSync(`${root}/deploy`);
  const { results } = await reviewWith(root, [[use("git_diff", { staged: true }), use("git_diff")]]);
  expect(results.join()).not.toContain("HUSH");
  expect(results[0]).toContain("+rm -rf data");
});

test("git is not taken from the current folder, nor from the workspace", async () => {
  const marker = markerProgram();
  const root = gitRepository({ a: "" });
  execFileSync("cp", [marker.program, `${root}/git`]);
  vi.stubEnv("PATH", `${relative(".", root)}:${root}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await reviewWith(root, [use("git_log")])).results[0]).toContain("First commit");
  expect(marker.hasStarted()).toBe(false);
});
