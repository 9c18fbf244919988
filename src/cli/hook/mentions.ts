/** The paths that an action may change. Like the floor, this finds what is written out, and proves nothing. */
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { MAX_PATH_LENGTH } from "../../evidence/workspace/paths.js";
import type { Action } from "../../facilities/review/assessment.js";
import type { ToolDescription } from "../../facilities/review/options.js";
import { names } from "../../facilities/review/rules/names.js";
import { operandsOf, scan, type Call } from "../../facilities/review/rules/scan/calls.js";
import { isObject } from "../../support/data.js";

/** Whatever their arguments, these write only where their output is sent. */
const READERS = names("cat head tail grep ls stat wc diff cmp du echo printf cd pushd test [ jq");
const GIT_READERS = names("status diff log show blame add commit");
const PRINTS_NAMES = names("echo printf ls grep");
const CHANGES_TREES = names("rm rimraf trash mv chmod chown chgrp");
const GIT_CHANGES_TREES = names("checkout restore rm mv");
const COPIERS = names("cp mv ln install rsync");
const PATCHED_FILE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)/gm;
/** A path may stand inside a longer text, such as an option or a line of code. */
const WORD = /[^\s"'`=,;:(){}<>|&]+/g;

export interface Mention {
  /** As written, and the folder that it is read from. */
  readonly path: string;
  readonly folder: string;
  /** Whether the action is known to change all that is below it. */
  readonly isTree?: boolean;
}

/** Nothing, if the action cannot be read. */
export function mentionsIn(
  { toolName, input }: Action,
  description: ToolDescription | undefined,
  folder: string,
): Mention[] | undefined {
  const [kind, argument = ""] = isObject(description) ? Object.entries(description)[0]! : [];
  const text = isObject(input) ? input[argument] : undefined;
  if (kind === "reads") return [];
  if (kind === "writes" && typeof text === "string") return [{ path: text, folder }];
  if (kind === "shell" && typeof text === "string") return mentionsInCommand(text, folder);
  if (toolName !== "apply_patch") return wordsIn(textsIn(input), folder);
  const headers = [...textsIn(input).join("\n").matchAll(PATCHED_FILE)];
  return headers.map(([, path]) => ({ path: path!.trim(), folder }));
}

function mentionsInCommand(command: string, start: string): Mention[] | undefined {
  const { calls, unchecked } = scan(command, start, undefined, homedir());
  if (unchecked) return undefined;
  const writers = calls.filter((call) => !isReader(call));
  const feeders = writers.flatMap((call) => calls.slice(call.fedFrom, calls.indexOf(call)));
  const naming = new Set([...writers, ...feeders.filter(({ program }) => PRINTS_NAMES.has(program))]);
  // A scan keeps neither a here-document nor the words of a loop.
  const rereadFrom = new Set(/<<|\bfor\b/.test(command) ? writers.map(({ folder }) => folder) : []);
  return [
    ...calls.flatMap(({ outputs, folder }) => outputs.map((path) => ({ path, folder }))),
    ...[...naming].flatMap(({ args, folder }) => wordsIn(args, folder)),
    ...[...rereadFrom].flatMap((folder) => wordsIn([command], folder)),
    ...writers.flatMap((call) => treesOf(call).map((path) => ({ path, folder: call.folder, isTree: true }))),
  ];
}

function isReader({ program, path, args }: Call): boolean {
  if (program !== "git") return program === "" || READERS.has(path);
  return GIT_READERS.has(args[0] ?? "") && !args.some((arg) => arg.startsWith("--output"));
}

function treesOf(call: Call): string[] {
  const { program, args } = call;
  const operands = operandsOf(call);
  const [first = "."] = operands;
  if (program === "git") {
    if (first === "clean" || first === "stash" || args.includes("--hard")) return ["."];
    return GIT_CHANGES_TREES.has(first) ? operands.slice(1) : [];
  }
  if (program === "find" && args.some((arg) => /^-(?:delete|exec|execdir)$/.test(arg))) {
    const name = args.find((_, at) => /^-i?name$/.test(args[at - 1] ?? ""));
    return [name ? join(first, "**", name) : first];
  }
  if (!COPIERS.has(program)) return CHANGES_TREES.has(program) ? operands : [];
  const sources = operands.slice(0, -1);
  const destination = operands.at(-1) ?? ".";
  const copies = sources.map((source) => join(destination, basename(source)));
  return program === "mv" ? [...copies, ...sources] : copies;
}

function wordsIn(texts: readonly string[], folder: string): Mention[] {
  const words = new Set(texts.flatMap((text) => [text, ...(text.match(WORD) ?? [])]));
  return [...words].filter((word) => word.length < MAX_PATH_LENGTH).map((path) => ({ path, folder }));
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
