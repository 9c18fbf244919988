import { lstatSync, statSync, type Dirent, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { z } from "zod";
import { EvidenceMiss } from "../workspace/miss.js";
import { locate } from "../workspace/paths.js";
import { readText } from "../workspace/read-text.js";
import { fit, pathInput, showName, standardTool } from "./standard-tool.js";

/** How far into a file `fromLine` can reach. */
const MAX_SKIPPED_BYTES = 4 << 20;

export const readFile = standardTool({
  name: "read_file",
  description: "Read a text file. Asking for a secret file, such as .env or a private key, ends the review.",
  input: z.object({ path: pathInput, fromLine: z.int().min(1).optional() }),
  prepare: ({ path }) => [{ kind: "fs.read", path }],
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
  prepare: ({ path }) => [{ kind: "fs.read", path, metadataOnly: true }],
  async run({ path }, { readWorkspace }, _signal, budget) {
    const entries = await readdir(locate(readWorkspace.root, path).real, { withFileTypes: true });
    return fit(entries.map(showEntry).sort().join("\n") || "[empty]", budget);
  },
});

export const stat = standardTool({
  name: "stat",
  description:
    "Show whether a path exists, with its type, size, mode and time of last change. Safe for secret files.",
  input: z.object({ path: pathInput }),
  prepare: ({ path }) => [{ kind: "fs.read", path, metadataOnly: true }],
  run({ path }, { readWorkspace }, _signal, budget) {
    const { given, name } = locate(readWorkspace.root, path);
    const own = lstatSync(given);
    const stats = own.isSymbolicLink() ? (statSync(given, { throwIfNoEntry: false }) ?? own) : own;
    const facts = {
      type: typeOf(stats),
      linksTo: own.isSymbolicLink() ? name || "." : undefined,
      size: stats.size,
      mode: (stats.mode & 0o7777).toString(8),
      modified: stats.mtime,
    };
    return fit(JSON.stringify(facts), budget);
  },
});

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
