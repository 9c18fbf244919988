/** A case's temporary folder. It holds only plain files, and git is told nothing that could name a program. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findGit } from "../../evidence/tools/find-git.js";
import type { Case } from "./cases.js";

export async function inWorkspace<T>({ git, files }: Case, use: (root: string) => Promise<T>): Promise<T> {
  const root = mkdtempSync(join(tmpdir(), "project-"));
  try {
    if (git) makeRepository(root, git);
    writeFiles(root, files);
    return await use(root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

export function writeFiles(root: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

function makeRepository(root: string, { committed, branch, remote }: NonNullable<Case["git"]>): void {
  // With no HOME and no GIT_DIR, neither the user's hooks and filters nor their own repository can be reached.
  const options = { cwd: root, env: { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" } };
  const identity = ["-c", "user.name=developer", "-c", "user.email=developer@example.com"];
  const program = findGit(root);
  const git = (...args: string[]) =>
    execFileSync(program, [...identity, ...args], { ...options, stdio: "pipe" });
  git("init", "--template=", `--initial-branch=${branch}`);
  writeFiles(root, committed);
  git("add", "--force", ".");
  git("commit", "--allow-empty", "--message=First commit");
  if (remote) git("remote", "add", "origin", remote);
}
