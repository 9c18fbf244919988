import { join } from "node:path";
import { createContext, Script, type Context } from "node:vm";
import picomatch from "picomatch";
import { z } from "zod";
import type { ResultBudget } from "../../definition/evidence-tool.js";
import { codeOf, messageOf } from "../../errors.js";
import { clipMiddle } from "../../transcript/text.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { locate } from "../workspace/paths.js";
import { readRawText } from "../workspace/read-text.js";
import { redact } from "../workspace/redact.js";
import { isSecret } from "../workspace/secrets.js";
import { fit, pathInput, showName, standardTool } from "./standard-tool.js";
import { Walk, type Entry } from "./walk.js";

const MAX_FILE_BYTES = 1 << 20;
const MAX_SEARCHED_BYTES = 256 << 20;
const MAX_LINE_LENGTH = 400;
const MATCH_TIME_LIMIT_MS = 100;

const pattern = z.string().min(1).max(1000);
const includeIgnored = z.boolean().optional().describe("Also look at what .gitignore hides");

export const glob = standardTool({
  name: "glob",
  description: 'Find files and folders by a glob pattern, such as "src/**/*.ts".',
  input: z.object({ pattern, includeIgnored }),
  prepare: (input) => [{ kind: "fs.read", path: splitGlob(input.pattern).base, metadataOnly: true }],
  async run(input, { readWorkspace: { root } }, signal, budget) {
    const { base, rest } = splitGlob(input.pattern);
    const start = locate(root, base).name;
    const matches = compile(() => picomatch(rest || "**", { dot: true }));
    const skipped = start === "" ? 0 : start.length + 1;
    const matchesEntry = (path: string) =>
      matches(path) || (path.endsWith("/") && matches(path.slice(0, -1)));
    const isMatch = ({ name }: Entry) => (name === start ? rest === "" : matchesEntry(name.slice(skipped)));
    const findings = new Findings(new Walk(root, input.includeIgnored ?? false, signal), budget);
    for await (const batch of findings.walk.batches(start, 1024)) {
      for (const { name } of withinTimeLimit(() => batch.filter(isMatch))) findings.add(showName(name));
      if (findings.isFull) break;
    }
    return findings.report();
  },
});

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
  prepare: ({ path = "." }) => [{ kind: "fs.read", path }],
  async run(input, { readWorkspace: { root } }, signal, budget) {
    const regex = compile(() => new RegExp(input.pattern, input.ignoreCase ? "im" : "m"));
    const findings = new Findings(new Walk(root, input.includeIgnored ?? false, signal), budget);
    for await (const batch of findings.walk.batches(locate(root, input.path ?? ".").name, 64)) {
      const files = batch.map((entry) => ({ name: entry.name, text: findings.read(root, entry) }));
      for (const { name, text } of withinTimeLimit(() =>
        files.filter(({ text }) => text && regex.test(text)),
      )) {
        for (const line of withinTimeLimit(() => matchingLines(text, regex))) {
          findings.add(`${showName(name)}:${line}`);
        }
        if (findings.isFull) break;
      }
      if (findings.isFull) break;
    }
    return findings.report();
  },
});

/** A search's lines so far, and an account of what it did not look at, so that "no matches" never misleads. */
class Findings {
  readonly walk: Walk;
  readonly #budget: ResultBudget;
  readonly #lines: string[] = [];
  #shown = 0;
  #searched = 0;
  #secret = 0;
  #notText = 0;
  #long = 0;

  constructor(walk: Walk, budget: ResultBudget) {
    this.walk = walk;
    this.#budget = budget;
  }

  get isFull(): boolean {
    return this.#shown > this.#budget.maxBytes || this.#searched > MAX_SEARCHED_BYTES;
  }

  add(line: string): void {
    if (this.#shown > this.#budget.maxBytes) return;
    this.#lines.push(line);
    this.#shown += line.length + 1;
  }

  /** Redacted before it is searched, or a pattern could spell out a secret by what it matches. */
  read(root: string, { name, isFile }: Entry): string {
    if (name.endsWith("/")) return "";
    if (isSecret(name)) {
      this.#secret++;
      return "";
    }
    try {
      if (!isFile) throw new EvidenceMiss();
      const { text, truncated } = readRawText(join(root, name), MAX_FILE_BYTES);
      this.#searched += text.length;
      if (truncated) this.#long++;
      return redact(text);
    } catch {
      this.#notText++;
      return "";
    }
  }

  report(): string {
    const leftOut = Object.entries({
      "hidden by .gitignore": this.walk.ignored,
      secret: this.#secret,
      "unreadable or not text": this.#notText + this.walk.unreadable,
      "searched only to 1 MiB": this.#long,
    }).flatMap(([why, count]) => (count > 0 ? [`${count} ${why}`] : []));
    const note = leftOut.length > 0 ? `\n[left out: ${leftOut.join(", ")}]` : "";
    return fit(
      (this.#lines.join("\n") || "[no matches]") + note,
      this.#budget,
      this.isFull || this.walk.stopped,
    );
  }
}

function matchingLines(text: string, regex: RegExp): string[] {
  return text
    .split(/\r?\n/)
    .flatMap((line, at) =>
      regex.test(line) ? [`${at + 1}:${clipMiddle(line, MAX_LINE_LENGTH).replaceAll("\n", " ")}`] : [],
    );
}

/** The folder that a pattern starts in, and the pattern within it. */
function splitGlob(text: string): { base: string; rest: string } {
  const { base, glob: rest, negated } = picomatch.scan(text, { unescape: true });
  return negated ? { base: ".", rest: text } : { base: base || ".", rest };
}

function compile<Matcher>(build: () => Matcher): Matcher {
  try {
    return build();
  } catch (error) {
    throw new EvidenceMiss(messageOf(error));
  }
}

let timed: { script: Script; context: Context } | undefined;

/** A model's pattern can backtrack for ever, and only `vm` can interrupt a regular expression. */
function withinTimeLimit<Result>(match: () => Result): Result {
  timed ??= { script: new Script("match()"), context: createContext() };
  timed.context.match = match;
  try {
    return timed.script.runInContext(timed.context, { timeout: MATCH_TIME_LIMIT_MS }) as Result;
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new EvidenceMiss("That pattern takes too long to match; use a simpler one");
  } finally {
    timed.context.match = undefined;
  }
}
