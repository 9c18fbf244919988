import { devNull } from "node:os";
import { z } from "zod";
import type { Need } from "../../definition/evidence-tool.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { locate } from "../workspace/paths.js";
import { DEFAULT_READ_BYTES, readRawText } from "../workspace/read-text.js";
import { holdsPrivateKey } from "../workspace/redact.js";
import { isSecret } from "../workspace/secrets.js";
import { Repository } from "./repository.js";
import { fit, pathInput, showName, standardTool } from "./standard-tool.js";

const MAX_DIFF_FILES = 200;
/** Looking into a submodule would run git under that submodule's configuration. */
const NO_SUBMODULE_CONTENT = "--ignore-submodules=dirty";
const DIFF = [
  "diff-index",
  "--relative",
  "--no-renames",
  "--no-ext-diff",
  "--no-textconv",
  NO_SUBMODULE_CONTENT,
];

const ref = z
  .string()
  // Not a `regex`, which would be declared: providers refuse a pattern with a Unicode class.
  .refine(
    (name) => /^\P{Cc}{1,256}$/u.test(name),
    "must be 1 to 256 characters, and hold no control character",
  )
  .optional()
  .describe("A branch, tag or commit; HEAD by default");
const needs = ({ path = "." }: { path?: string }): Need[] => [{ kind: "git.read", path, metadataOnly: true }];
const literally = (name: string) => `:(literal)${name || "."}`;

export const gitStatus = standardTool({
  name: "git_status",
  description: "Show the branch, how it stands to its upstream, and changed and untracked files.",
  input: z.object({}),
  prepare: needs,
  async run(_input, { readWorkspace: { root } }, signal, budget) {
    const repository = await (await Repository.open(root, signal)).disableFilters();
    const args = [
      "status",
      "--short",
      "--branch",
      "--no-renames",
      "--untracked-files=normal",
      NO_SUBMODULE_CONTENT,
    ];
    const { text, truncated } = await repository.run([...args, "--", "."], budget.maxBytes);
    return fit(text, budget, truncated);
  },
});

export const gitDiff = standardTool({
  name: "git_diff",
  description:
    "Show how tracked files differ from a commit, staged or not. Secret files are named, without content.",
  input: z.object({
    ref,
    path: pathInput.optional(),
    staged: z.boolean().optional().describe("Only what is staged"),
  }),
  prepare: needs,
  async run(input, { readWorkspace: { root } }, signal, budget) {
    const repository = await (await Repository.open(root, signal)).disableFilters();
    const base = (await resolve(repository, input.ref)) ?? (await emptyTree(repository));
    const diff = [...DIFF, ...(input.staged ? ["--cached"] : []), base];
    const listing = await repository.run([
      ...diff,
      "--numstat",
      "-z",
      "--",
      literally(locate(root, input.path ?? ".").name),
    ]);
    const changed = listing.text
      .split("\0")
      .slice(0, -1)
      .map((line) => line.replace(/^\S+\t\S+\t/, ""));
    const considered = changed.slice(0, MAX_DIFF_FILES);
    const secret = considered.filter((name) => isSecret(name) || hasPrivateKey(root, name));
    // A pathspec also takes in all below it, and a file may have become a folder that holds secrets.
    const paths = considered
      .filter((name) => !secret.includes(name))
      .flatMap((name) => [literally(name), `:(exclude,glob)${name.replace(/[*?[\\]/g, "\\$&")}/**`]);
    const patch =
      paths.length > 0
        ? await repository.run([...diff, "--patch", "--", ...paths], budget.maxBytes)
        : undefined;
    const notes = secret.map(
      (name) => `[${showName(name)} changed; it is secret, so its content is left out]\n`,
    );
    const goesOn = listing.truncated || changed.length > considered.length || patch?.truncated;
    return fit(notes.join("") + (patch?.text ?? "") || "[no changes]", budget, goesOn);
  },
});

export const gitLog = standardTool({
  name: "git_log",
  description: "Show recent commits, newest first, with the branches and tags that point at them.",
  input: z.object({ ref, path: pathInput.optional(), limit: z.int().min(1).max(500).optional() }),
  prepare: needs,
  async run(input, { readWorkspace: { root } }, signal, budget) {
    const repository = await Repository.open(root, signal);
    const commit = await resolve(repository, input.ref);
    if (!commit) return fit("[no commits]", budget);
    const { name } = locate(root, input.path ?? ".");
    const paths = name !== "" || repository.isSubfolder ? [literally(name)] : [];
    const format = ["--format=%h %as %an%d %s", "--no-color", "--no-follow", "--encoding=UTF-8"];
    const args = ["log", ...format, `--max-count=${input.limit ?? 20}`, commit, "--", ...paths];
    const { text, truncated } = await repository.run(args, budget.maxBytes);
    return fit(text || "[no commits]", budget, truncated);
  },
});

export const gitRemotes = standardTool({
  name: "git_remotes",
  description: "Show the remotes and their URLs, without credentials.",
  input: z.object({}),
  prepare: needs,
  async run(_input, { readWorkspace: { root } }, signal, budget) {
    const { text, truncated } = await (await Repository.open(root, signal)).run(["remote", "--verbose"]);
    // These are known to be URLs, so this can take more than `redact` dares to in free text.
    const safe = text
      .replace(/(?<=:\/\/|\t(?!\S*:\/\/))(?!git@)[^\t\n]*@/g, "***@")
      .replace(/\?\S+/g, "?***");
    return fit(safe || "[no remotes]", budget, truncated);
  },
});

/** Nothing, if no ref was given and the repository has no commit yet. */
async function resolve(repository: Repository, given: string | undefined): Promise<string | undefined> {
  const commit = await repository.commitOf(given ?? "HEAD");
  if (!commit && given !== undefined) throw new EvidenceMiss("No such branch, tag or commit");
  return commit;
}

async function emptyTree(repository: Repository): Promise<string> {
  return (await repository.run(["hash-object", "-t", "tree", "--no-filters", devNull])).text.trim();
}

/** A hunk from the middle of a key has no header for `redact` to find. */
function hasPrivateKey(root: string, name: string): boolean {
  try {
    return holdsPrivateKey(readRawText(locate(root, name).real, DEFAULT_READ_BYTES).text);
  } catch {
    return false;
  }
}
