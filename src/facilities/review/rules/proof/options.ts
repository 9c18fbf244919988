import { parseArgs } from "node:util";
import type { Environment } from "../findings.js";
import { names } from "../names.js";
import type { Options } from "./programs.js";
import { must, type Reach } from "./reach.js";
import type { Argument } from "./words.js";

/** Where a program is started. */
export interface Site {
  readonly folder: string;
  readonly reach: Reach;
  readonly environment: Environment;
}

export interface CommandLine {
  readonly options: readonly { readonly name: string; readonly value: string | undefined }[];
  readonly operands: readonly Argument[];
  /** Options and values after the first operand, which BSD programs take for operands. */
  readonly late: readonly Argument[];
}

/** Throws for an option that is not listed, and for a glob that would expand anywhere but among the operands. */
export function commandLineOf(args: readonly Argument[], listed: Options): CommandLine {
  const flags = names(listed.flags);
  const valued = names(listed.valued);
  const { tokens } = parseArgs({
    args: args.map(({ text }) => text),
    options: Object.fromEntries([...valued].map((name) => [name.replace(/^-+/, ""), { type: "string" }])),
    strict: false,
    tokens: true,
  });
  const options = tokens.flatMap((token) => {
    const { text } = args[token.index]!;
    if (token.kind === "option-terminator") must(text === "--");
    if (token.kind !== "option") return [];
    const { rawName: name, value } = token;
    if (valued.has(name)) must(value !== undefined);
    // "-5c" has a meaning of its own to tail, so a number stands alone.
    else if (/^-\d$/.test(name) && flags.has("-0")) must(/^-\d+$/.test(text));
    else must(flags.has(`${name}=`) || (flags.has(name) && value === undefined));
    return [{ name, value }];
  });
  const positions = new Set(tokens.filter(({ kind }) => kind === "positional").map(({ index }) => index));
  must(args.every(({ matches }, index) => matches.length === 0 || positions.has(index)));
  const first = Math.min(...positions);
  return {
    options,
    operands: args.filter((_, index) => positions.has(index)),
    late: args.filter((_, index) => index > first && !positions.has(index)),
  };
}

export function pathsOf(args: readonly Argument[]): string[] {
  return args.flatMap(({ text, matches }) => [text, ...matches]);
}
