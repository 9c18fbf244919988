import { readFileSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { git, gitRepository, tempFolder, writeFiles } from "../support/files.js";
import { lines, rulesFor } from "./support.js";

beforeEach(() => {
  vi.stubEnv("HOME", tempFolder());
  for (const name of Object.keys(process.env)) if (/^(GIT|XDG)_/.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => void vi.unstubAllEnvs());

const repository = () => gitRepository({ "a.txt": "a", "src/b.ts": "b", ".env": "KEY=1" });
const allowsStatus = async (root) => (await rulesFor(root).shell("git status")).allow !== undefined;

test("git may look at a plain repository, and the proof leaves its index alone", async () => {
  const root = writeFiles(repository(), { "a.txt": "changed" });
  utimesSync(join(root, "src/b.ts"), 1, 1);
  const index = readFileSync(join(root, ".git/index"));
  const commands = lines`
    git status --short
    git --no-pager log --oneline -5 -- src
    git diff
    git diff HEAD -- a.txt
    git diff --cached
    git show --stat
    git show HEAD a.txt
    git branch --show-current
    cd src && git ls-files && git rev-parse HEAD
  `;
  expect(await rulesFor(root).allowed(commands)).toEqual(commands);
  expect(readFileSync(join(root, ".git/index"))).toEqual(index);
});

test("git may not look at a repository that borrows another's objects", async () => {
  const alternates = join(repository(), ".git/objects");
  expect(await allowsStatus(writeFiles(repository(), { ".git/objects/info/alternates": alternates }))).toBe(
    false,
  );
});

test("git may not show a secret, write, or start a program", async () => {
  const root = writeFiles(repository(), { ".env": "KEY=2" });
  git(root, "tag", "--message=Notes", "v1");
  git(root, "tag", "blob", "HEAD:.env");
  const commands = lines`
    git diff
    git diff --stat -p
    cd src && git diff
    git show
    git show v1
    git show HEAD:.env
    git show --stat blob
    git diff blob a.txt
    git diff --no-index .env a.txt
    git diff a.txt /etc/hostname
    git diff ../ROOT/.env a.txt
    git diff -- ../ROOT/.env a.txt
    git log -p
    git log --grep -L1,1:.env
    git log --output=c
    git log --format=%GS
    git status -v
    git branch new
    git branch -D main
    git -c core.pager=sh log
    git -C / status
    git st
    git push
  `.map((command) => command.replace("ROOT", basename(root)));
  const { allowed } = rulesFor(root);
  expect(await allowed([...commands, "git diff --stat", "git diff src"])).toEqual([
    "git diff --stat",
    "git diff src",
  ]);
});

test.each(
  lines`
    core.fsmonitor
    core.pager
    core.worktree
    diff.external
    diff.x.textconv
    filter.x.clean
    gpg.program
    pager.status
    include.path
    remote.origin.promisor
    some.futureKey
  `,
)("a repository that sets %s is not trusted", async (key) => {
  const root = repository();
  git(root, "config", key, "true");
  expect(await allowsStatus(root)).toBe(false);
});

test("the user's own config may name a pager, but no program that a repository can call on", async () => {
  const root = repository();
  const setGlobal = (...args) => git(root, "config", "--global", ...args);
  setGlobal("core.pager", "less");
  setGlobal("filter.lfs.clean", "git-lfs clean");
  expect(await allowsStatus(root)).toBe(true);
  expect(await allowsStatus(writeFiles(repository(), { ".gitattributes": "*.txt filter=lfs" }))).toBe(false);
  setGlobal("diff.pdf.textconv", "pdftotext");
  expect(await allowsStatus(root)).toBe(false);
});

test("a hook that status would run is found, wherever hooks are kept", async () => {
  expect(await allowsStatus(writeFiles(repository(), { ".git/hooks/post-index-change": "" }))).toBe(false);
  const root = writeFiles(repository(), { ".husky/pre-commit": "" });
  git(root, "config", "core.hooksPath", ".husky");
  expect(await allowsStatus(root)).toBe(true);
  expect(await allowsStatus(writeFiles(root, { ".husky/post-index-change": "" }))).toBe(false);
});

test("the repository must be the workspace, and no more", async () => {
  const root = repository();
  expect(await allowsStatus(join(root, "src"))).toBe(false);
  expect(await allowsStatus(tempFolder())).toBe(false);
  git(root, "submodule", "add", repository(), "module");
  git(root, "config", "--remove-section", "submodule.module");
  expect(await allowsStatus(root)).toBe(false);
  const plain = repository();
  vi.stubEnv("GIT_DIR", "/elsewhere");
  expect(await allowsStatus(plain)).toBe(false);
});

test("git is subject to the rig's access", async () => {
  const root = repository();
  const allowedUnless = (isDenied) =>
    rulesFor(root, { access: ({ needs }) => !needs.some(isDenied) }).allowed(["git status"]);
  expect(await allowedUnless(() => false)).toHaveLength(1);
  expect(await allowedUnless(({ kind }) => kind === "git.read")).toEqual([]);
  expect(await allowedUnless(({ path }) => path.endsWith("b.ts"))).toEqual([]);
});
