/** The files that a command may execute or source. What those start in turn is not followed. */
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import picomatch from "picomatch";
import { follow, MAX_PATH_LENGTH, nameWithin, realOf, statOf } from "../../../../evidence/workspace/paths.js";
import { isSecret } from "../../../../evidence/workspace/secrets.js";
import { attempt } from "../../../../support/attempt.js";
import { names } from "../names.js";
import { copiesOnPath } from "../proof/program.js";
import { operandsOf, type Call } from "./calls.js";
import { UNKNOWN } from "./expander.js";
import { SHELLS } from "./launchers.js";

/** Any program is taken to run a file of such a name, unless it is known not to. */
const CODE =
  /\.(?:[cm]?[jt]sx?|py|ipynb|rb|pl|php|lua|r|jl|exs?|go|java|kts?|scala|swift|dart|(?:ba|z|fi)?sh|bats|ps1|sql|awk|tcl)$/i;
const RUNS_NO_OPERAND = names(`
  git gh rm rmdir mv cp ln mkdir touch chmod chown ls stat file du find test [ echo printf basename dirname realpath
  cat head tail less nl wc grep egrep rg ag sed awk cut sort uniq tr tee diff cmp patch md5sum sha256sum shasum
  tar zip gzip rsync scp curl wget tsc eslint oxlint prettier oxfmt biome ruff black isort flake8 mypy pyright
  pylint gofmt rubocop shellcheck shfmt
`);
/** What an interpreter may add to the name that it is given. */
const ENDINGS = ["", ...names(".js .ts .py /index.js /index.ts /__main__.py")];
/** These run their first file, whatever its name. */
const INTERPRETER =
  /^(?:source|\.|node|deno|bun|tsx|ts-node|(?:python|pypy|ruby|perl|php|lua)[\d.]*|Rscript|pwsh|osascript|go|java|swift|elixir|julia)$/;
const TAKES_SCRIPT_FILE = /^(?:[gm]?awk|sed|make|psql)$/;

const PRINTERS = names("cat echo printf");
const DESCRIPTOR = /^(?:[\d-]|\/dev\/\w+)$/;
const MAX_FILLED = 64;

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
    const piped =
      calls[index - 1]?.program === "cat" && index > call.fedFrom ? operandsOf(calls[index - 1]!) : [];
    const inputs = [...call.inputs, ...piped];
    const words = [...onPath.get(key)!, ...scriptsOf(call, inputs), ...codeGivenTo(call, inputs)];
    for (const file of words.flatMap((word) => filesAt(folder, word))) {
      const real = realOf(file);
      found.add(nameWithin(root, real) ?? real);
    }
    // A pending write to a secret file is not shown, so such a file counts before it is there.
    const file = resolve(folder, runsFirstFile(call) ? (operandsOf(call)[0] ?? inputs[0] ?? "") : path);
    const name = nameWithin(root, file);
    if (file.length <= MAX_PATH_LENGTH && !statOf(file) && isSecret(name ?? file.slice(1))) {
      found.add(name ?? file);
    }
  }
  return [...found];
}

/** What another program prints, such as a log or a dump, is not the agent's own text. */
export function filesFilled(calls: readonly Call[], root: string): string[] {
  const paths = calls.flatMap((call) => {
    const words = call.program === "tee" ? operandsOf(call) : PRINTERS.has(call.program) ? call.outputs : [];
    return words.filter((word) => !DESCRIPTOR.test(word)).map((word) => resolve(call.folder, word));
  });
  return [...new Set(paths)]
    .filter((path) => path.length <= MAX_PATH_LENGTH && !path.includes(UNKNOWN))
    .slice(0, MAX_FILLED)
    .map((path) => attempt(() => follow(path)) ?? path)
    .map((real) => nameWithin(root, real) ?? real);
}

function runsFirstFile({ program, startsAnother }: Call): boolean {
  return !startsAnother && (SHELLS.has(program) || INTERPRETER.test(program));
}

function scriptsOf(call: Call, inputs: string[]): string[] {
  const { program, args, folder } = call;
  const scripts = RECIPES.flatMap(([runner, files]) => (runner.test(program) ? files : []));
  if (TAKES_SCRIPT_FILE.test(program)) return [...scripts, ...args.filter((_, at) => args[at - 1] === "-f")];
  if (!runsFirstFile(call)) return scripts;

  for (const [at, arg] of args.entries()) {
    const isModule = args[at - 1] === "-m";
    const name = isModule ? arg.replaceAll(".", "/") : pathIn(arg);
    const files = ENDINGS.map((ending) => name + ending).filter((file) => filesAt(folder, file).length > 0);
    if (files.length === 0) continue;
    scripts.push(...files);
    // A file after an option may be one that is loaded first. After the script come only its own arguments.
    if (isModule || !(arg.startsWith("-") || args[at - 1]?.startsWith("-"))) return scripts;
  }
  return [...scripts, ...inputs];
}

/** The program's own name counts too, since a launcher such as `uv run` takes a script in its place. */
function codeGivenTo({ path, program, args, startsAnother }: Call, inputs: string[]): string[] {
  if (startsAnother || RUNS_NO_OPERAND.has(program)) return [];
  return [path, ...args.map(pathIn), ...inputs].filter((word) => CODE.test(word));
}

/** Without an option before it, or a test's name or a line after it. */
function pathIn(arg: string): string {
  return arg.replace(/^--[\w-]+=|::.*|:\d+$/gs, "");
}

/** Only the last part of `word` may be a pattern. */
function filesAt(folder: string, word: string): string[] {
  const path = resolve(folder, word);
  const matching = () => {
    const matches = picomatch(basename(path), { noextglob: true });
    return readdirSync(dirname(path)).flatMap((name) => (matches(name) ? join(dirname(path), name) : []));
  };
  const paths = /[*?[]/.test(basename(path)) ? [path, ...(attempt(matching) ?? [])] : [path];
  return paths.filter((file) => statOf(file)?.isFile());
}
