import { statSync, type Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { breathe } from "../../support/async.js";
import { gitignore, type Ignore } from "../workspace/gitignore.js";
import { DEFAULT_READ_BYTES, readRawText } from "../workspace/read-text.js";

const MAX_ENTRIES = 200_000;

export interface Entry {
  /** The path from the workspace's root. A folder's ends in a slash. */
  readonly name: string;
  readonly isFile: boolean;
}

/** One .gitignore file, and the folder that it governs, as a prefix of names. */
interface Rules {
  readonly prefix: string;
  readonly matcher: Ignore;
}

/** Visits a tree, each folder in name order. It follows no link and does not enter .git. */
export class Walk {
  /** Entries that .gitignore hid, and folders that could not be read. */
  ignored = 0;
  unreadable = 0;
  /** Whether it stopped at its bound. */
  stopped = false;
  #visited = 0;
  readonly #root: string;
  readonly #includeIgnored: boolean;
  readonly #signal: AbortSignal;

  constructor(root: string, includeIgnored: boolean, signal: AbortSignal) {
    this.#root = root;
    this.#includeIgnored = includeIgnored;
    this.#signal = signal;
  }

  /** The worker's other loops get a turn between batches. */
  async *batches(start: string, batchSize: number): AsyncGenerator<Entry[], void, void> {
    const stats = statSync(join(this.#root, start));
    if (!stats.isDirectory()) return yield [{ name: start, isFile: stats.isFile() }];
    const folders = [{ prefix: start && `${start}/`, rules: this.#rulesAbove(start) }];
    let batch: Entry[] = [];
    for (let folder = folders.pop(); folder && !this.stopped; folder = folders.pop()) {
      const { prefix } = folder;
      const entries = await this.#read(prefix);
      const hasRules = entries.some((entry) => entry.name === ".gitignore");
      const rules = hasRules ? [...this.#rulesOf(prefix), ...folder.rules] : folder.rules;
      const below: typeof folders = [];
      for (const entry of entries) {
        if ((this.stopped = ++this.#visited > MAX_ENTRIES)) break;
        const name = prefix + entry.name + (entry.isDirectory() ? "/" : "");
        if (isIgnored(name, rules)) this.ignored++;
        else {
          batch.push({ name, isFile: entry.isFile() });
          if (entry.isDirectory()) below.push({ prefix: name, rules });
        }
        if (this.#visited % batchSize !== 0) continue;
        yield batch;
        batch = [];
        await breathe();
        this.#signal.throwIfAborted();
      }
      for (const next of below.reverse()) folders.push(next);
    }
    yield batch;
  }

  async #read(prefix: string): Promise<Dirent[]> {
    try {
      const entries = await readdir(join(this.#root, prefix), { withFileTypes: true });
      return entries.filter(({ name }) => name !== ".git").sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch {
      this.unreadable++;
      return [];
    }
  }

  /** Whoever asks for an ignored folder by name wants to see into it. */
  #rulesAbove(start: string): Rules[] {
    if (start === "") return [];
    const prefixes = start.split("/").map((_, depth, names) =>
      names
        .slice(0, depth)
        .map((name) => `${name}/`)
        .join(""),
    );
    const rules = prefixes.reverse().flatMap((prefix) => this.#rulesOf(prefix));
    return isIgnored(`${start}/`, rules) ? [] : rules;
  }

  #rulesOf(prefix: string): Rules[] {
    if (this.#includeIgnored) return [];
    try {
      const { text } = readRawText(join(this.#root, prefix, ".gitignore"), DEFAULT_READ_BYTES);
      return [{ prefix, matcher: gitignore(text, { ignorecase: false }) }];
    } catch {
      return [];
    }
  }
}

/** The nearest .gitignore that has an opinion decides. */
function isIgnored(name: string, nearestFirst: readonly Rules[]): boolean {
  for (const { prefix, matcher } of nearestFirst) {
    const { ignored, unignored } = matcher.test(name.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}
