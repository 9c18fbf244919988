// npm run bench:bill -- [TRANSCRIPT.json...] [--synthetic SEED] [--package DIR] [--stack NAME] [--provider NAME] [--json]
//   [--chart FILE.svg], which draws the first transcript's costs
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { markdownTable } from "markdown-table";
import { PROVIDERS } from "./bill/providers.js";
import { replay, WINDOW } from "./bill/replay.js";
import { byHand } from "./bill/stacks/by-hand.js";
import { hustle } from "./bill/stacks/hustle.js";
import { langchain } from "./bill/stacks/langchain.js";
import { syntheticTranscript } from "./bill/synthetic.js";
import { stage } from "./bill/transcript.js";
import { chart } from "./support/chart.js";
import { show } from "./support/figures.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const list = { type: "string", multiple: true };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    synthetic: list,
    stack: list,
    provider: list,
    package: { type: "string" },
    chart: { type: "string" },
    json: { type: "boolean" },
  },
});

function fail(message) {
  console.error(message);
  process.exit(2);
}

function chosen(option, known) {
  const names = values[option] ?? Object.keys(known);
  if (names.some((name) => !Object.hasOwn(known, name))) {
    fail(`--${option} takes: ${Object.keys(known).join(", ")}`);
  }
  return names.map((name) => [name, known[name]]);
}

function transcripts() {
  const seeds = values.synthetic ?? [];
  if (seeds.some((seed) => !/^\d+$/.test(seed))) fail("--synthetic takes a whole number, the seed");
  const data = process.env.HUSTLE_TEST_DATA ?? join(root, "../shared/data");
  const usual = ["long-coding-task", "one-turn-bug-fix"].map((name) =>
    join(data, "transcripts", `${name}.json`),
  );
  const files = positionals.length + seeds.length > 0 ? positionals : usual;
  for (const file of files.filter((file) => !existsSync(file))) {
    fail(
      `There is no ${file}. Name a JSON file of AI SDK messages, set HUSTLE_TEST_DATA, or pass --synthetic 1.`,
    );
  }
  return [
    ...files.map((file) => [basename(file), JSON.parse(new TextDecoder().decode(readFileSync(file)))]),
    ...seeds.map((seed) => [`synthetic, seed ${seed}`, syntheticTranscript(Number(seed))]),
  ];
}

const percent = (part, whole) => (whole > 0 ? `${Math.round((100 * part) / whole)}%` : "-");

const COLUMNS = {
  Prices: ({ provider }) => provider,
  Stack: ({ stack }) => stack,
  "Side calls": ({ review, summary }) => show(review.cost + summary.cost),
  "Of agent's bill": ({ review, summary, agent }) => percent(review.cost + summary.cost, agent.cost),
  "Agent's bill": ({ agent }) => show(agent.cost),
  Reviews: ({ review }) => `${review.calls} for ${show(review.cost)}`,
  "Reviews cached": ({ review }) => percent(review.cacheRead, review.inputTokens),
  Summaries: ({ summary }) => `${summary.calls} for ${show(summary.cost)}`,
  "Summaries cached": ({ summary }) => percent(summary.cacheRead, summary.inputTokens),
  "Needed no model": ({ withoutModel }) => withoutModel,
  Asked: ({ asked }) => asked,
};

const stacks = chosen("stack", {
  hustle: await hustle(values.package ?? root),
  langchain,
  "by-hand": byHand,
});
const providers = chosen("provider", PROVIDERS);
const results = [];
for (const [transcript, messages] of transcripts()) {
  const staged = stage(messages);
  const rows = [];
  for (const [name, provider] of providers) {
    for (const [, start] of stacks) {
      rows.push({ transcript, provider: name, ...(await replay(staged, provider, start)) });
    }
  }
  results.push(...rows);
  if (values.json) continue;
  const cells = rows.map((row) => Object.values(COLUMNS).map((cell) => String(cell(row))));
  console.log(`${transcript}: ${rows[0].agent.calls} steps, ${rows[0].toolCalls} tool calls\n`);
  console.log(`${markdownTable([Object.keys(COLUMNS), ...cells])}\n`);
}
if (values.chart) {
  const groups = providers.map(([name]) => ({
    title: `Side calls at ${name} prices, in input tokens (simulated)`,
    bars: results
      .filter(({ transcript, provider }) => transcript === results[0].transcript && provider === name)
      .map(({ stack, review, summary }) => [stack, review.cost + summary.cost]),
  }));
  writeFileSync(values.chart, chart(groups));
}
console.log(
  values.json
    ? JSON.stringify(results, null, 2)
    : `Costs are simulated, in uncached input tokens, with a window of ${show(WINDOW)} and caches that never expire.`,
);
