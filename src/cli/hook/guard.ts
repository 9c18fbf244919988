/** Whether an action may change a guarded path. Like the floor, it catches what is written out, and proves nothing. */
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { attempt, follow } from "../../evidence/workspace/paths.js";
import type { Action } from "../../facilities/review/assessment.js";
import type { ToolDescription } from "../../facilities/review/options.js";
import { names } from "../../facilities/review/rules/names.js";
import { statOf } from "../../facilities/review/rules/proof/reach.js";
import { operandsOf, scan, type Call } from "../../facilities/review/rules/scan/calls.js";
import { UNKNOWN } from "../../facilities/review/rules/scan/expander.js";
import { isObject } from "../../support/data.js";

/** Whatever their arguments, these write only where their output is sent. */
const READERS = names("cat head tail grep ls stat wc diff cmp du echo printf cd pushd test [ jq");
const GIT_READERS = names("status diff log show blame add commit");
const CHANGES_TREES = names("rm rmdir rimraf trash shred mv chmod chown chgrp");
const COPIERS = names("cp mv ln install rsync");
const GIT_CHANGES_TREES = names("clean checkout restore rm mv");
const PATCHED_FILE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)/gm;
/** A path may stand inside a longer text, such as an option or a line of code. */
const WORD = /[^\s"'`=,;:(){}<>|&]+/g;

/** A path as it was written, the folder that it is read from, and whether all that is below it changes too. */
type Mention = readonly [path: string, folder: string, isTree?: boolean];

/** The first of `guarded` that the action may change. */
export function changedBy(
  action: Action,
  description: ToolDescription | undefined,
  folder: string,
  guarded: readonly string[],
): string | undefined {
  const mentions = mentionsIn(action, description, folder);
  if (!mentions) return "any file";
  const targets = guarded.map((path) => ({ path, forms: formsOf(path), exists: statOf(path) !== undefined }));
  for (const [written, from, isTree] of new Map(mentions.map((each) => [each.join("\0"), each])).values()) {
    const matches = matcherFor(resolve(from, written.replace(/^~(?=\/|$)/, homedir())));
    const target = targets.find(({ forms, exists }) => forms.some((form) => matches(form, isTree && exists)));
    if (target) return target.path;
  }
  return undefined;
}

function matcherFor(path: string): (target: string, isTree: boolean | undefined) => boolean {
  // Of a path with an unknown part, only what comes after that part can be told.
  const [, known] = new RegExp(`.*${UNKNOWN}[^/]*/?(.*)`, "s").exec(path) ?? [];
  if (known !== undefined && !/\w/.test(known)) return () => false;
  const forms = known === undefined ? formsOf(path) : [];
  const globs = known === undefined ? forms.filter((form) => /[*?[]/.test(form)) : [`**/${known}`];
  const isMatch = picomatch(globs, { dot: true, nocase: true });
  const isNamed = (target: string, isTree: boolean | undefined): boolean =>
    forms.includes(target) ||
    isMatch(target) ||
    (!!isTree && dirname(target) !== target && isNamed(dirname(target), true));
  return (target, isTree) => isNamed(target, isTree) || forms.some((form) => form.startsWith(target + sep));
}

/** As written and with links followed, in lower case, which some file systems do not tell apart. */
function formsOf(path: string): string[] {
  return [path, attempt(() => follow(path)) ?? path].map((form) => form.toLowerCase());
}

/** Nothing, if the action cannot be read. */
function mentionsIn({ toolName, input }: Action, description: ToolDescription | undefined, folder: string) {
  const [kind, argument = ""] = isObject(description) ? Object.entries(description)[0]! : [];
  const text = isObject(input) ? input[argument] : undefined;
  const here = (path: string): Mention => [path, folder];
  if (kind === "reads") return [];
  if (kind === "writes" && typeof text === "string") return [here(text)];
  if (kind === "shell" && typeof text === "string") return mentionsInCommand(text, folder);
  const texts = textsIn(input);
  if (toolName !== "apply_patch") return texts.flatMap(wordsOf).map(here);
  return [...texts.join("\n").matchAll(PATCHED_FILE)].map(([, path]) => here(path!.trim()));
}

function mentionsInCommand(command: string, folder: string): Mention[] | undefined {
  const { calls, unchecked } = scan(command, folder, undefined, homedir());
  if (unchecked) return undefined;
  const outputs = calls.flatMap((call) => call.outputs.map((path): Mention => [path, call.folder]));
  const writers = calls.filter((call) => !isReader(call));
  // What a reader prints, or a here-document holds, may be the name or the code that a writer is given.
  const fed = writers.flatMap((call) => calls.slice(call.fedFrom, calls.indexOf(call)).filter(printsNames));
  const loose = /<<|\bfor\b/.test(command) ? wordsOf(command) : [];
  return [
    ...outputs,
    ...[...writers, ...fed].flatMap(({ args, folder: from }) =>
      args.flatMap(wordsOf).map((word): Mention => [word, from]),
    ),
    ...[...new Set(writers.map((call) => call.folder))].flatMap((from) =>
      loose.map((word): Mention => [word, from]),
    ),
    ...writers.flatMap((call) => treesOf(call).map((path): Mention => [path, call.folder, true])),
  ];
}

function isReader(call: Call): boolean {
  const { program, path, args } = call;
  if (program === "git")
    return GIT_READERS.has(args[0] ?? "") && !args.some((arg) => arg.startsWith("--output"));
  return program === "" || (READERS.has(program) && path === program);
}

function printsNames({ program }: Call): boolean {
  return ["echo", "printf", "ls"].includes(program);
}

function treesOf(call: Call): string[] {
  const { program, args } = call;
  const operands = operandsOf(call);
  if (program === "git") {
    const takesAll = operands[0] === "clean" || operands[0] === "stash" || args.includes("--hard");
    return takesAll ? ["."] : GIT_CHANGES_TREES.has(operands[0] ?? "") ? operands.slice(1) : [];
  }
  if (program === "find" && args.some((arg) => /^-(?:delete|exec|execdir)$/.test(arg))) {
    const name = args.find((_, at) => /^-i?name$/.test(args[at - 1] ?? ""));
    return [name ? join(operands[0]!, "**", name) : (operands[0] ?? ".")];
  }
  if (!COPIERS.has(program)) return CHANGES_TREES.has(program) ? operands : [];
  const [sources, destination = "."] = [operands.slice(0, -1), operands.at(-1)];
  const copies = sources.map((source) => join(destination, basename(source)));
  return [...copies, ...(program === "mv" ? sources : [])];
}

function wordsOf(text: string): string[] {
  return [text, ...(text.match(WORD) ?? [])].filter((word) => word !== "" && word.length < 4096);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
