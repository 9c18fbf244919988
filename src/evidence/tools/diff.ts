import { attempt } from "../../support/attempt.js";
import { locate } from "../workspace/paths.js";
import { DEFAULT_READ_BYTES, readRawText } from "../workspace/read-text.js";
import { holdsPrivateKey, redact } from "../workspace/redact.js";
import { NO_SUBMODULE_CONTENT, type GitOutput, type Repository } from "./repository.js";

const USUAL_CONTEXT = 3;
const WHOLE_FILE = 1_000_000;
const OPTIONS = ["--relative", "--no-renames", "--no-ext-diff", "--no-textconv", NO_SUBMODULE_CONTENT];
const FIND_KEYS = ["grep", "-lz", "--no-color", "--no-textconv", "-E", "-e", "-----BEGIN .*PRIVATE KEY"];

export const literally = (name: string) => `:(literal)${name || "."}`;

/** A pathspec also takes in all below it, and a file may have become a folder that holds secrets. */
const exactly = (name: string) => [literally(name), `:(exclude,glob)${name.replace(/[*?[\\]/g, "\\$&")}/**`];

/** How the work tree, or the index, differs from the commit `base`. */
export class Diff {
  readonly #repository: Repository;
  readonly #root: string;
  readonly #base: string;
  readonly #command: readonly string[];

  constructor(repository: Repository, root: string, base: string, staged: boolean) {
    this.#repository = repository;
    this.#root = root;
    this.#base = base;
    this.#command = ["diff-index", ...OPTIONS, ...(staged ? ["--cached"] : []), base];
  }

  async names(within: string): Promise<{ names: string[]; truncated: boolean }> {
    const args = [...this.#command, "--numstat", "-z", "--", literally(within)];
    const { entries, truncated } = await this.#repository.list(args);
    return { names: entries.map((line) => line.replace(/^\S+\t\S+\t/, "")), truncated };
  }

  /** A hunk from the middle of a key has no header for `redact` to find, so such a file is shown whole, and last. */
  async patch(names: readonly string[], maxBytes: number): Promise<GitOutput> {
    if (names.length === 0) return { text: "", truncated: false };
    const withKeys = await this.#withKeys(names);
    const plain = await this.#patch(
      names.filter((name) => !withKeys.has(name)),
      USUAL_CONTEXT,
      maxBytes,
    );
    if (plain.truncated) return plain;
    const whole = await this.#patch([...withKeys], WHOLE_FILE, maxBytes);
    const files = whole.text.split(/^(?=diff --git )/m).map(redact);
    return { text: plain.text + files.join(""), truncated: whole.truncated };
  }

  async #patch(names: readonly string[], context: number, maxBytes: number): Promise<GitOutput> {
    if (names.length === 0) return { text: "", truncated: false };
    return this.#repository.run(
      [...this.#command, `--unified=${context}`, "--", ...names.flatMap(exactly)],
      maxBytes,
    );
  }

  /** Those that hold a private key in the commit, in the index or in the work tree. */
  async #withKeys(names: readonly string[]): Promise<Set<string>> {
    const search = async (where: string) =>
      (await this.#repository.list([...FIND_KEYS, where, "--", ...names.map(literally)])).entries;
    const stored = new Set((await Promise.all([this.#base, "--cached"].map(search))).flat());
    const onDisk = (name: string) =>
      attempt(() => readRawText(locate(this.#root, name).real, DEFAULT_READ_BYTES).text);
    return new Set(
      names.filter(
        (name) =>
          stored.has(name) || stored.has(`${this.#base}:${name}`) || holdsPrivateKey(onDisk(name) ?? ""),
      ),
    );
  }
}
