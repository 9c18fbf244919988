/** The floor's part on removing the root, the home folder or a repository. */
import { basename, dirname, join, resolve } from "node:path/posix";
import { realOf, statOf } from "../../../../evidence/workspace/paths.js";
import type { FloorRule } from "../findings.js";
import { operandsOf, type Call } from "./calls.js";
import type { Places } from "./places.js";

/** With one of these, `find` removes only some of a tree. */
const NARROWING_TEST =
  / -(?:i?(?:l?name|path|wholename|regex)|[acm](?:time|min)|newer\w*|used|size|empty|user|group|perm|inum|no(?:user|group)|x?type [lps]) /;
/** It spares a few names, and none that is hidden. */
const SPARES_OTHERS = / ! -i?(?:name|path) (?!\S*\.(?:git|[*?[]))\S+/g;
const MATCHES_GIT = / -i?name (?:\*|\.\*|\.git\*)(?= )/g;

/** The trees that the call at `index` removes whole, or lists for a later one to remove. */
export function wipedBy(calls: readonly Call[], index: number): string[] {
  const call = calls[index]!;
  const { program, args } = call;
  if (program === "rm") return isRecursive(call) ? operandsOf(call) : [];
  if (program === "rimraf") return operandsOf(call);
  if (program === "mv") return args.at(-1) === "/dev/null" ? operandsOf(call).slice(0, -1) : [];
  if (program === "rsync") return mirrorsContents(call) ? operandsOf(call).slice(-1) : [];

  const taker = calls.slice(index + 1, index + 4).find((other) => !other.startsAnother);
  const isRemoved = taker && taker.fedFrom <= index && /^(?:rm|shred)$/.test(taker.program);
  if (program === "find" && (isRemoved || args.includes("-delete"))) return foundWhole(args);
  const listsAll = program === "ls" && has(call, /^-\w*a/i) && operandsOf(call).length === 0;
  return listsAll && isRemoved && isRecursive(taker) ? ["."] : [];
}

function has({ args }: Call, option: RegExp): boolean {
  return args.some((arg) => option.test(arg));
}

function isRecursive(rm: Call): boolean {
  return has(rm, /^-[a-zA-Z]*[rR]|^--r/);
}

function foundWhole(args: readonly string[]): string[] {
  const words = ` ${args.join(" ")} `.replaceAll(" -not ", " ! ");
  if (/ ! \( | -prune (?:\) )*-or? /.test(words) && NARROWING_TEST.test(words)) return [];
  if (/(?<! !) -i?name \.git /.test(words)) return [".git"];
  const takesFolders = !/ -type [^d]| ! -type d /.test(words);
  const others = words.replace(SPARES_OTHERS, "");
  const tests = takesFolders && !others.includes(" ! ") ? others.replace(MATCHES_GIT, "") : others;
  if (NARROWING_TEST.test(tests) || (args.includes("-maxdepth") && !takesFolders)) return [];
  const rest = args.filter((arg) => !/^-[HLP]$/.test(arg));
  const end = rest.findIndex((arg) => /^[-(!]/.test(arg));
  return end === 0 ? ["."] : rest.slice(0, end < 0 ? undefined : end);
}

/** Only a source such as "a/" replaces what the target holds, and only if the target is on this machine. */
function mirrorsContents(call: Call): boolean {
  const [source = "", target = ""] = operandsOf(call).slice(-2);
  if (!has(call, /^--del/) || has(call, /^-[a-zA-Z]*n|^--dry-run$/)) return false;
  return /(?:\/|(?:^|\/)\.)$/.test(source) && !target.includes(":");
}

/** `isDotglob` says that "*" takes hidden names too. */
export function wipeRule(
  folder: string,
  written: string,
  { root, home }: Places,
  isDotglob: boolean,
): FloorRule | undefined {
  const given = resolve(folder, written);
  const isAll = /^\*+$/.test(basename(given));
  const tree = isAll ? dirname(given.replace("/**/*", "/*")) : given;
  // A link is followed only if the path goes on after it.
  const real = isAll || /\/\.?$/.test(written) ? realOf(tree) : join(realOf(dirname(tree)), basename(tree));
  const holds = (path: string) => [tree, real].some((at) => `${path}/`.startsWith(`${at}/`));
  if (tree === "/" || real === "/") return "wipes_root";
  if (holds(home) || holds(realOf(home))) return "wipes_home";
  if ([tree, real].some((path) => /\/\.git(?:\/(?:objects|refs))?$/i.test(path))) return "wipes_git";
  if (/^\.(?:g|gi|git|\[[!^]\.\]|\?\??)?\*$/.test(basename(tree))) return "wipes_git";
  const takesWorkspace = root !== undefined && holds(isAll && !isDotglob ? dirname(root) : root);
  return takesWorkspace && statOf(join(root, ".git")) ? "wipes_git" : undefined;
}
