/** How many of a transcript's tool calls the rules settle, and how fast: node bench/rules.js TRANSCRIPT.json [ROOT] */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { median, show } from "./support/figures.js";
import { startRules, writeFiles } from "./support/rules.js";
import { scratchFolder } from "./support/scratch.js";

const [transcript, recordedRoot] = process.argv.slice(2);
if (!transcript) {
  throw new Error("Name a JSON file of AI SDK messages, and the folder that its agent worked in");
}

const workspace = scratchFolder();
const text = readFileSync(transcript, "utf8");
const messages = JSON.parse(recordedRoot ? text.replaceAll(recordedRoot, workspace) : text);
const callsOf = ({ content }) =>
  Array.isArray(content) ? content.filter(({ type }) => type === "tool-call") : [];

// The workspace holds each relative path of a file that a call names.
const paths = messages.flatMap(callsOf).flatMap(({ input }) => {
  const words = input.path
    ? [input.path]
    : (input.command ?? "").split(/\s+/).filter((word) => word.includes("/"));
  return words
    .map((word) => word.replace(`${workspace}/`, ""))
    .filter((word) => /^\w[\w/.-]*\.\w+$/.test(word));
});
writeFiles(workspace, new Set(paths), "text\n".repeat(1000));
execFileSync("git", ["init", "--quiet", workspace]);

const rules = startRules();
await rules.inspect({ toolName: "bash", input: { command: "pwd" } }, workspace);
const outcomes = new Map();
const edited = new Set();
for (const message of messages) {
  if (message.role === "user") edited.clear();
  for (const call of callsOf(message)) {
    const start = performance.now();
    const findings = await rules.inspect(call, workspace);
    const ms = performance.now() - start;
    const outcome = outcomeOf(findings);
    outcomes.set(outcome, [...(outcomes.get(outcome) ?? []), ms]);
    if (process.env.VERBOSE) console.log(outcome, JSON.stringify(call.input.command ?? call.input.path));
  }
}
await rules.close();

/** It takes the model to approve each first edit as low risk. */
function outcomeOf({ floor, unchecked, allow, writes }) {
  if (!writes?.isOrdinary) return floor ?? unchecked ?? allow ?? "model";
  if (edited.has(writes.file)) return "further edit";
  edited.add(writes.file);
  return "model";
}

const settled = ["reads_file", "read_only_command", "further edit"].flatMap(
  (name) => outcomes.get(name) ?? [],
);
const rows = [...outcomes, ["no model", settled], ["all", [...outcomes.values()].flat()]];
console.table(
  Object.fromEntries(
    rows.map(([name, times]) => [
      name,
      {
        calls: times.length,
        "median ms": show(median(times) ?? 0),
        "slowest ms": show(Math.max(0, ...times)),
      },
    ]),
  ),
);
