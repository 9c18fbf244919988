/** The files and folders that decide what the hook approves. */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { realOf, statOf } from "../../evidence/workspace/paths.js";
import type { Store } from "../../journal/store.js";
import { packageFile } from "../../support/package-file.js";
import { ledgersFolder } from "./ledger.js";

const CLAUDE_SETTINGS = ["settings.json", "settings.local.json", "hooks", "plugins"];
const CODEX_SETTINGS = ["hooks.json", "config.toml", "hooks", "plugins"];
const MANAGED_SETTINGS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode", "/etc/codex"];
const SQLITE_ENDINGS = ["", "-wal", "-shm", "-journal"];

const SCRIPT = /\.[cm]?[jt]s$/;
const QUOTED_NAME = /(?<=["'`])[^"'`\n]{1,256}(?=["'`])/g;
const IMPORTED_PACKAGE = /(?:from|import|require)[\s(]*["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/g;
const IMPLIED_ENDINGS = ["", ".js", ".ts", ".json", "/index.js", "/index.ts"];

export function guardedPaths(module: string, { place }: Store, folders: readonly string[]): string[] {
  return [
    ...sourcesOf(module),
    ...[dirname(module), process.cwd()].map((folder) => join(folder, ".env")),
    ...(typeof place === "object" ? SQLITE_ENDINGS.map((ending) => place.file + ending) : []),
    ...settingsIn([homedir(), ...folders]),
    ledgersFolder(),
    resolve(fileURLToPath(packageFile(""))),
  ];
}

function settingsIn(folders: readonly string[]): string[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env;
  const inEach = (name: string, moved: string | undefined, files: string[]) =>
    [...folders.map((folder) => join(folder, name)), ...(moved ? [moved] : [])].flatMap((folder) =>
      files.map((file) => resolve(folder, file)),
    );
  return [
    ...inEach(".claude", CLAUDE_CONFIG_DIR, CLAUDE_SETTINGS),
    ...inEach(".codex", CODEX_HOME, CODEX_SETTINGS),
    ...MANAGED_SETTINGS,
  ];
}

/** The module, each file that a string in it names (an import, or a file of rules), theirs in turn, and their packages. */
function sourcesOf(module: string): Set<string> {
  const found = new Set([module]);
  for (const file of found) {
    if (!SCRIPT.test(file) || !statOf(file)?.isFile()) continue;
    const text = readFileSync(file, "utf8");
    const folder = dirname(realOf(file));
    for (const name of new Set(text.match(QUOTED_NAME))) {
      const spellings = [...IMPLIED_ENDINGS.map((ending) => name + ending), name.replace(/js$/, "ts")];
      const paths = spellings.flatMap((spelling) => [resolve(folder, spelling), resolve(spelling)]);
      for (const path of paths) if (statOf(path)?.isFile()) found.add(path);
    }
    for (const [, name] of text.matchAll(IMPORTED_PACKAGE)) {
      for (const path of placesOfPackage(name!, folder)) found.add(path);
    }
  }
  return found;
}

/** Where it is installed, and each nearer place where another could be put in its way. */
function placesOfPackage(name: string, folder: string): string[] {
  const place = join(folder, "node_modules", name);
  return statOf(place) || dirname(folder) === folder
    ? [place]
    : [place, ...placesOfPackage(name, dirname(folder))];
}
