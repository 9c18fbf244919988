#!/usr/bin/env node
/** The `hustle` command. */
import { parseArgs } from "node:util";
import { codeOf, messageOf } from "../errors.js";
import { ignore } from "../support/async.js";
import { complain, UsageError, type Command } from "./command.js";
import { audit } from "./commands/audit.js";
import { evaluate } from "./commands/eval.js";
import { hook } from "./commands/hook.js";
import { prune } from "./commands/prune.js";
import { reviews } from "./commands/reviews.js";
import { sessions } from "./commands/sessions.js";
import { show } from "./commands/show.js";
import { usage } from "./commands/usage.js";
import { commandHelp, overview } from "./help.js";

const COMMANDS = new Map<string, Command>([
  ["sessions", sessions],
  ["show", show],
  ["reviews", reviews],
  ["audit", audit],
  ["usage", usage],
  ["prune", prune],
  ["eval", evaluate],
  ["hook", hook],
]);

/** Options may come before the command's name, so those of all commands are parsed. */
function parse() {
  const options = [...COMMANDS.values()]
    .flatMap((command) => Object.entries(command.options))
    .map(([name, { value }]) => [name, { type: value ? "string" : "boolean" }] as const);
  try {
    return parseArgs({
      allowPositionals: true,
      tokens: true,
      options: { ...Object.fromEntries(options), help: { type: "boolean", short: "h" } },
    });
  } catch (error) {
    throw new UsageError(messageOf(error).replaceAll("\n", " "));
  }
}

async function main(): Promise<string> {
  const { values, positionals, tokens } = parse();
  const [name = "", ...args] = positionals;
  const command = COMMANDS.get(name);
  if (values.help) return command ? commandHelp(name, command) : overview(COMMANDS);
  if (!command) throw new UsageError(`The command must be one of: ${[...COMMANDS.keys()].join(", ")}`);

  const given = tokens.flatMap((token) => (token.kind === "option" ? token.name : []));
  for (const [at, option] of given.entries()) {
    if (!(option in command.options)) throw new UsageError(`--${option} is not an option of ${name}`);
    if (given.indexOf(option) < at) throw new UsageError(`--${option} is given twice`);
  }
  const missing = command.parameters.find((parameter, at) => !args[at] && !parameter.startsWith("["));
  if (missing) throw new UsageError(`${missing} is missing`);
  if (args.length > command.parameters.length) throw new UsageError("There are too many arguments");
  return command.run(args, values);
}

function written(stream: NodeJS.WriteStream, text: string): Promise<boolean> {
  return new Promise((resolve) => stream.write(text, (error) => resolve(!error)));
}

// `console.log` would hide a full disk. A reader that has had enough, such as `head`, is no failure.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") complain(`Cannot write the output: ${messageOf(error)}`);
});

try {
  const output = await main();
  // Node ignores a write that a file takes only in part, so it is the next one that tells.
  if (output && (await written(process.stdout, output))) await written(process.stdout, "\n");
} catch (error) {
  complain(messageOf(error));
  if (error instanceof UsageError) {
    console.error("Try hustle --help");
    // From a hook, 2 would block the user's prompt.
    if (process.argv.slice(2).find((arg) => !arg.startsWith("-")) !== "hook") process.exitCode = 2;
  }
}
// A rig's module may have left a timer or a connection open.
await written(process.stderr.on("error", ignore), "");
process.exit();
