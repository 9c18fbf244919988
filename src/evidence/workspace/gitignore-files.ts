/** The .gitignore files that govern a workspace. Names are paths from its root, and a folder's ends in a slash. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../support/attempt.js";
import { gitignore, type Ignore } from "./gitignore.js";
import { nameWithin } from "./paths.js";
import { DEFAULT_READ_BYTES, readRawText } from "./read-text.js";

/** One file's opinion of a name. */
export type Rules = (name: string) => ReturnType<Ignore["test"]>;

/** The nearest file that has an opinion decides. */
export function isIgnored(name: string, nearestFirst: readonly Rules[]): boolean {
  for (const test of nearestFirst) {
    const { ignored, unignored } = test(name);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The file in the folder whose name is `prefix`, if there is one. */
export function rulesIn(root: string, prefix: string): Rules[] {
  return read(join(root, prefix), (name) => name.slice(prefix.length));
}

/** The files above the folder `start`, nearest first, up to the top of the repository that holds the workspace. */
export function rulesAbove(root: string, start: string): Rules[] {
  const names = start === "" ? [] : start.split("/");
  const prefixes = names.map((_, depth) =>
    names
      .slice(0, depth)
      .map((name) => `${name}/`)
      .join(""),
  );
  const rules = [
    ...prefixes.reverse().flatMap((prefix) => rulesIn(root, prefix)),
    ...foldersAbove(root).flatMap((folder) => {
      const lead = `${nameWithin(folder, root)}/`;
      return read(folder, (name) => lead + name);
    }),
  ];
  // Whoever asks for an ignored folder by name, or works in one, wants to see into it.
  const own = start && `${start}/`;
  return rules.filter((test) => !test(own).ignored);
}

function foldersAbove(root: string): string[] {
  const folders: string[] = [];
  let folder = root;
  while (!existsSync(join(folder, ".git"))) {
    if (dirname(folder) === folder) return [];
    folder = dirname(folder);
    folders.push(folder);
  }
  return folders;
}

function read(folder: string, fromFolder: (name: string) => string): Rules[] {
  const file = attempt(() => readRawText(join(folder, ".gitignore"), DEFAULT_READ_BYTES));
  if (!file) return [];
  const matcher = gitignore(file.text, { ignorecase: false });
  return [(name) => matcher.test(fromFolder(name))];
}
