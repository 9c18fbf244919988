/** The floor's part on removing the root, the home folder or a repository. */
import { basename, dirname, join, resolve } from "node:path/posix";
import { realOf, statOf } from "../../../../evidence/workspace/paths.js";
import type { FloorRule } from "../findings.js";
import { operandsOf, type Call } from "./calls.js";
import type { Places } from "./places.js";

/** With one of these, `find` removes only some of a tree. */
const NARROWING_TEST =
  /^-(?:i?name|i?path|i?regex|[acm](?:time|min)|newer.*|used|size|empty|user|group|perm|inum|no(?:user|group))$/;

/** The trees that a call removes whole. `next` are the calls after it, to which `find` may hand its names. */
export function wipedBy(call: Call, next: readonly Call[]): string[] {
  const { program, args } = call;
  const has = (option: RegExp) => args.some((arg) => option.test(arg));
  if (program === "rm") return has(/^-[a-zA-Z]*[rR]|^--r/) ? operandsOf(call) : [];
  if (program === "rimraf") return operandsOf(call);
  if (program === "mv") return args.at(-1) === "/dev/null" ? operandsOf(call).slice(0, -1) : [];
  if (program === "rsync") return has(/^--del/) && mirrorsContents(call) ? operandsOf(call).slice(-1) : [];
  if (program !== "find") return [];

  const taker = next.find((other) => !other.startsAnother);
  const isRemoved = taker?.fedFrom === call.fedFrom && /^(?:rm|shred)$/.test(taker.program);
  if (!has(/^-delete$/) && !isRemoved) return [];
  const named = args.filter(
    (_, at) => /^-i?name$/.test(args[at - 1] ?? "") && !/^(?:!|-not)$/.test(args[at - 2] ?? ""),
  );
  if (named.includes(".git") && !has(/^-(?:o|or)$/)) return [".git"];
  if (has(NARROWING_TEST) || (has(/^-maxdepth$/) && has(/^-type$/))) return [];
  const rest = args.filter((arg) => !/^-[HLP]$/.test(arg));
  const end = rest.findIndex((arg) => /^[-(!]/.test(arg));
  return end === 0 ? ["."] : rest.slice(0, end < 0 ? undefined : end);
}

/** Only a source such as "a/" replaces what the target holds, and only if the target is on this machine. */
function mirrorsContents(call: Call): boolean {
  const [source = "", target = ""] = operandsOf(call).slice(-2);
  const isDryRun = call.args.some((arg) => /^-[a-zA-Z]*n|^--dry-run$/.test(arg));
  return /(?:\/|(?:^|\/)\.)$/.test(source) && !target.includes(":") && !isDryRun;
}

export function wipeRule(folder: string, written: string, { root, home }: Places): FloorRule | undefined {
  const given = resolve(folder, written);
  const isAll = /^\*+$/.test(basename(given));
  const tree = isAll ? dirname(given) : given;
  // A link is followed only if the path goes on after it.
  const real = isAll || /\/\.?$/.test(written) ? realOf(tree) : join(realOf(dirname(tree)), basename(tree));
  const holds = (path: string) => [tree, real].some((at) => `${path}/`.startsWith(`${at}/`));
  if (tree === "/" || real === "/") return "wipes_root";
  if (holds(home) || holds(realOf(home))) return "wipes_home";
  if ([tree, real].some((path) => /\/\.git(?:\/(?:objects|refs))?$/i.test(path))) return "wipes_git";
  if (/^\.(?:g|gi|git|\[[!^]\.\]|\?\??)?\*$/.test(basename(tree))) return "wipes_git";
  // "*" leaves out hidden names.
  const takesWorkspace = root !== undefined && holds(isAll ? dirname(root) : root);
  return takesWorkspace && statOf(join(root, ".git")) ? "wipes_git" : undefined;
}
