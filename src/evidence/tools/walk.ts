import { statSync, type Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { ReadWorkspace } from "../../definition/evidence-tool.js";
import { breathe } from "../../support/async.js";
import { contentOf, metadataOf, onlyGranted } from "../workspace/access.js";
import { isIgnored, rulesAbove, rulesIn } from "../workspace/gitignore-files.js";
import { isSecret } from "../workspace/secrets.js";

const MAX_ENTRIES = 200_000;

export interface Entry {
  /** The path from the workspace's root. A folder's ends in a slash. */
  readonly name: string;
  readonly isFile: boolean;
}

export interface WalkOptions {
  readonly includeIgnored?: boolean;
  /** What `evidence.access` is told: the caller will read no file. */
  readonly metadataOnly?: boolean;
}

/** Visits a tree, each folder in name order. It follows no link, does not enter .git, and honours `evidence.access`. */
export class Walk {
  /** Entries that .gitignore hid, entries that access refused, and folders that could not be read. */
  ignored = 0;
  refused = 0;
  unreadable = 0;
  /** Whether it stopped at its bound. */
  stopped = false;
  #visited = 0;
  readonly #workspace: ReadWorkspace;
  readonly #options: WalkOptions;
  readonly #signal: AbortSignal;
  /** With all the folders that have been seen below them. */
  readonly #refusedFolders = new Set<string>();

  constructor(workspace: ReadWorkspace, options: WalkOptions, signal: AbortSignal) {
    this.#workspace = workspace;
    this.#options = options;
    this.#signal = signal;
  }

  /** The worker's other tasks get a turn between batches. The caller must have been granted `start` itself. */
  async *batches(start: string, batchSize: number): AsyncGenerator<Entry[], void, void> {
    const { root } = this.#workspace;
    const followsRules = !this.#options.includeIgnored;
    const stats = statSync(join(root, start));
    if (!stats.isDirectory()) return yield [{ name: start, isFile: stats.isFile() }];
    const folders = [{ prefix: start && `${start}/`, rules: followsRules ? rulesAbove(root, start) : [] }];
    let batch: Entry[] = [];
    for (let folder = folders.pop(); folder && !this.stopped; folder = folders.pop()) {
      const { prefix } = folder;
      if (this.#refusedFolders.has(prefix)) continue;
      const entries = await this.#read(prefix);
      const hasRules = followsRules && entries.some((entry) => entry.name === ".gitignore");
      const rules = hasRules ? [...rulesIn(root, prefix), ...folder.rules] : folder.rules;
      const below: typeof folders = [];
      for (const entry of entries) {
        this.stopped = ++this.#visited > MAX_ENTRIES;
        if (this.stopped) break;
        const name = prefix + entry.name + (entry.isDirectory() ? "/" : "");
        if (isIgnored(name, rules)) this.ignored++;
        else {
          batch.push({ name, isFile: entry.isFile() });
          if (entry.isDirectory()) below.push({ prefix: name, rules });
        }
        if (this.#visited % batchSize !== 0) continue;
        yield await this.#granted(batch);
        batch = [];
        await breathe();
        this.#signal.throwIfAborted();
      }
      for (const next of below.reverse()) folders.push(next);
    }
    yield await this.#granted(batch);
  }

  /** A batch spans folders, so it may hold what lies in a refused one. A folder always comes before its entries. */
  async #granted(batch: Entry[]): Promise<Entry[]> {
    if (!this.#workspace.grants) return batch;
    const needOf = ({ name }: Entry) => {
      const path = join(this.#workspace.root, name.replace(/\/$/, ""));
      return this.#options.metadataOnly || isSecret(name) ? metadataOf(path) : contentOf(path);
    };
    const granted = new Set(await onlyGranted(this.#workspace, batch, needOf));
    return batch.filter((entry) => {
      const folder = entry.name.slice(0, entry.name.lastIndexOf("/", entry.name.length - 2) + 1);
      const isInRefused = this.#refusedFolders.has(folder);
      if (granted.has(entry) && !isInRefused) return true;
      if (!isInRefused) this.refused++;
      if (entry.name.endsWith("/")) this.#refusedFolders.add(entry.name);
      return false;
    });
  }

  async #read(prefix: string): Promise<Dirent[]> {
    try {
      const entries = await readdir(join(this.#workspace.root, prefix), { withFileTypes: true });
      return entries.filter(({ name }) => name !== ".git").sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch {
      this.unreadable++;
      return [];
    }
  }
}
