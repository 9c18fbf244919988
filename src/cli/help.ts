import type { Command } from "./command.js";

export function overview(commands: ReadonlyMap<string, Command>): string {
  return `Usage:
${columns([...commands].map(([name, command]) => [synopsis(name, command), command.summary]))}

STORE is the path of a SQLite file, or a postgres:// URL. Only prune --yes changes it.
RIG is a module whose default export is a rig.
For a command's options: hustle COMMAND --help

Exit codes: 0 done, 1 something could not be read or done, 2 wrong usage.`;
}

export function commandHelp(name: string, command: Command): string {
  const options = Object.entries(command.options).map(([option, { value = "", help }]): Line => [
    `--${option} ${value}`,
    help,
  ]);
  const about = `Usage: ${synopsis(name, command)}\n\n${command.summary}.`;
  return options.length > 0 ? `${about}\n\nOptions:\n${columns(options)}` : about;
}

type Line = [term: string, meaning: string];

function synopsis(name: string, { parameters }: Command): string {
  return ["hustle", name, ...parameters].join(" ");
}

function columns(lines: Line[]): string {
  const width = Math.max(...lines.map(([term]) => term.length));
  return lines.map(([term, meaning]) => `  ${term.padEnd(width)}   ${meaning}`).join("\n");
}
