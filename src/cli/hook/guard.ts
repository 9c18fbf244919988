/** Holds the paths that an action mentions against those that are guarded. */
import { dirname, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { follow, nameWithin, statOf, withHome } from "../../evidence/workspace/paths.js";
import type { Action } from "../../facilities/review/assessment.js";
import type { ToolDescription } from "../../facilities/review/options.js";
import { UNKNOWN } from "../../facilities/review/rules/scan/expander.js";
import { attempt } from "../../support/attempt.js";
import { mentionsIn } from "./mentions.js";

const MAX_MENTIONS = 10_000;
const AFTER_UNKNOWN = new RegExp(`^.*${UNKNOWN}[^/]*/?(.*)`, "s");

/** Why the action, started in `folder`, must be left to the person. Nothing, if it names no guarded path. */
export function threatOf(
  action: Action,
  description: ToolDescription | undefined,
  folder: string,
  guarded: readonly string[],
): string | undefined {
  const mentions = mentionsIn(action, description, folder);
  if (!mentions || mentions.length > MAX_MENTIONS) {
    return "it is too large or cannot be parsed, so it might change this hook.";
  }
  const targets = guarded.map((path) => {
    const forms = formsOf(path);
    return { path, forms, folders: statOf(path) ? forms.flatMap(foldersAbove) : [] };
  });
  for (const mention of mentions) {
    const path = resolve(mention.folder, withHome(mention.path));
    // Many harmless commands name "." or "..", and few name another folder that holds the rig.
    const isTree = mention.isTree ?? nameWithin(path, mention.folder) === undefined;
    const written = formsOf(path);
    const matches = globOf(path);
    const isNamed = (place: string) => written.includes(place) || matches(place);
    const isEntered = (place: string) => written.some((form) => form.startsWith(place + sep));
    const target = targets.find(
      ({ forms, folders }) =>
        forms.some(isNamed) || forms.some(isEntered) || (isTree && folders.some(isNamed)),
    );
    if (target) return `it may change ${target.path}, on which this hook depends.`;
  }
  return undefined;
}

/** Of a path with an unknown part, only what comes after that part can be matched. */
function globOf(path: string): (place: string) => boolean {
  const [, tail] = AFTER_UNKNOWN.exec(path) ?? [];
  if (tail === undefined ? !/[*?[]/.test(path) : !/\w/.test(tail)) return () => false;
  const globs = tail === undefined ? formsOf(path) : [`**/${tail}`];
  // To a shell, "*" leaves out hidden names.
  const matches = picomatch(globs, { dot: globs[0]!.includes("**"), nocase: true });
  return (place) => matches(place);
}

/** As written and with links followed, in lower case, which some file systems do not tell apart. */
function formsOf(path: string): string[] {
  return [path, attempt(() => follow(path)) ?? path].map((form) => form.toLowerCase());
}

function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}
