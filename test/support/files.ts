import { execFile, execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));

/** Real transcripts and provider replies, which are not part of this repository. See CONTRIBUTING.md. */
export const outsideData = process.env.HUSTLE_TEST_DATA ?? join(projectRoot, "../shared/data");
export const hasOutsideData = existsSync(outsideData);
export const readOutside = (path) => JSON.parse(readFileSync(join(outsideData, path), "utf8"));

export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

/** A workspace's path is part of a review's prompt, and twelve digits come to the same number of tokens each time. */
export function tempFolder(files = {}) {
  const root = join(realpathSync(tmpdir()), `hustle-${randomInt(1e11, 1e12)}`);
  mkdirSync(root, { mode: 0o700 });
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return writeFiles(root, files);
}

export const git = (cwd, ...args) =>
  execFileSync(
    "git",
    [
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.com",
      "-c",
      "protocol.file.allow=always",
      ...args,
    ],
    {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
    },
  );

export function gitRepository(files, root = tempFolder()) {
  git(writeFiles(root, files), "init", "--initial-branch=main");
  git(root, "add", "--force", ".");
  git(root, "commit", "--message=First commit");
  return root;
}

/** Runs a program to its end. It never rejects, so that tests can look at the exit code. */
export const run = (file, args, { input = "", ...options } = {}) =>
  new Promise((resolve) => {
    const child = execFile(
      file,
      args,
      { cwd: projectRoot, maxBuffer: 1 << 28, ...options },
      (error, stdout, stderr) => resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });

export const node = (args, options?) => run(process.execPath, args, options);
export const script = (source, options?) => node(["--input-type=module", "--eval", source], options);
