// npm run bench -- [ROW...] [--json] [--chart FILE.svg]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { markdownTable } from "markdown-table";
import { rows } from "./rows.js";
import { chart } from "./support/chart.js";
import { median, show } from "./support/figures.js";

const { values, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { json: { type: "boolean" }, chart: { type: "string" } },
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
function samplesOf({ name, measure, peer, others, repeats }) {
  if (samplesByName.has(name)) return samplesByName.get(name);
  if (process.stderr.isTTY) console.error(`Measuring ${name}`);
  const samples = Object.fromEntries(["hustle", peer, ...others].map((stack) => [stack, []]));
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [stack, taken] of Object.entries(samples)) taken.push(runCell(stack, measure));
  }
  return samplesByName.set(name, samples).get(name);
}

const results = rows
  .filter(({ name }) => names.length === 0 || names.includes(name))
  .map((row) => {
    const { name, title, unit, peer, target } = row;
    const samples = Object.entries(samplesOf(row)).map(([stack, taken]) => [
      stack,
      taken.map((figures) => figures[row.figure]),
    ]);
    const medians = Object.fromEntries(samples.map(([stack, taken]) => [stack, median(taken)]));
    const advantage = unit === "/s" ? medians.hustle / medians[peer] : medians[peer] / medians.hustle;
    return {
      name,
      title,
      unit,
      peer,
      medians,
      samples: Object.fromEntries(samples),
      advantage,
      target,
      met: row.isMet({ ours: medians.hustle, advantage }),
    };
  });

const machine = `Node ${process.versions.node}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0].model}`;
if (values.chart) writeFileSync(values.chart, chart(results.filter(({ unit }) => unit === "/s")));
if (values.json) console.log(JSON.stringify({ machine, results }, null, 2));
else {
  const lines = results.map(
    ({ title, unit, peer, medians: { hustle, [peer]: theirs, ...rest }, advantage, target, met }) => [
      `${title} (${unit})`,
      show(hustle),
      `${peer} ${show(theirs)}`,
      `${show(advantage)}×`,
      `${target}: ${met ? "met" : "missed"}`,
      Object.entries(rest)
        .map(([stack, value]) => `${stack} ${show(value)}`)
        .join(", "),
    ],
  );
  console.log(
    `${machine}\n\n${markdownTable([["Workload", "hustle", "Peer", "Better by", "Target", "Others"], ...lines], { align: ["l", "r", "l", "r"] })}`,
  );
}
