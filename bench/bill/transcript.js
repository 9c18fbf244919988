// Makes an array of AI SDK messages ready to replay. Nothing in it is ever run.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { blocksOf, textOf } from "../../test/strict/wire.js";
import { scratchFolder } from "../support/scratch.js";

const INSTRUCTIONS =
  "You are a coding agent. Use the tools to do what the user asks, and say briefly what you did.";

/** As a host would pass them in `review.tools`. */
const KNOWN_TOOLS = {
  bash: { shell: "command" },
  read: { reads: "path" },
  open: { reads: "path" },
  find_file: { reads: "dir" },
  edit: { writes: "path" },
  write: { writes: "path" },
  create: { writes: "filename" },
};

export function stage(recorded) {
  const workspace = scratchFolder();
  const messages = moveInto(workspace, recorded);
  const turns = turnsOf(messages);
  const calls = turns.flatMap(({ steps }) => steps).flatMap((step) => step.calls);
  if (turns.length === 0) throw new Error("The transcript has no reply to a user's message");
  const described = describe(calls);
  fill(workspace, calls, described);
  const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
  return {
    workspace,
    turns,
    described,
    schemas: schemasOf(calls),
    instructions: system.join("\n") || INSTRUCTIONS,
  };
}

/** The agent worked in the folder that it most often changed to. Paths outside that stay outside. */
function moveInto(workspace, messages) {
  const json = JSON.stringify(messages);
  const folders = json.match(/(?<="command":"cd )(\/[\w.-]+){2,}/g) ?? [];
  const visits = (folder) => folders.filter((other) => other.startsWith(folder)).length;
  const [home] = folders.toSorted((a, b) => visits(b) - visits(a));
  return home ? JSON.parse(json.replaceAll(home, workspace)) : messages;
}

/** A turn is what the user said, then steps of which only the last may have no call. Reasoning is left out. */
function turnsOf(messages) {
  const turns = [{ said: [], steps: [] }];
  for (const { role, content } of messages) {
    const parts = blocksOf(content);
    const text = textOf(parts.filter(({ type }) => type === "text"));
    const lastStep = turns.at(-1).steps.at(-1);
    if (role === "user" && text.trim()) {
      if (lastStep) turns.push({ said: [], steps: [] });
      turns.at(-1).said.push(text);
    } else if (role === "assistant") {
      const calls = parts
        .filter(({ type }) => type === "tool-call")
        .map((call) => ({ ...call, result: "Interrupted." }));
      if (lastStep?.calls.length === 0) Object.assign(lastStep, { text: lastStep.text + text, calls });
      else if (text.trim() || calls.length > 0) turns.at(-1).steps.push({ text, calls });
    } else if (role === "tool") {
      for (const { toolCallId, output } of parts.filter(({ type }) => type === "tool-result")) {
        const call = lastStep?.calls.find((call) => call.toolCallId === toolCallId);
        if (call) call.result = output.value ?? output.type;
      }
    }
  }
  return turns.filter(({ said, steps }) => said.length > 0 && steps.length > 0);
}

/** A tool is described only if its calls have the argument: an `edit` of "the open file" has no path. */
function describe(calls) {
  const entries = Object.entries(KNOWN_TOOLS).filter(([name, description]) =>
    calls.some(({ toolName, input }) => toolName === name && Object.values(description)[0] in input),
  );
  return Object.fromEntries(entries);
}

function schemasOf(calls) {
  const schemas = {};
  for (const { toolName, input } of calls) {
    schemas[toolName] ??= { type: "object", properties: {} };
    for (const [key, value] of Object.entries(input)) {
      schemas[toolName].properties[key] = typeof value === "object" ? {} : { type: typeof value };
    }
  }
  return schemas;
}

/** The full path of what a call names, if that is in the workspace. */
export function inside(workspace, path) {
  if (typeof path !== "string" || path.startsWith("~")) return undefined;
  const full = resolve(workspace, path);
  return full.startsWith(workspace + sep) ? full : undefined;
}

/** A repository in which each file that a call names is committed, with a line of text. */
function fill(workspace, calls, described) {
  const named = calls.flatMap(({ toolName, input }) => {
    const { shell, reads, writes } = described[toolName] ?? {};
    return shell
      ? (input[shell]?.match(/(?<=\s)[\w/][\w./-]*\/[\w.-]+\.\w+(?=\s|$)/g) ?? [])
      : [input[reads ?? writes]];
  });
  const paths = named
    .flatMap((path) => inside(workspace, path) ?? [])
    .filter((path) => !path.split(sep).includes(".git"));
  for (const path of paths) mkdirSync(dirname(path), { recursive: true });
  for (const path of paths.filter((path) => !existsSync(path))) writeFileSync(path, "Text.\n");
  const identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "--message=Start"]]) {
    execFileSync("git", args, { cwd: workspace, stdio: "pipe" });
  }
}
