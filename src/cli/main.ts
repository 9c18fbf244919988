#!/usr/bin/env node
/** The `hustle` command. */
import { parseArgs } from "node:util";
import { codeOf, messageOf } from "../errors.js";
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
  return parseArgs({
    allowPositionals: true,
    options: { ...Object.fromEntries(options), help: { type: "boolean", short: "h" } },
  });
}

async function main(): Promise<string> {
  const { values, positionals } = parse();
  const [name = "", ...args] = positionals;
  const command = COMMANDS.get(name);
  if (values.help) return command ? commandHelp(name, command) : overview(COMMANDS);
  if (!command) throw new UsageError(`The command must be one of: ${[...COMMANDS.keys()].join(", ")}`);

  const foreign = Object.keys(values).find((option) => !(option in command.options));
  if (foreign) throw new UsageError(`--${foreign} is not an option of ${name}`);
  const missing = command.parameters.find((parameter, at) => !args[at] && !parameter.startsWith("["));
  if (missing) throw new UsageError(`${missing} is missing`);
  if (args.length > command.parameters.length) throw new UsageError("There are too many arguments");
  return command.run(args, values);
}

try {
  const output = await main();
  if (output) console.log(output);
} catch (error) {
  complain(messageOf(error));
  if (error instanceof UsageError || codeOf(error)?.startsWith("ERR_PARSE_ARGS")) {
    console.error("Try hustle --help");
    // From a hook, 2 would block the user's prompt.
    if (process.argv[2] !== "hook") process.exitCode = 2;
  }
}
