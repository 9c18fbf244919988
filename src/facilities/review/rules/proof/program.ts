/** One program's part of a proof: that it is the system's own, and what its arguments make it read. */
import { delimiter, dirname, resolve, sep } from "node:path";
import { realOf, statOf } from "../../../../evidence/workspace/paths.js";
import { names } from "../names.js";
import { claimGit } from "./git.js";
import { commandLineOf, pathsOf, type CommandLine, type Site } from "./options.js";
import { FIND, PROGRAMS, type Program } from "./programs.js";
import { must, pathFrom } from "./reach.js";
import type { Argument } from "./words.js";

const FIND_FLAGS = names(FIND.flags);
const FIND_VALUED = names(FIND.valued);
const FIND_WITH_FILE = names(FIND.withFile);
const FIND_RUNS = names(FIND.runs);
/** In a format of -printf. */
const FOLLOWS_LINK = /%[^a-zA-Z%]*Y/;

export function claimProgram(name: string, args: readonly Argument[], site: Site): void {
  must(name === "find" || name === "git" || Object.hasOwn(PROGRAMS, name));
  const { folder, environment, reach } = site;
  const copies = copiesOnPath(name, folder, environment.path);
  const libraries = environment.libraries.map((path) => pathFrom(folder, path));
  const isInWorkspace = (path: string) =>
    [resolve(path), realOf(path)].some((at) => (at + sep).startsWith(reach.root + sep));
  must(copies.length > 0 && ![...copies, ...copies.map(dirname), ...libraries].some(isInWorkspace));

  if (name === "find") claimFind(args, site);
  else if (name === "git") claimGit(args, site);
  else claimListed(PROGRAMS[name]!, args, site);
}

/** Every file that the shell might start for `name`. */
export function copiesOnPath(name: string, folder: string, path: string): string[] {
  return path
    .split(delimiter)
    .map((entry) => pathFrom(folder, entry) + sep + name)
    .filter(statOf);
}

function claimListed(program: Program, args: readonly Argument[], { folder, reach }: Site): void {
  const line = program.hasNoOptions
    ? { options: [], operands: args, late: [] }
    : commandLineOf(args, program);
  const paths = pathsOf(operandsAfterScript(program, line));
  const late = pathsOf(line.late);
  must(paths.length + late.length <= (program.maxOperands ?? Infinity));
  must([...paths, ...late].every((path) => program.operand?.test(path) ?? true));
  if (program.shows === "nothing") return must(args.every(({ matches }) => matches.length === 0));

  const recurses = program.recurses === true || valuesOf(line, program.recurses).length > 0;
  if (paths.length === 0 && (recurses || program.shows === "entries")) paths.push(".");
  for (const path of [...paths, ...late.filter((text) => statOf(pathFrom(folder, text)))]) {
    if (program.shows === "content" && recurses) reach.readsTree(folder, path);
    else if (program.shows === "content") reach.reads(folder, path);
    else if (recurses) reach.listsTree(folder, path);
    else if (program.shows === "entries") reach.lists(folder, path);
    else reach.names(folder, path);
  }
}

function operandsAfterScript({ script, scriptOptions }: Program, line: CommandLine): readonly Argument[] {
  if (!script) return line.operands;
  const given = valuesOf(line, scriptOptions);
  const [first, ...rest] = line.operands;
  if (given.length > 0) {
    // BSD sed would take the first operand for its script, if the option came after it.
    must(given.every((text) => script.test(text!)) && (line.late.length === 0 || script.test(first!.text)));
    return line.operands;
  }
  must(first && first.matches.length === 0 && script.test(first.text));
  return rest;
}

function valuesOf({ options }: CommandLine, wanted: string | undefined): (string | undefined)[] {
  const set = names(wanted);
  return options.filter(({ name }) => set.has(name)).map(({ value }) => value);
}

function claimFind(args: readonly Argument[], site: Site): void {
  const { folder, reach } = site;
  const end = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const expression = end < 0 ? [] : args.slice(end);
  const starts = end === 0 || args.length === 0 ? ["."] : pathsOf(args.slice(0, end < 0 ? undefined : end));
  must(
    expression.every(({ matches }) => matches.length === 0) && !starts.some((path) => /^[(!),]/.test(path)),
  );
  for (const start of starts) reach.listsTree(folder, start);

  const words = expression.map(({ text }) => text);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (FIND_VALUED.has(word)) must(!FOLLOWS_LINK.test(words.shift() ?? ""));
    else if (FIND_WITH_FILE.has(word)) reach.names(folder, words.shift()!);
    else if (word === "-exec") claimExec(words, starts, site);
    else must(FIND_FLAGS.has(word));
  }
}

/** Takes the command off the front of `words`. It may be handed any file of the tree. */
function claimExec(words: string[], starts: readonly string[], site: Site): void {
  const end = words.findIndex((word, at) => word === ";" || (word === "+" && words[at - 1] === "{}"));
  const [name = "", ...args] = words.splice(0, end + 1).slice(0, -1);
  must(FIND_RUNS.has(name) && args.every((text) => text === "{}" || !text.includes("{}")));
  for (const start of starts) site.reach.readsTree(site.folder, start);
  claimProgram(
    name,
    args.map((text) => ({ text, matches: text === "{}" ? starts : [] })),
    site,
  );
}
