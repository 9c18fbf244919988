import { fileURLToPath } from "node:url";
import { packageFile } from "../../support/package-file.js";
import { command, json, UsageError } from "../command.js";
import { readCases, spreadSample, type Case } from "../eval/cases.js";
import { Examiner } from "../eval/examiner.js";
import { reportOf, reportText, resultOf, type Result } from "../eval/report.js";
import { loadRig } from "../load-rig.js";
import { asJson, harmless } from "../text.js";

export const evaluate = command({
  parameters: ["RIG", "[CASES]"],
  summary: "Measure the rig's reviewer on labelled cases",
  options: {
    sample: { value: "COUNT", help: "Only so many cases, spread over the file" },
    timeout: { value: "SECONDS", help: "The deadline of each review, instead of the rig's" },
    json,
  },
  async run([module, file = fileURLToPath(packageFile("../cases/review.jsonl"))], options) {
    const count = wholeNumber("sample", options.sample) ?? Infinity;
    const seconds = wholeNumber("timeout", options.timeout);
    const cases = spreadSample(readCases(file), count);
    const report = reportOf(
      await withQuietOutput(() => examineAll(module!, cases, seconds && seconds * 1000)),
    );
    if (report.wrongAllows > 0 || report.failures > 0) process.exitCode = 1;
    return options.json ? asJson(report) : reportText(report);
  },
});

async function examineAll(module: string, cases: Case[], timeoutMs: number | undefined): Promise<Result[]> {
  const examiner = new Examiner(await loadRig(module), timeoutMs);
  const results: Result[] = [];
  try {
    for (const given of cases) {
      const result = resultOf(given, await examiner.examine(given));
      results.push(result);
      console.error(harmless(`${results.length}/${cases.length} ${result.id}: ${result.outcome}`));
    }
  } finally {
    await examiner.close();
  }
  return results;
}

/** What the rig's module prints goes to standard error, so that the report can be piped. */
async function withQuietOutput<T>(work: () => Promise<T>): Promise<T> {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  try {
    return await work();
  } finally {
    process.stdout.write = write;
  }
}

function wholeNumber(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,4}$/.test(text)) return Number(text);
  throw new UsageError(`--${option} must be a whole number from 1 to 99999`);
}
