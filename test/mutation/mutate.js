// Which faults would no test notice? npm run mutate -- [FOLDER or FILE in src...] [--sample N] [--seed S] [--slow]
import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { transformWithOxc } from "vite";
import { BaseSequencer, startVitest } from "vitest/node";
import { instrument } from "./mutants.js";

const FOLDERS = ["actors", "lanes", "supervisor", "conversation", "facilities/review"];
/** The tests that answer for each part of the source, the likeliest killers first. The first match counts. */
const SUITES = [
  [
    /^(actors|lanes)\/|^supervisor\/supervisor\.ts/,
    ["tree/invocations", "tree/supervision", "tree/", "inference/replies"],
  ],
  [
    /^supervisor\//,
    [
      "supervisor/",
      "tree/",
      "conversation/",
      "facilities/context",
      "facilities/review-record",
      "facilities/recall",
      "hosts/ai-sdk-calls",
      "hosts/langchain-threads",
      "facilities/repeat",
    ],
  ],
  [
    /^conversation\//,
    [
      "conversation/",
      "supervisor/loop",
      "supervisor/fork",
      "facilities/compaction",
      "facilities/keeping",
      "facilities/context",
      "facilities/review-brief",
      "facilities/review-allow",
      "facilities/review-room",
      "facilities/review-rules",
    ],
  ],
  [/^facilities\/review\/rules\//, ["rules/", "facilities/review"]],
  [/^facilities\/review\//, ["facilities/review", "conversation/answers", "conversation/histories"]],
  [/./, ["tree/", "facilities/", "inference/", "hosts/"]],
];
const SLOW_TESTS = ["**/*.property.test.ts", "**/crowds.test.ts", "**/eviction.test.ts"];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { sample: { type: "string" }, seed: { type: "string", default: "1" }, slow: { type: "boolean" } },
});
const sample = Number(values.sample ?? Infinity);
if (!(sample >= 1)) throw new Error(`--sample must be a number of mutants, not "${values.sample}"`);

const sources = readdirSync("src", { recursive: true }).map((file) => file.replaceAll(sep, "/"));
const targets = (positionals.length > 0 ? positionals : FOLDERS).flatMap((given) => {
  const path = given.replace(/^src\/|\/$/g, "");
  const files = sources.filter((file) => file.endsWith(".ts") && `${file}/`.startsWith(`${path}/`));
  if (files.length === 0) throw new Error(`There is no source at src/${path}`);
  return files;
});
const modules = new Map(targets.map((file) => [file, instrument(file, readFileSync(`src/${file}`, "utf8"))]));
const all = [...modules.values()].flatMap(({ mutants }) => mutants);
const rank = ({ id }) => createHash("sha256").update(`${values.seed} ${id}`).digest().readUInt32BE();
const ids = new Set(
  all
    .map((mutant) => ({ id: mutant.id, rank: rank(mutant) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, sample)
    .map(({ id }) => id),
);

const standInPool = fileURLToPath(new URL("pool.js", import.meta.url));

/** Serves the instrumented source in place of the built file, so nothing on disk changes. */
const plugin = {
  name: "mutants",
  enforce: "pre",
  resolveId(path, importer) {
    const isPool = path.endsWith("/evidence/pool.js") && relative(standInPool, importer) !== "";
    return isPool ? standInPool : undefined;
  },
  async load(path) {
    const file = relative("dist", path).replaceAll(sep, "/").replace(/\.js$/, ".ts");
    if (!modules.has(file)) return undefined;
    return (await transformWithOxc(modules.get(file).code, `src/${file}`, { sourcemap: false })).code;
  },
};

const suites = [...new Set(targets.flatMap((file) => SUITES.find(([files]) => files.test(file))[1]))];
const placeOf = ({ moduleId }) => suites.findIndex((suite) => moduleId.includes(`/test/${suite}`));
class InSuiteOrder extends BaseSequencer {
  sort(files) {
    return files.toSorted((a, b) => placeOf(a) - placeOf(b) || a.moduleId.localeCompare(b.moduleId));
  }
}

const scratch = mkdtempSync(join(tmpdir(), "hustle-mutation-"));
const env = { MUTANTS: join(scratch, "mutants.json"), MUTATION_LOG: join(scratch, "log.jsonl") };
Object.assign(process.env, env, { MUTATION_SLOW: values.slow ? "1" : "" });
writeFileSync(env.MUTANTS, JSON.stringify([...ids]));
writeFileSync(env.MUTATION_LOG, "");
const problems = [];
const reporter = {
  onTestModuleEnd: (module) => console.error(`${relative(".", module.moduleId)} ${module.state()}`),
  onTestRunEnd: (files) => problems.push(...files.filter((file) => file.state() !== "passed")),
};
await startVitest(
  "test",
  [],
  {
    config: false,
    watch: false,
    include: suites.map((suite) => `test/${suite}*.test.ts`),
    sequence: { sequencer: InSuiteOrder },
    exclude: SLOW_TESTS,
    runner: "./test/mutation/runner.js",
    maxWorkers: 1,
    isolate: false,
    testTimeout: 0,
    hookTimeout: 0,
    silent: true,
    dangerouslyIgnoreUnhandledErrors: true,
    execArgv: ["--no-warnings"],
    reporters: [reporter],
    server: { deps: { inline: [new RegExp(`^${process.cwd()}/dist/`)] } },
  },
  { plugins: [plugin] },
);

const events = readFileSync(env.MUTATION_LOG, "utf8")
  .split("\n")
  .filter(Boolean)
  .map((line) => JSON.parse(line));
rmSync(scratch, { recursive: true });
const reached = new Set(events.flatMap((event) => event.reached ?? []));
const killed = new Set(events.flatMap((event) => event.killed ?? []));
for (const { test, why } of events) if (why) console.error(`Left out (${why}): ${test}`);
for (const { id, file, line, description } of all) {
  if (!ids.has(id) || killed.has(id)) continue;
  console.log(`${reached.has(id) ? "survives " : "unreached"} src/${file}:${line} ${description}`);
}
console.log(
  `${ids.size} of ${all.length} mutants: ${killed.size} killed, ${reached.size - killed.size} survive, ` +
    `${ids.size - reached.size} unreached`,
);
for (const file of problems) console.error(`${file.moduleId} did not run to its end`, ...file.errors());
process.exitCode = problems.length > 0 ? 1 : 0;
