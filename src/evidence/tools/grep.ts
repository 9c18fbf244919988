import { lstatSync, type Stats } from "node:fs";
import { sep } from "node:path";
import { z } from "zod";
import { breathe } from "../../support/async.js";
import { attempt } from "../../support/attempt.js";
import { clipMark, safeCut } from "../../transcript/text.js";
import type { NotedBudget } from "../protocol.js";
import { contentOf } from "../workspace/access.js";
import { locate } from "../workspace/paths.js";
import { readRawText } from "../workspace/read-text.js";
import { redact } from "../workspace/redact.js";
import { isSecret } from "../workspace/secrets.js";
import { Barren } from "./barren.js";
import { compile, Findings, includeIgnored, pattern, withinTimeLimit } from "./search.js";
import { pathInput, showName, standardTool } from "./standard-tool.js";
import { Walk, type Entry } from "./walk.js";

const MAX_FILE_BYTES = 1 << 20;
const MAX_SEARCHED_BYTES = 256 << 20;
const PORTION_LENGTH = 256 << 10;
/** In characters, so that empty files fill a portion too. */
const COST_OF_OPENING = 2048;
const MAX_LINE_LENGTH = 400;
const LENGTH_BEFORE_MATCH = 120;

export const grep = standardTool({
  name: "grep",
  description:
    "Find the lines of text files that match a JavaScript regular expression. Secret files are left out.",
  input: z.object({
    pattern,
    path: pathInput.optional(),
    ignoreCase: z.boolean().optional(),
    includeIgnored,
  }),
  prepare: ({ path = "." }) => [contentOf(path)],
  async run(input, { readWorkspace }, signal, budget: NotedBudget) {
    const regex = compile(() => new RegExp(input.pattern, input.ignoreCase ? "im" : "m"));
    const walk = new Walk(readWorkspace, { includeIgnored: input.includeIgnored }, signal);
    const findings = new Findings(walk, budget);
    const barren = new Barren(budget.notes?.barren);
    const reader = new Reader(readWorkspace.root, barren);
    const start = locate(readWorkspace.root, input.path ?? ".").name;
    for await (const files of reader.portions(walk.batches(start, 256), signal)) {
      const matching = withinTimeLimit(() => files.filter(({ text }) => text && regex.test(text)));
      for (const file of files) if (file.settled && !matching.includes(file)) barren.add(file.settled);
      for (const { name, text } of matching) {
        if (findings.isFull) break;
        for (const line of withinTimeLimit(() => matchingLines(text, regex))) {
          findings.add(`${showName(name)}:${line}`);
        }
      }
      if (findings.isFull) break;
    }
    if (budget.notes) budget.notes.barren = barren.pack();
    return findings.report(reader.passedOver, reader.isSpent);
  },
});

interface SearchedFile {
  readonly name: string;
  readonly text: string;
  /** Present if they will tell of any later change. */
  readonly settled: Stats | undefined;
}

class Reader {
  readonly passedOver = { secret: 0, "unreadable or not text": 0, "searched only to 1 MiB": 0 };
  readonly #root: string;
  readonly #barren: Barren;
  #bytes = 0;

  constructor(root: string, barren: Barren) {
    this.#root = root;
    this.#barren = barren;
  }

  get isSpent(): boolean {
    return this.#bytes > MAX_SEARCHED_BYTES;
  }

  /** Small ones, since a worker that is silent for long is taken for stuck. */
  async *portions(
    batches: AsyncIterable<Entry[]>,
    signal: AbortSignal,
  ): AsyncGenerator<SearchedFile[], void, void> {
    let files: SearchedFile[] = [];
    let length = 0;
    for await (const batch of batches) {
      for (const entry of batch) {
        if (this.isSpent) return yield files;
        const file = this.#read(entry);
        if (!file) continue;
        files.push(file);
        length += file.text.length + COST_OF_OPENING;
        if (length < PORTION_LENGTH) continue;
        yield files;
        files = [];
        length = 0;
        await breathe();
        signal.throwIfAborted();
      }
    }
    yield files;
  }

  /** Redacted before it is searched, or a pattern could spell out a secret by what it matches. */
  #read({ name, isFile }: Entry): SearchedFile | undefined {
    if (name.endsWith("/")) return undefined;
    const path = this.#root + sep + name;
    const stats = isFile ? attempt(() => lstatSync(path)) : undefined;
    this.#bytes += Math.min(stats?.size ?? 0, MAX_FILE_BYTES);
    if (stats && this.#barren.has(stats)) return undefined;
    if (isSecret(name)) {
      this.passedOver.secret++;
      return undefined;
    }
    const settled = stats && Barren.canRemember(stats) ? stats : undefined;
    const file = stats && attempt(() => readRawText(path, MAX_FILE_BYTES));
    if (!file) this.passedOver["unreadable or not text"]++;
    if (file?.truncated) this.passedOver["searched only to 1 MiB"]++;
    return { name, text: file ? redact(file.text) : "", settled };
  }
}

function matchingLines(text: string, regex: RegExp): string[] {
  return text.split(/\r?\n/).flatMap((line, at) => {
    const match = line.search(regex);
    return match < 0 ? [] : [`${at + 1}:${around(line, match)}`];
  });
}

function around(line: string, match: number): string {
  const start = safeCut(
    line,
    Math.max(0, Math.min(match - LENGTH_BEFORE_MATCH, line.length - MAX_LINE_LENGTH)),
  );
  const end = safeCut(line, Math.min(line.length, start + MAX_LINE_LENGTH));
  const clipped = (length: number) => (length > 0 ? clipMark(length) : "");
  return clipped(start) + line.slice(start, end) + clipped(line.length - end);
}
