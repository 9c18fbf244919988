// Each interface at a usual size and at ten times that: npm run bench:wide -- [NAME...] [--transcript FILE.json]
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { markdownTable } from "markdown-table";
import { timeWithDelay } from "./support/delay.js";
import { median, show } from "./support/figures.js";
import { conversation } from "./support/workload.js";
import { adapterCases } from "./wide/adapters.js";
import { reviewCases } from "./wide/reviews.js";
import { recallCases } from "./wide/recall.js";
import { shutDownRigs } from "./wide/rigs.js";
import { formatCases } from "./wide/formats.js";
import { hookCases } from "./wide/hook.js";
import { serverCases } from "./wide/servers.js";
import { sessionCases } from "./wide/sessions.js";
import { toolCases } from "./wide/tools.js";
import { trafficCases } from "./wide/traffic.js";

const { values, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { transcript: { type: "string" } },
});
const sample = values.transcript ? readFileSync(values.transcript, "utf8") : JSON.stringify(conversation(61));

/** The sample, parsed anew for as many times as it takes, so that no two messages share their text. */
function messages(count) {
  const all = [];
  while (all.length < count) all.push(...JSON.parse(sample).filter(({ role }) => role !== "system"));
  return all.slice(0, count);
}

/** `prepare` is not timed. It returns what is. */
async function measureOnce(prepare, size) {
  const perform = await prepare(size);
  globalThis.gc();
  const { ms, delay } = await timeWithDelay(perform);
  await shutDownRigs();
  return { ms, stall: delay.max / 1e6 };
}

async function measure(prepare, size) {
  const samples = [];
  while (samples.length < 3) samples.push(await measureOnce(prepare, size));
  return { ms: median(samples.map(({ ms }) => ms)), stall: median(samples.map(({ stall }) => stall)) };
}

const lines = [];
for (const { name, size, unit, prepare } of [
  ...sessionCases(messages),
  ...serverCases(messages),
  ...reviewCases,
  ...recallCases(messages),
  ...toolCases,
  ...trafficCases,
  ...adapterCases,
  ...formatCases,
  ...hookCases,
]) {
  if (names.length > 0 && !names.some((wanted) => name.includes(wanted))) continue;
  await measureOnce(prepare, size);
  const [usual, large] = [await measure(prepare, size), await measure(prepare, size * 10)];
  lines.push([
    name,
    `${show(size)} ${unit}`,
    ...[usual.ms, large.ms, large.ms / usual.ms, large.stall].map(show),
  ]);
}
const headings = ["Interface", "Usual size", "ms", "ms at 10×", "Growth", "Longest stall at 10×, ms"];
console.log(markdownTable([headings, ...lines], { align: ["l", "l", "r", "r", "r", "r"] }));
