/** Runs git on a repository whose configuration is not trusted: nothing is started, fetched or written. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { pause } from "../../support/async.js";
import { ownVitals } from "../vitals.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { withoutCutSecret } from "../workspace/redact.js";
import { findGit } from "./find-git.js";

const MAX_LISTING_BYTES = 4 << 20;
const QUEUE_POLL_MS = 10;

const SETTINGS = [
  "core.fsmonitor=false",
  `core.hooksPath=${devNull}`,
  "core.quotePath=false",
  "grep.fullName=false",
  "submodule.recurse=false",
  "status.submoduleSummary=false",
  "log.showSignature=false",
].flatMap((setting) => ["-c", setting]);

/** What git needs to find itself and the user's own configuration. GIT_DIR and its kin would redirect it. */
const INHERITED = ["PATH", "HOME", "XDG_CONFIG_HOME", "USERPROFILE", "SystemRoot"];
const ENVIRONMENT = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_TERMINAL_PROMPT: "0",
  EMPTY: "",
};

/** Left to itself, git would look into a submodule under that submodule's configuration. */
export const NO_SUBMODULE_CONTENT = "--ignore-submodules=dirty";
export const STATUS = [
  "status",
  "--porcelain",
  "-z",
  "--no-renames",
  "--untracked-files=normal",
  NO_SUBMODULE_CONTENT,
];

export interface GitOutput {
  readonly text: string;
  readonly truncated: boolean;
}

export class Repository {
  /** The workspace's path within the repository, with a closing slash. Empty at the repository's top. */
  prefix = "";
  readonly #root: string;
  readonly #signal: AbortSignal;
  #disabledFilters: string[] = [];

  private constructor(root: string, signal: AbortSignal) {
    this.#root = root;
    this.#signal = signal;
  }

  static async open(root: string, signal: AbortSignal): Promise<Repository> {
    const repository = new Repository(root, signal);
    const { text } = await repository.run(["rev-parse", "--is-inside-work-tree", "--show-prefix"]);
    const [inside, prefix] = text.split("\n");
    // core.worktree can point anywhere, and git would then describe that place.
    if (inside !== "true") throw new EvidenceMiss("The workspace is not inside a git work tree");
    repository.prefix = prefix ?? "";
    return repository;
  }

  /** For a command that reads the work tree. Filters have no off switch, so each is blanked by name. */
  static async openWithoutFilters(root: string, signal: AbortSignal): Promise<Repository> {
    const repository = await Repository.open(root, signal);
    const { text, truncated } = await repository.run(["config", "--list", "--name-only", "--null"]);
    const keys = text.split("\0").filter((key) => key.startsWith("filter."));
    if (truncated || keys.some((key) => key.includes("\ufffd"))) {
      throw new EvidenceMiss("This repository's filters cannot be turned off, so git was not run");
    }
    repository.#disabledFilters = keys.map((key) => `--config-env=${key}=EMPTY`);
    return repository;
  }

  /** Throws a miss if git fails. It returns only when the process is gone. */
  async run(args: readonly string[], maxBytes = MAX_LISTING_BYTES): Promise<GitOutput> {
    const vitals = ownVitals();
    while (!vitals.hasRoomForChild && !this.#signal.aborted) await pause(QUEUE_POLL_MS);
    this.#signal.throwIfAborted();
    const child = spawn(
      findGit(this.#root),
      ["-C", this.#root, "--no-pager", ...SETTINGS, ...this.#disabledFilters, ...args],
      {
        env: { ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])), ...ENVIRONMENT },
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
    const forget = child.pid === undefined ? undefined : vitals.adoptChild(child.pid);
    const kill = () => void child.kill("SIGKILL");
    this.#signal.addEventListener("abort", kill);

    const chunks: Buffer[] = [];
    let bytes = 0;
    let complaint = "";
    child.stdout.on("data", (chunk: Buffer) => {
      if (bytes <= maxBytes) chunks.push(chunk);
      if ((bytes += chunk.length) > maxBytes) kill();
    });
    child.stderr.on("data", (chunk: Buffer) => (complaint ||= chunk.toString()));

    try {
      const [status] = (await once(child, "close")) as [number | null];
      this.#signal.throwIfAborted();
      const text = Buffer.concat(chunks).subarray(0, maxBytes).toString();
      if (bytes > maxBytes) return { text: withoutCutSecret(text), truncated: true };
      // With no complaint, 1 is how git says "none found".
      if (status !== 0 && (status !== 1 || complaint)) {
        throw new EvidenceMiss(`git failed: ${complaint.split("\n")[0]}`);
      }
      return { text, truncated: false };
    } finally {
      forget?.();
      this.#signal.removeEventListener("abort", kill);
    }
  }

  /** For a command that ends each entry with a NUL. */
  async list(args: readonly string[], maxBytes?: number): Promise<{ entries: string[]; truncated: boolean }> {
    const { text, truncated } = await this.run(args, maxBytes);
    return { entries: text.split("\0").slice(0, -1), truncated };
  }

  /** The id of the commit that `ref` names. Only the id is passed on, so a ref can be neither an option nor a file. */
  async commitOf(ref: string): Promise<string | undefined> {
    try {
      const { text } = await this.run([
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        `${ref}^{commit}`,
      ]);
      return /^[0-9a-f]+$/.exec(text.trim())?.[0];
    } catch (error) {
      if (error instanceof EvidenceMiss) return undefined;
      throw error;
    }
  }
}
