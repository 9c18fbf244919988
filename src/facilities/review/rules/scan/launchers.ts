/** Programs that start another, and how to find the other among their arguments. */
import { names } from "../names.js";

export const SHELLS = names("sh bash dash zsh ksh ash mksh fish");

/** Each launcher, with its options that take a value. */
const LAUNCHERS = new Map(
  Object.entries({
    sudo: "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir",
    doas: "-u -C",
    pkexec: "--user",
    env: "-u -C -P --unset --chdir",
    xargs: "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    timeout: "-k -s --kill-after --signal",
    nice: "-n",
    ionice: "-c -n",
    stdbuf: "-i -o -e",
    time: "-f -o",
    exec: "-a",
    watch: "-n",
    strace: "-e -o",
    sshpass: "-p -f",
    command: "",
    builtin: "",
    nohup: "",
    setsid: "",
    busybox: "",
    caffeinate: "",
    npx: "-p --package",
    bunx: "",
    pnpx: "",
    shx: "",
  }).map(([name, valued]) => [name, names(valued)]),
);
/** Options, assignments, and numbers such as a timeout. */
const BEFORE_COMMAND = /^-|^\w+=|^[\d.]+[smhd]?$/;
const RUNNERS = /^(?:(?:uv|poetry|pipenv|pnpm) run|(?:npm|pnpm|yarn|bundle) (?:exec|dlx))$/;
const FIND_ACTIONS = names("-exec -execdir -ok -okdir");

/** Each is a script, or a program with its arguments. `piped` gives the words on the standard input. */
export function launchedBy(
  program: string,
  args: readonly string[],
  piped: () => string[],
): (string | readonly string[])[] {
  if (program === "eval") return [args.join(" ")];
  if (program === "trap") return args.slice(0, 1);
  if (program === "find") return startedByFind(args);
  if (SHELLS.has(program) || program === "su" || program === "flock") {
    const option = args.findIndex((arg) => /^-[abd-z]*c[a-z]*$|^--command$/.test(arg));
    const script = option < 0 ? undefined : args.slice(option + 1).find((arg) => !arg.startsWith("-"));
    return script === undefined ? [] : [script];
  }
  if (RUNNERS.test(`${program} ${args[0]}`)) return [args.slice(args[1] === "--" ? 2 : 1)];

  const valued = LAUNCHERS.get(program);
  const isValue = (at: number) => valued !== undefined && wantsValue(args[at - 1] ?? "", valued);
  const start = valued ? args.findIndex((arg, at) => !BEFORE_COMMAND.test(arg) && !isValue(at)) : -1;
  if (start < 0) return [];
  const command = args.slice(start);
  // `env -S` and `watch` take a whole command as one word.
  if (command[0]!.includes(" ")) return [command.join(" ")];
  return [program === "xargs" ? [...command, ...piped().flatMap((text) => text.split(/\s+/))] : command];
}

/** In a group such as "-Eu", the first letter that takes a value takes the rest, or else the next word. */
function wantsValue(option: string, valued: ReadonlySet<string>): boolean {
  if (!/^-\w/.test(option)) return valued.has(option);
  return option.split("").findIndex((letter) => valued.has(`-${letter}`)) === option.length - 1;
}

function startedByFind(args: readonly string[]): string[][] {
  const commands: string[][] = [];
  let open: string[] | undefined;
  for (const arg of args) {
    if (arg === ";" || arg === "+") open = undefined;
    else if (open) open.push(arg);
    else if (FIND_ACTIONS.has(arg)) commands.push((open = []));
  }
  return commands;
}
