/** Work that git's status and diff pass over in silence, and that would therefore look safe to delete. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { ReadWorkspace } from "../../definition/evidence-tool.js";
import { attempt } from "../../support/attempt.js";
import { metadataOf, onlyGranted } from "../workspace/access.js";
import { missText } from "../workspace/miss.js";
import { locate } from "../workspace/paths.js";
import { Repository, STATUS } from "./repository.js";
import { showName } from "./standard-tool.js";

const MAX_INDEX_BYTES = 32 << 20;
const MAX_SUBMODULES = 16;
/** An entry of the index is a tag, a mode, an id, a stage and a name. */
const SUBMODULE = /^. 160000 /;
const UNWATCHED = /^[a-zS] /;

interface Search {
  readonly signal: AbortSignal;
  submodulesLeft: number;
}

/** One line for each, of those that lie in or around the path `within`. */
export function blindSpots(
  repository: Repository,
  workspace: ReadWorkspace,
  within: string,
  signal: AbortSignal,
): Promise<string[]> {
  return notesOn(repository, workspace, within, { signal, submodulesLeft: MAX_SUBMODULES });
}

async function notesOn(
  repository: Repository,
  workspace: ReadWorkspace,
  within: string,
  search: Search,
): Promise<string[]> {
  const { root } = workspace;
  const index = await repository.list(["ls-files", "--stage", "-v", "-z"], MAX_INDEX_BYTES);
  if (index.truncated) return ["[too many files to tell whether git passes over any uncommitted work]"];
  const nameOf = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const entries = index.entries.filter(
    (entry) => holds(within, nameOf(entry)) || holds(nameOf(entry), within),
  );
  const notes: string[] = [];

  if (await isIgnored(repository, within)) {
    notes.push(
      `[git ignores ${showName(within) || "this workspace"}: new files there are not shown, and git cannot restore them]`,
    );
  } else if (entries.length === 0 && (within || repository.prefix) !== "") {
    notes.push(`[git tracks nothing in ${showName(within) || "this workspace"}]`);
  }
  const unwatched = entries.filter((entry) => UNWATCHED.test(entry) && existsSync(join(root, nameOf(entry))));
  if (unwatched.length > 0) {
    notes.push(`[git is told to overlook ${unwatched.length} of the files, so changes to them are unknown]`);
  }
  const submodules = entries.filter((entry) => SUBMODULE.test(entry)).map(nameOf);
  const granted = new Set(await onlyGranted(workspace, submodules, (name) => metadataOf(join(root, name))));
  for (const name of submodules) {
    const state = granted.has(name) ? await stateOf(root, name, search) : "unknown";
    const subject = granted.has(name) ? `the submodule ${showName(name)}` : "a submodule";
    if (state === "changed") notes.push(`[${subject} has uncommitted work, which is not shown]`);
    if (state === "unknown") notes.push(`[it is unknown whether ${subject} has uncommitted work]`);
  }
  return notes;
}

function holds(folder: string, name: string): boolean {
  return folder === "" || name === folder || name.startsWith(`${folder}/`);
}

async function isIgnored(repository: Repository, within: string): Promise<boolean> {
  if (within === "" && repository.prefix === "") return false;
  return (await repository.run(["check-ignore", "--no-index", "--", `./${within}`])).text !== "";
}

/** A submodule is opened as a repository of its own, so that its configuration is disarmed too. */
async function stateOf(root: string, name: string, search: Search): Promise<"clean" | "changed" | "unknown"> {
  const folder = join(root, name);
  if (attempt(() => locate(root, name).real) !== folder) return "unknown";
  if (!existsSync(folder) || attempt(() => readdirSync(folder).length) === 0) return "clean";
  if (search.submodulesLeft-- <= 0) return "unknown";
  try {
    const submodule = await Repository.openWithoutFilters(folder, search.signal);
    if (submodule.prefix !== "") return "unknown";
    const status = await submodule.run(STATUS);
    if (status.text !== "") return "changed";
    return (await notesOn(submodule, { root: folder }, "", search)).length > 0 ? "unknown" : "clean";
  } catch (error) {
    if (missText(error) === undefined) throw error;
    return "unknown";
  }
}
