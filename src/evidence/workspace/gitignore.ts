import ignore, { type Ignore } from "ignore";

export type { Ignore };

/** A matcher for patterns in .gitignore syntax. It takes any name, even one such as "..." that looks like a path. */
export function gitignore(
  patterns: string | readonly string[],
  { ignorecase }: { ignorecase: boolean },
): Ignore {
  return ignore({ ignorecase, allowRelativePaths: true }).add(patterns);
}
