/** git's part of a proof: that the repository is the workspace, starts no program, and shows no secret. */
import { lstatSync } from "node:fs";
import { isAbsolute, join, resolve, sep } from "node:path";
import { Repository } from "../../../../evidence/tools/repository.js";
import { statOf } from "../../../../evidence/workspace/paths.js";
import { commandLineOf, type CommandLine, type Site } from "./options.js";
import { GIT } from "./programs.js";
import { must, pathFrom } from "./reach.js";
import type { Argument } from "./words.js";

/** All that a repository's own config may set. None of it names a program that a listed command starts. */
const INERT_KEY = new RegExp(
  `^(?:${[
    "core\\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)",
    "core\\.(?:autocrlf|safecrlf|eol|quotepath|longpaths|hookspath)",
    "remote\\..+\\.(?:url|pushurl|fetch|push|tagopt|prune|gh-resolved)",
    "extensions\\.(?:objectformat|refstorage)",
    "(?:branch|user|pull|push|init|color|advice|gc|rerere|lfs)\\..+",
    "commit\\.gpgsign",
  ].join("|")})$`,
);
/** What the user's or the system's config may not set: programs that a repository could call on, and wider diffs. */
const ACTIVE_KEY =
  /^(?:core\.(?:fsmonitor|worktree)|diff\.(?:external|submodule|relative|.+\.(?:command|textconv))|filter\.(?!lfs\.).+|log\.showsignature|hook\..+|trace2\..+)$/;
const HARMLESS_VARIABLE =
  /^GIT_(?:EDITOR|PAGER|ASKPASS|SSH.*|SSL_.*|PS1_.*|AUTHOR_.*|COMMITTER_.*|TERMINAL_PROMPT|OPTIONAL_LOCKS)$/;
/** A format that has a signature checked, by gpg. */
const SIGNATURE = /%[-+ ]?G/;
/** With ":" or "{", an operand can name a file's content, or a path from the top. */
const PLAIN_OPERAND = /^[^-:{}\\][^:{}\\]*$/;
const SUMMARIES = /^(?:--(?:stat|shortstat|numstat|name-only|name-status|no-patch)|-s)$/;
const PATCHES = /^(?:-p|--patch|--unified|--check)$/;
const LIST_DIFF = ["-c", "diff.autoRefreshIndex=false", "diff"];
/** `show` itself would put a tag's message before the first name. */
const LIST_SHOW = ["log", "--no-walk", "--format=", "--no-notes", "--no-follow", "--diff-merges=separate"];

export function claimGit(all: readonly Argument[], site: Site): void {
  const { folder, reach, environment } = site;
  const [name, ...args] = all[0]?.text === "--no-pager" ? all.slice(1) : all;
  must(name && Object.hasOwn(GIT, name.text));
  must(all.every(({ text, matches }) => matches.length === 0 && !SIGNATURE.test(text)));
  must(
    environment.names.every((variable) => !variable.startsWith("GIT_") || HARMLESS_VARIABLE.test(variable)),
  );
  const command = GIT[name.text]!;
  const line = commandLineOf(args, command);
  // git reads its arguments in several passes, and an early one may take a value for an option.
  must(line.options.every(({ value }) => !value?.startsWith("-")));
  must(command.operands !== "none" || line.operands.length === 0);
  for (const { text } of line.operands) {
    // Given a path that seems to lie outside, `git diff` compares any two files.
    must(PLAIN_OPERAND.test(text) && !isAbsolute(text) && !reach.climbsOut(folder, text));
    reach.names(folder, text);
  }
  reach.needs({ kind: "git.read", path: reach.root, metadataOnly: true });
  reach.listsTree(reach.root, ".");

  reach.later(async () => {
    const repository = await Repository.open(folder, reach.signal);
    await checkRepository(repository, site);
    if (command.operands === "patch") await claimPatch(repository, name.text, args, line, site);
  });
}

async function outputOf(repository: Repository, args: readonly string[]): Promise<string> {
  const { text, truncated } = await repository.run(args);
  must(!truncated);
  return text;
}

async function checkRepository(
  repository: Repository,
  { reach: { root }, environment }: Site,
): Promise<void> {
  const own = join(root, ".git");
  const places = await outputOf(repository, ["rev-parse", "--show-toplevel", "--absolute-git-dir"]);
  must(places === `${root}\n${own}\n`);
  must(!statOf(join(own, "commondir")) && !statOf(join(own, "objects/info/alternates")));
  for (const part of ["objects", "refs", "index", "packed-refs"]) {
    must(!lstatSync(join(own, part), { throwIfNoEntry: false })?.isSymbolicLink());
  }

  const hookFolders = [join(own, "hooks")];
  const config = await outputOf(repository, ["config", "--list", "--show-scope", "--show-origin", "--null"]);
  for (const [, scope, origin, key, value] of config.matchAll(/(\w+)\0([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)) {
    // These are the repository object's own settings.
    if (scope === "command") continue;
    const isUsers = (scope === "global" || scope === "system") && !origin!.startsWith(`file:${root}${sep}`);
    must((isUsers ? !ACTIVE_KEY.test(key!) : INERT_KEY.test(key!)) && !SIGNATURE.test(value!));
    if (key !== "core.hookspath") continue;
    must(!/^(?:%|~[^/])/.test(value!));
    hookFolders.push(resolve(root, value!.replace(/^~/, environment.home)));
  }
  // `git status` refreshes the index, and then runs this hook.
  must(!hookFolders.some((hooks) => statOf(join(hooks, "post-index-change"))));
  // A submodule has a config of its own, and the filter that many have installed starts git-lfs.
  must(!/(?:^|\0)160000 /.test(await outputOf(repository, ["ls-files", "--stage", "-z", ":/"])));
  if (config.includes("filter.lfs.")) {
    must((await outputOf(repository, ["ls-files", ":(top,attr:filter=lfs)"])) === "");
  }
}

/** Asks git which files the same comparison covers. */
async function claimPatch(
  repository: Repository,
  name: string,
  args: readonly Argument[],
  { options, operands }: CommandLine,
  { folder, reach }: Site,
): Promise<void> {
  // An id of a blob or a tree would show content that has no name.
  const dashes = args.findIndex(({ text }) => text === "--");
  for (const { text } of operands.filter((operand) => dashes < 0 || args.indexOf(operand) < dashes)) {
    // git refuses an operand that is both a file and a revision.
    if (dashes < 0 && statOf(pathFrom(folder, text))) continue;
    for (const end of text.split(/\.{2,3}/)) must(await repository.commitOf(end || "HEAD"));
  }
  const has = (pattern: RegExp) => options.some((option) => pattern.test(option.name));
  if (has(SUMMARIES) && !has(PATCHES)) return;

  const selection = args.filter((arg) => operands.includes(arg) || /^--(?:cached|staged)?$/.test(arg.text));
  const listing = await outputOf(repository, [
    ...(name === "show" ? LIST_SHOW : LIST_DIFF),
    "--name-only",
    "-z",
    "--no-renames",
    ...selection.map(({ text }) => text),
  ]);
  for (const file of listing.split("\0")) if (file !== "") reach.reads(reach.root, file);
}
