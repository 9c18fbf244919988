/** The workspace's files that a command would execute or source. What those start in turn is not followed. */
import { resolve } from "node:path";
import { locate, statOf } from "../../../../evidence/workspace/paths.js";
import { attempt } from "../../../../support/attempt.js";
import { copiesOnPath } from "../proof/program.js";
import { operandsOf, type Call } from "./calls.js";
import { SHELLS } from "./launchers.js";

const INTERPRETER =
  /^(?:source|\.|node|deno|bun|tsx|ts-node|(?:python|pypy|ruby|perl|php|lua)[\d.]*|pytest|Rscript|pwsh|osascript|go|java|swift|elixir|julia)$/;
const TAKES_SCRIPT_FILE = /^(?:[gm]?awk|sed|make|psql)$/;

/** Programs that take their commands from a file of a fixed name. */
const RECIPES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^(?:npm|pnpm|yarn|bun)$/, ["package.json"]],
  [/^make$/, ["GNUmakefile", "makefile", "Makefile"]],
  [/^just$/, ["justfile", "Justfile"]],
];

export function filesRun(calls: readonly Call[], root: string, searchPath: string): string[] {
  const found = new Set<string>();
  const onPath = new Map<string, string[]>();
  for (const [index, call] of calls.entries()) {
    const { path, folder } = call;
    const key = `${folder}\0${path}`;
    if (!onPath.has(key)) {
      onPath.set(key, path.includes("/") ? [path] : copiesOnPath(path, folder, searchPath).slice(0, 1));
    }
    for (const file of [...onPath.get(key)!, ...scriptsOf(call, calls[index - 1], index)]) {
      const name = nameOf(root, resolve(folder, file));
      if (name !== undefined) found.add(name);
    }
  }
  return [...found];
}

function scriptsOf(call: Call, previous: Call | undefined, index: number): string[] {
  const { program, args, folder, inputs } = call;
  const scripts = RECIPES.flatMap(([runner, files]) => (runner.test(program) ? files : []));
  if (TAKES_SCRIPT_FILE.test(program)) return [...scripts, ...args.filter((_, at) => args[at - 1] === "-f")];
  if (call.startsAnother || !(SHELLS.has(program) || INTERPRETER.test(program))) return scripts;

  for (const [at, arg] of args.entries()) {
    const isModule = args[at - 1] === "-m";
    const file = isModule ? `${arg.replaceAll(".", "/")}.py` : arg.replace(/^--[\w-]+=/, "");
    if (!statOf(resolve(folder, file))?.isFile()) continue;
    scripts.push(file);
    // A file after an option may be one that is loaded first. After the script come only its own arguments.
    if (isModule || !(arg.startsWith("-") || args[at - 1]?.startsWith("-"))) return scripts;
  }
  const isPiped = previous?.program === "cat" && index > call.fedFrom;
  return [...scripts, ...inputs, ...(isPiped ? operandsOf(previous) : [])];
}

function nameOf(root: string, path: string): string | undefined {
  return statOf(path)?.isFile() ? attempt(() => locate(root, path).name) : undefined;
}
