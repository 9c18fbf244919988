import { devNull } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import type { Need } from "../../definition/evidence-tool.js";
import { contentOf, metadataOf, onlyGranted, REFUSED } from "../workspace/access.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { locate } from "../workspace/paths.js";
import { LOOKAHEAD_BYTES } from "../workspace/redact.js";
import { isSecret } from "../workspace/secrets.js";
import { blindSpots } from "./blind-spots.js";
import { Diff, literally } from "./diff.js";
import { Repository, STATUS } from "./repository.js";
import { fit, leftOut, pathInput, showName, standardTool } from "./standard-tool.js";

const MAX_DIFF_FILES = 200;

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

export const gitStatus = standardTool({
  name: "git_status",
  description: "Show the branch, how it stands to its upstream, and changed and untracked files.",
  input: z.object({}),
  prepare: needs,
  async run(_input, { readWorkspace }, signal, budget) {
    const { root } = readWorkspace;
    const repository = await Repository.openWithoutFilters(root, signal);
    const { entries, truncated } = await repository.list([...STATUS, "--branch", "--", "."]);
    const [branch, ...lines] = entries;
    const changes = lines.map((line) => ({
      state: line.slice(0, 2),
      name: line.slice(3 + repository.prefix.length) || "./",
    }));
    const shown = await onlyGranted(readWorkspace, changes, ({ name }) => metadataOf(resolve(root, name)));
    const report = [
      branch,
      ...(await blindSpots(repository, readWorkspace, "", signal)),
      ...shown.map(({ state, name }) => `${state} ${showName(name)}`),
    ];
    return fit(
      `${report.join("\n")}${leftOut({ [REFUSED]: changes.length - shown.length })}\n`,
      budget,
      truncated,
    );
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
  async run(input, { readWorkspace }, signal, budget) {
    const { root } = readWorkspace;
    const { name: within } = locate(root, input.path ?? ".");
    const repository = await Repository.openWithoutFilters(root, signal);
    const base = (await commitNamed(repository, input.ref)) ?? (await emptyTree(repository));
    const diff = new Diff(repository, root, base, input.staged ?? false);
    const changed = await diff.names(within);
    const considered = changed.names.slice(0, MAX_DIFF_FILES);
    const granted = await onlyGranted(readWorkspace, considered, (name) =>
      isSecret(name) ? metadataOf(join(root, name)) : contentOf(join(root, name)),
    );
    const notes = [
      ...(await blindSpots(repository, readWorkspace, within, signal)),
      ...granted
        .filter(isSecret)
        .map((name) => `[${showName(name)} changed; it is secret, so its content is left out]`),
    ];
    const patch = await diff.patch(
      granted.filter((name) => !isSecret(name)),
      budget.maxBytes + LOOKAHEAD_BYTES,
    );
    const text =
      notes.map((note) => `${note}\n`).join("") +
      patch.text +
      leftOut({ [REFUSED]: considered.length - granted.length });
    const goesOn = changed.truncated || changed.names.length > considered.length || patch.truncated;
    return fit(text || "[no changes]", budget, goesOn);
  },
});

export const gitLog = standardTool({
  name: "git_log",
  description: "Show recent commits, newest first, with the branches and tags that point at them.",
  input: z.object({ ref, path: pathInput.optional(), limit: z.int().min(1).max(500).optional() }),
  prepare: needs,
  async run(input, { readWorkspace: { root } }, signal, budget) {
    const repository = await Repository.open(root, signal);
    const commit = await commitNamed(repository, input.ref);
    if (!commit) return fit("[no commits]", budget);
    const { name } = locate(root, input.path ?? ".");
    const paths = name !== "" || repository.prefix !== "" ? [literally(name)] : [];
    const format = ["--format=%h %as %an%d %s", "--no-color", "--no-follow", "--encoding=UTF-8"];
    const args = ["log", ...format, `--max-count=${input.limit ?? 20}`, commit, "--", ...paths];
    const { text, truncated } = await repository.run(args, budget.maxBytes + LOOKAHEAD_BYTES);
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
async function commitNamed(repository: Repository, given: string | undefined): Promise<string | undefined> {
  const commit = await repository.commitOf(given ?? "HEAD");
  if (!commit && given !== undefined) throw new EvidenceMiss("No such branch, tag or commit");
  return commit;
}

async function emptyTree(repository: Repository): Promise<string> {
  return (await repository.run(["hash-object", "-t", "tree", "--no-filters", devNull])).text.trim();
}
