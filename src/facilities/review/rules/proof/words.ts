/** What a program gets for a word, where every shell agrees on that. */
import type { Word, WordPart } from "unbash";
import { statOf } from "../../../../evidence/workspace/paths.js";
import { must, type Reach } from "./reach.js";

/** Outside quotes, all that some shell gives a meaning must be escaped. "{}" and the "~" of HEAD~1 have none. */
const PLAIN_BARE = /^(?:\\.|\{\}|(?<=[\w^])~|[^\\$`~{}[\]()*?"'<>|&;\s])*$/u;
const PLAIN_IN_QUOTES = /^(?:\\.|\$(?=$|[\\|)/ ])|[^\\$`"])*$/su;
const SIMPLE_WILDCARD = /^(?:[*?]|\[[!^]?[\w.-]+\])$/;
const WILDCARD = "\0";

export interface Argument {
  /** What the program gets if the word is no glob, or matches nothing. */
  readonly text: string;
  /** At least every path that it matches. */
  readonly matches: readonly string[];
}

export function argumentOf(word: Word, folder: string, reach: Reach): Argument {
  const pattern = patternOf(word);
  return { text: word.value, matches: pattern.includes(WILDCARD) ? expand(pattern, folder, reach) : [] };
}

export function literalOf(word: Word): string {
  must(!patternOf(word).includes(WILDCARD));
  return word.value;
}

function patternOf(word: Word): string {
  // To zsh, "=ls" is the path of ls.
  must(!/^=\w/.test(word.text));
  if (word.parts) return word.parts.map(patternOfPart).join("");
  must(PLAIN_BARE.test(word.text));
  return word.value;
}

function patternOfPart(part: WordPart): string {
  switch (part.type) {
    case "SingleQuoted":
      return part.value;
    case "DoubleQuoted":
      must(PLAIN_IN_QUOTES.test(part.text.slice(1, -1)));
      return part.parts.map(quotedText).join("");
    case "Glob":
      must(SIMPLE_WILDCARD.test(part.text));
      return WILDCARD;
    default:
      must(part.type === "Literal" && PLAIN_BARE.test(part.text));
      return part.value;
  }
}

function quotedText(part: WordPart): string {
  must(part.type === "Literal");
  return part.value;
}

/** What "?" and brackets match depends on the locale, so each counts as a "*", and case is ignored. */
function expand(pattern: string, folder: string, reach: Reach): string[] {
  // To some shells "**" is a whole tree, and some normalize what is not ASCII.
  must(!pattern.includes(WILDCARD.repeat(2)) && !/\P{ASCII}/u.test(pattern));
  let paths = [""];
  for (const [index, segment] of pattern.split("/").entries()) {
    const parents = index === 0 ? paths : paths.map((path) => `${path}/`);
    paths = parents.flatMap((parent) => {
      if (!segment.includes(WILDCARD)) return [parent + segment];
      const { real } = reach.names(folder, parent);
      // Only some shells leave out "." and "..".
      const entries = statOf(real)?.isDirectory() ? [".", "..", ...reach.entriesOf(real)] : [];
      return entries.filter((name) => mayMatch(segment, name)).map((name) => parent + name);
    });
  }
  for (const path of paths) must(!/^[-+]|\ufffd/.test(path));
  return paths;
}

function mayMatch(segment: string, name: string): boolean {
  if (name.startsWith(".") && !segment.startsWith(".")) return false;
  const pieces = segment.toLowerCase().split(WILDCARD);
  const text = name.toLowerCase();
  return (
    text.startsWith(pieces[0]!) &&
    text.endsWith(pieces.at(-1)!) &&
    pieces.every((piece) => text.includes(piece))
  );
}
