import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { EvidenceMiss } from "../workspace/miss.js";
import { nameWithin } from "../workspace/paths.js";

const NAME = process.platform === "win32" ? "git.exe" : "git";

/**
 * Left to itself, the system would also try the current folder: Windows always, others for a relative entry
 * of PATH. The agent may have written a "git" there, or in the node_modules/.bin that npm puts first.
 */
export function findGit(root: string): string {
  // A worker's variables are case-sensitive even on Windows, where this one is "Path".
  const folders = (process.env.PATH ?? process.env.Path ?? "").split(delimiter).filter(isAbsolute);
  const found = folders.map((folder) => join(folder, NAME)).filter(isProgram);
  const git = found.find((file) => nameWithin(root, file) === undefined) ?? found.at(-1);
  if (!git) throw new EvidenceMiss("git is not installed");
  return git;
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
