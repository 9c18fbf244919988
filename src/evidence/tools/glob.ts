import picomatch from "picomatch";
import { z } from "zod";
import { metadataOf } from "../workspace/access.js";
import { locate } from "../workspace/paths.js";
import { compile, Findings, includeIgnored, pattern, withinTimeLimit } from "./search.js";
import { showName, standardTool } from "./standard-tool.js";
import { Walk, type Entry } from "./walk.js";

/** To picomatch these make a group. To a shell, and in a route such as app/(auth), they are a part of a name. */
const PLAIN_PARENTHESES = /(?<![@!?*+\\])\(([^()|]*)\)/g;
const WILDCARD = /^!|[*?[{|\\]|[@!+]\(/;

export const glob = standardTool({
  name: "glob",
  description: 'Find files and folders by a glob pattern, such as "src/**/*.ts".',
  input: z.object({ pattern, includeIgnored }),
  prepare: (input) => [metadataOf(split(input.pattern).base)],
  async run(input, { readWorkspace }, signal, budget) {
    const { base, rest } = split(input.pattern);
    const start = locate(readWorkspace.root, base).name;
    const matches = compile(() => picomatch(readingsOf(rest || "**"), { dot: true }));
    const skipped = start === "" ? 0 : start.length + 1;
    const matchesEntry = (path: string) =>
      matches(path) || (path.endsWith("/") && matches(path.slice(0, -1)));
    const isMatch = ({ name }: Entry) => (name === start ? rest === "" : matchesEntry(name.slice(skipped)));
    const walk = new Walk(
      readWorkspace,
      { includeIgnored: input.includeIgnored, metadataOnly: true },
      signal,
    );
    const findings = new Findings(walk, budget);
    for await (const batch of walk.batches(start, 1024)) {
      for (const { name } of withinTimeLimit(() => batch.filter(isMatch))) findings.add(showName(name));
      if (findings.isFull) break;
    }
    return findings.report();
  },
});

/** The folder that a pattern starts in, and the pattern within it. */
function split(text: string): { base: string; rest: string } {
  const wildcard = text.search(WILDCARD);
  if (wildcard < 0) return { base: text, rest: "" };
  const end = text.lastIndexOf("/", wildcard) + 1;
  return { base: text.slice(0, end) || ".", rest: text.slice(end) };
}

/** Brackets may be a set of characters, or a part of a name such as app/[...slug]. */
function readingsOf(text: string): string[] {
  const asSets = text.replace(PLAIN_PARENTHESES, "\\($1\\)");
  return text.startsWith("!") ? [asSets] : [asSets, asSets.replace(/(?<!\\)[[\]]/g, "\\$&")];
}
