// npm run bench -- [ROW...] [--json]
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { markdownTable } from "markdown-table";
import { rows } from "./rows.js";
import { median, show } from "./support/figures.js";

const { values, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { json: { type: "boolean" } },
});
const known = [...new Set(rows.map(({ name }) => name))];
if (names.some((name) => !known.includes(name))) {
  console.error(`The rows are: ${known.join(", ")}`);
  process.exit(2);
}

function runCell(stack, [measure, options = {}]) {
  const args = [
    "--expose-gc",
    fileURLToPath(new URL("cell.js", import.meta.url)),
    stack,
    measure,
    JSON.stringify(options),
  ];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

const samplesByName = new Map();

/** The stacks take turns, so that a slow spell of the machine falls on all of them. */
function samplesOf({ name, measure, peers, limit = [], repeats }) {
  if (samplesByName.has(name)) return samplesByName.get(name);
  if (process.stderr.isTTY) console.error(`Measuring ${name}`);
  const samples = Object.fromEntries(["hustle", peers, limit].flat().map((stack) => [stack, []]));
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [stack, taken] of Object.entries(samples)) taken.push(runCell(stack, measure));
  }
  return samplesByName.set(name, samples).get(name);
}

const results = rows
  .filter(({ name }) => names.length === 0 || names.includes(name))
  .map((row) => {
    const { name, title, unit, peers } = row;
    const samples = Object.entries(samplesOf(row)).map(([stack, taken]) => [
      stack,
      taken.map((figures) => figures[row.figure]),
    ]);
    const medians = Object.fromEntries(samples.map(([stack, taken]) => [stack, median(taken)]));
    const advantageOver = (peer) =>
      unit === "/s" ? medians.hustle / medians[peer] : medians[peer] / medians.hustle;
    const [peer] = peers.toSorted((a, b) => advantageOver(a) - advantageOver(b));
    return {
      name,
      title,
      unit,
      peer,
      medians,
      samples: Object.fromEntries(samples),
      advantage: advantageOver(peer),
    };
  });

const machine = `Node ${process.versions.node}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0].model}`;
if (values.json) console.log(JSON.stringify({ machine, results }, null, 2));
else {
  const lines = results.map(
    ({ title, unit, peer, medians: { hustle, [peer]: theirs, ...rest }, advantage }) => [
      `${title} (${unit})`,
      show(hustle),
      `${peer} ${show(theirs)}`,
      `${show(advantage)}×`,
      Object.entries(rest)
        .map(([stack, value]) => `${stack} ${show(value)}`)
        .join(", "),
    ],
  );
  const headings = ["Workload", "hustle", "Best peer", "Better by", "Others"];
  console.log(`${machine}\n\n${markdownTable([headings, ...lines], { align: ["l", "r", "l", "r"] })}`);
}
