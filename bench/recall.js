// How well and how fast recall searches: npm run bench:recall -- [TRANSCRIPT.json] [--messages 50000]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { markdownTable } from "markdown-table";
import { timeWithDelay } from "./support/delay.js";
import { median, show } from "./support/figures.js";
import { openSession, shutDownRigs } from "./wide/rigs.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { messages: { type: "string", default: "50000" } },
});
const data = process.env.HUSTLE_TEST_DATA ?? "../shared/data";
const file = positionals[0] ?? join(data, "transcripts/long-coding-task.json");
const json = new TextDecoder().decode(readFileSync(file));

/** A name is rare if at most this many messages hold it. All such names are asked for. */
const RARE = 3;
const KINDS = {
  identifiers: /\b(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)+|[A-Za-z]{2,}(?:_[A-Za-z]{2,})+)\b/g,
  files: /\b[\w-]{3,}\.(?:ts|js|json|md|py|txt|sh)\b/g,
  "plain words": /(?<=\s)[A-Za-z][a-z]{7,}(?=\s)/g,
};
const QUESTIONS = [
  (name) => `where did ${name} come up earlier`,
  (name) => `${name} error we saw before`,
  (name) => `what did the user want regarding ${name}?`,
  (name) => `the code that uses ${name}`,
  (name) => `find my notes on ${name}`,
];
const FORMS = {
  "in a phrase": (name) => name,
  "in a phrase, as lower-case words": (name) => name.replace(/(?<=[a-z])(?=[A-Z])|[_.-]/g, " ").toLowerCase(),
};

const strings = (value) =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(strings) : [String(value)];
const textOf = ({ content }) =>
  typeof content === "string"
    ? content
    : content
        .filter(({ type }) => type !== "reasoning")
        .flatMap(({ text, input, output }) => strings(text ?? input ?? output?.value ?? ""))
        .join("\n");
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;

async function compacted(messages) {
  const opened = await openSession({ contextWindow: 128_000 });
  await opened.loop.append(messages);
  await opened.session.compact();
  return opened;
}

async function quality() {
  const messages = JSON.parse(json);
  const { loop } = await compacted(messages);
  const shown = loop.messages.map(textOf).join("\n");
  const texts = messages.map(textOf);
  const rows = [];
  for (const [kind, pattern] of Object.entries(KINDS)) {
    const holders = (name) => [...texts.keys()].filter((at) => texts[at].includes(name));
    const names = [...new Set(texts.flatMap((text) => text.match(pattern) ?? []))]
      .map((name) => ({ name, positions: holders(name) }))
      .filter(({ name, positions }) => positions.length <= RARE && !shown.includes(name));
    for (const [form, write] of Object.entries(FORMS).slice(0, kind === "plain words" ? 1 : 2)) {
      let [found, quoted] = [0, 0];
      for (const [at, { name, positions }] of names.entries()) {
        const top = (await loop.recall({ query: QUESTIONS[at % QUESTIONS.length](write(name)) })).slice(0, 5);
        if (top.some(({ position }) => positions.includes(position))) found++;
        if (top.some(({ excerpt }) => excerpt.includes(name))) quoted++;
      }
      rows.push([kind, form, names.length, percent(found, names.length), percent(quoted, names.length)]);
    }
  }
  console.log(
    markdownTable([["Rare names", "Asked for", "Count", "In the top five", "In an excerpt"], ...rows]),
  );
}

async function speed(count) {
  const messages = [];
  while (messages.length < count) messages.push(...JSON.parse(json));
  const { loop } = await compacted(messages.splice(0).slice(0, count));
  const queries = JSON.parse(json)
    .filter(({ role }) => role === "user")
    .map((message) => textOf(message).split(/\s+/).slice(0, 10).join(" ").slice(0, 200))
    .filter((query) => query.trim());
  const row = async (name, asked) => {
    const times = [];
    const { delay } = await timeWithDelay(async () => {
      for (const query of asked) {
        const start = performance.now();
        await loop.recall({ query });
        times.push(performance.now() - start);
      }
    });
    return [
      name,
      ...[median(times), Math.max(...times), delay.percentile(99) / 1e6, delay.max / 1e6].map(show),
    ];
  };
  const rows = [await row("First search", queries.slice(0, 1)), await row("Later searches", queries)];
  const headings = [
    `${show(count)} messages`,
    "Median ms",
    "Slowest ms",
    "Stall p99, ms",
    "Longest stall, ms",
  ];
  console.log(`\n${markdownTable([headings, ...rows])}`);
}

await quality();
if (Number(values.messages) > 0) await speed(Number(values.messages));
await shutDownRigs();
