import { lstatSync, readlinkSync, statSync, type Dirent, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { ReadWorkspace } from "../../definition/evidence-tool.js";
import { contentOf, isGranted, metadataOf, onlyGranted, REFUSED } from "../workspace/access.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { locate, locateEntry, type Place } from "../workspace/paths.js";
import { readText } from "../workspace/read-text.js";
import { fit, leftOut, pathInput, showName, standardTool } from "./standard-tool.js";

/** How far into a file `fromLine` can reach. */
const MAX_SKIPPED_BYTES = 4 << 20;

export const readFile = standardTool({
  name: "read_file",
  description: "Read a text file. Asking for a secret file, such as .env or a private key, ends the review.",
  input: z.object({ path: pathInput, fromLine: z.int().min(1).optional() }),
  prepare: ({ path }) => [contentOf(path)],
  async run({ path, fromLine = 1 }, { readWorkspace }, _signal, budget) {
    const maxBytes = budget.maxBytes + (fromLine > 1 ? MAX_SKIPPED_BYTES : 0);
    const { text, truncated } = await readText(readWorkspace, path, { maxBytes });
    const shown = fromLine > 1 ? linesFrom(text, fromLine, truncated) : text;
    return fit(shown || "[empty]", budget, truncated);
  },
});

export const listDir = standardTool({
  name: "list_dir",
  description: 'List a directory. A directory\'s name ends in "/"; links and special files are marked.',
  input: z.object({ path: pathInput }),
  prepare: ({ path }) => [metadataOf(path)],
  async run({ path }, { readWorkspace }, _signal, budget) {
    const folder = locate(readWorkspace.root, path).real;
    const entries = await readdir(folder, { withFileTypes: true });
    const shown = await onlyGranted(readWorkspace, entries, ({ name }) => metadataOf(join(folder, name)));
    const listing = shown.map(showEntry).sort().join("\n");
    return fit(listing + leftOut({ [REFUSED]: entries.length - shown.length }) || "[empty]", budget);
  },
});

export const stat = standardTool({
  name: "stat",
  description:
    "Show whether a path exists, with its type, size, mode and time of last change. Safe for secret files and for links.",
  input: z.object({ path: pathInput }),
  prepare: ({ path }) => [{ ...metadataOf(path), noFollow: true }],
  async run({ path }, { readWorkspace }, _signal, budget) {
    const { real } = locateEntry(readWorkspace.root, path);
    const own = lstatSync(real);
    return fit(
      JSON.stringify(own.isSymbolicLink() ? await linkFacts(readWorkspace, real) : factsOf(own)),
      budget,
    );
  },
});

function factsOf(stats: Stats) {
  const mode = (stats.mode & 0o7777).toString(8);
  return { type: typeOf(stats), size: stats.size, mode, modified: stats.mtime };
}

/** Nothing is told of a target that the tool could not have been asked about. */
async function linkFacts(workspace: ReadWorkspace, link: string): Promise<object> {
  const own = { type: "symlink", linksTo: readlinkSync(link) };
  let target: Place;
  try {
    target = locate(workspace.root, link);
  } catch (error) {
    if (error instanceof EvidenceMiss) throw error;
    return { ...own, target: "outside the workspace" };
  }
  if (!(await isGranted(workspace, metadataOf(target.real)))) return { ...own, target: REFUSED };
  const stats = statSync(target.real, { throwIfNoEntry: false });
  return stats ? { ...factsOf(stats), linksTo: target.name || "." } : { ...own, target: "missing" };
}

function linesFrom(text: string, first: number, goesOn: boolean): string {
  const lines = text.split("\n");
  if (first <= lines.length) return lines.slice(first - 1).join("\n");
  throw new EvidenceMiss(
    goesOn ? `Only the first ${lines.length} lines can be read` : `It ends at line ${lines.length}`,
  );
}

function typeOf(entry: Stats | Dirent): string {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "directory";
  if (entry.isSymbolicLink()) return "symlink";
  if (entry.isFIFO()) return "fifo";
  return entry.isSocket() ? "socket" : "device";
}

function showEntry(entry: Dirent): string {
  const name = showName(entry.name);
  if (entry.isFile()) return name;
  return entry.isDirectory() ? `${name}/` : `${name} (${typeOf(entry)})`;
}
