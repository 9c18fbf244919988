/** What an action would reach, and whether all of it may be read. Each method throws if that is in doubt. */
import { readdirSync, statSync, type Stats } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Need, ReadWorkspace } from "../../../../definition/evidence-tool.js";
import { codeOf } from "../../../../errors.js";
import { Walk, type Entry } from "../../../../evidence/tools/walk.js";
import { contentOf, metadataOf } from "../../../../evidence/workspace/access.js";
import { locate, locateReadable, statOf, type Place } from "../../../../evidence/workspace/paths.js";
import { readHead } from "../../../../evidence/workspace/read-text.js";
import { holdsPrivateKey } from "../../../../evidence/workspace/redact.js";

/** The most names that one proof looks at. */
const MAX_NAMES = 5000;
const MAX_PATH_DEPTH = 64;
const NAMES_PER_TURN = 128;
const KEY_HEADER_BYTES = 256;

/** Ends the proof unless `condition` holds. The action then goes to the model. */
export function must(condition: unknown): asserts condition {
  if (!condition) throw new Error("Not proven");
}

/** As the system reads it: `path.join` would drop "link/..". */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

/** Throws unless the system agrees on where the path leads. Past PATH_MAX, or a closed folder, links go unseen. */
function certainStats({ given, real }: Place): Stats | undefined {
  const [reached, found] = [given, real].map((path) => {
    try {
      return statSync(path, { throwIfNoEntry: false });
    } catch (error) {
      must(codeOf(error) === "ENOTDIR");
      return undefined;
    }
  });
  must(!reached || (reached.ino === found?.ino && reached.dev === found.dev));
  return found;
}

/** Throws unless `path` is missing, a folder, or a plain file that is no secret. */
export function placeOfContent(root: string, path: string): Place {
  const place = locateReadable(root, path);
  const stats = certainStats(place);
  if (!stats || stats.isDirectory()) return place;
  // A second hard link may be a secret, or lie outside.
  must(stats.isFile() && stats.nlink === 1);
  // Without its NULs, a header in UTF-16 reads as any other.
  must(!holdsPrivateKey(readHead(place.real, KEY_HEADER_BYTES).bytes.toString().replaceAll("\0", "")));
  return place;
}

export class Reach {
  readonly root: string;
  readonly signal: AbortSignal;
  readonly shown = new Set<string>();
  readonly #workspace: ReadWorkspace;
  readonly #needs: Need[] = [];
  readonly #slowChecks: (() => Promise<void>)[] = [];
  #namesLeft = MAX_NAMES;

  constructor(workspace: ReadWorkspace, signal: AbortSignal) {
    this.root = workspace.root;
    this.signal = signal;
    this.#workspace = workspace;
  }

  /** The action shows the file's content. */
  reads(folder: string, path: string): Place {
    const place = placeOfContent(this.root, this.#counted(folder, path));
    this.needs(contentOf(place.real));
    this.shown.add(place.real).add(resolve(place.given));
    return place;
  }

  /** The action shows no more than that the file exists, with its size and the like. It may be a secret. */
  names(folder: string, path: string): Place {
    const place = locate(this.root, this.#counted(folder, path));
    certainStats(place);
    this.needs(metadataOf(place.real));
    return place;
  }

  /** As `names`, for a folder's entries too. */
  lists(folder: string, path: string): void {
    const { real } = this.names(folder, path);
    if (this.#workspace.grants) for (const name of this.entriesOf(real)) this.#namesEntry(join(real, name));
  }

  readsTree(folder: string, path: string): void {
    const top = this.reads(folder, path);
    this.#eachBelow(top, ({ name, isFile }) => {
      if (name.endsWith("/")) return this.#namesEntry(name);
      // By the path that was given, since a link's name can make what is below it a secret.
      const { real } = this.reads(top.given, relative(top.real, join(this.root, name)));
      // Some programs follow links, and the walk does not.
      must(isFile || !statOf(real)?.isDirectory());
    });
  }

  /** For a program that follows no link. Names are no secret, so only `evidence.access` can object to them. */
  listsTree(folder: string, path: string): void {
    const place = this.names(folder, path);
    if (this.#workspace.grants) this.#eachBelow(place, ({ name }) => this.#namesEntry(name));
  }

  /** Whether a relative path passes above the root, even if it comes back. */
  climbsOut(folder: string, path: string): boolean {
    return join(relative(this.root, folder), path).startsWith("..");
  }

  entriesOf(real: string): string[] {
    const entries = statOf(real)?.isDirectory() ? readdirSync(real) : [];
    must((this.#namesLeft -= entries.length) >= 0);
    return entries;
  }

  needs(need: Need): void {
    this.#needs.push(need);
  }

  /** Puts off a check until all the quick ones have passed. */
  later(check: () => Promise<void>): void {
    this.#slowChecks.push(check);
  }

  async verify(): Promise<void> {
    for (const check of this.#slowChecks) await check();
    const answers = await this.#workspace.grants?.(this.#needs);
    must(!answers?.includes(false));
  }

  #counted(folder: string, path: string): string {
    // Node reads a name that is not UTF-8 with U+FFFD in it, and would then take the file for missing.
    must(--this.#namesLeft >= 0 && !path.includes("\ufffd"));
    must(path.split("/").length <= MAX_PATH_DEPTH);
    return pathFrom(folder, path);
  }

  /** A folder's entry, which is not followed if it is a link. */
  #namesEntry(name: string): void {
    this.needs(metadataOf(resolve(this.#counted(this.root, name))));
  }

  #eachBelow({ name, real }: Place, visit: (entry: Entry) => void): void {
    if (statOf(real)?.isDirectory()) this.later(() => this.#walk(name, visit));
  }

  async #walk(start: string, visit: (entry: Entry) => void): Promise<void> {
    // A walk leaves out .git, which grep and find do not.
    const enterGit = async (folder: string) => {
      const name = folder === "" ? ".git" : `${folder.replace(/\/$/, "")}/.git`;
      if (!statOf(join(this.root, name))) return;
      must(this.names(this.root, name).name === name);
      await this.#walk(name, visit);
    };
    await enterGit(start);
    const walk = new Walk({ root: this.root }, { includeIgnored: true }, this.signal);
    for await (const batch of walk.batches(start, NAMES_PER_TURN)) {
      for (const entry of batch) {
        visit(entry);
        if (entry.name.endsWith("/")) await enterGit(entry.name);
      }
    }
    must(!walk.stopped && walk.unreadable === 0);
  }
}
