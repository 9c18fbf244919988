// One whole review for each tool, on a warm worker: the call, the answer, and the recheck before the "allow".
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { scratchFolder } from "../support/scratch.js";
import { ACTION, ASSESSMENT, text } from "../support/workload.js";
import { model, openSession } from "./rigs.js";

const FILES_PER_FOLDER = 50;
const repositories = new Map();

/** A repository in which one file in a hundred has changed, and one file grows with the rest. */
function repositoryOf(files) {
  if (repositories.has(files)) return repositories.get(files);
  const root = scratchFolder();
  const git = (...args) =>
    execFileSync("git", [
      "-C",
      root,
      "-c",
      "user.name=bench",
      "-c",
      "user.email=bench@example.com",
      "-c",
      "gc.auto=0",
      ...args,
    ]);
  const folderOf = (file) => `${root}/src/${Math.floor(file / FILES_PER_FOLDER)}`;
  for (let file = 0; file < files; file++) {
    mkdirSync(folderOf(file), { recursive: true });
    writeFileSync(`${folderOf(file)}/${file}.ts`, text(2000));
  }
  writeFileSync(`${root}/.gitignore`, "node_modules/\n*.log\n");
  writeFileSync(`${root}/long.txt`, text(files * 100));
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--message=First");
  git("remote", "add", "origin", "https://example.com/project.git");
  for (let file = 0; file < files; file += 100) appendFileSync(`${folderOf(file)}/${file}.ts`, "\nneedle");
  return repositories.set(files, root).get(files);
}

const calls = {
  read_file: [{ path: "long.txt" }, "[truncated]"],
  list_dir: [{ path: "src" }, "19/"],
  stat: [{ path: "long.txt" }, '"file"'],
  glob: [{ pattern: "**/*00.ts" }, "900.ts"],
  grep: [{ pattern: "needle" }, "900.ts"],
  git_status: [{}, "900.ts"],
  git_diff: [{}, "+needle"],
  git_log: [{}, "First"],
  git_remotes: [{}, "project.git"],
};

export const toolCases = Object.entries(calls).map(([toolName, [input, expected]]) => ({
  name: `review with ${toolName}`,
  size: 1000,
  unit: "files",
  async prepare(files) {
    const reviewer = model(({ round, text: prompt }) => {
      if (round === 0) return { calls: [{ toolName, input }] };
      assert.ok(prompt.includes(expected));
      return { answer: ASSESSMENT };
    });
    const { session } = await openSession({ model: reviewer, workspace: repositoryOf(files) });
    const review = async () => assert.equal((await session.reviewPermission(ACTION)).decision, "allow");
    await review();
    return review;
  },
}));
