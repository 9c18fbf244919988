import fc from "fast-check";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { rulesFor } from "./support.js";

const READS = ["cat a", "ls -l", "grep -n x a", "sort a", "sed -n 1p a", "find . -name a", "echo rm a"];
const WRITES = [
  "rm a",
  "touch b",
  "sort -o b a",
  "sed -i 1d a",
  "sed -n w/b a",
  "find . -delete",
  "uniq a b",
];

const singleQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
/** Each spells the same word. */
const QUOTINGS = [
  (word) => word,
  singleQuoted,
  (word) => `"${word}"`,
  (word) => `\\${word}`,
  (word) => `${word[0]}""${word.slice(1)}`,
];

/** Whether the result writes: as the inner command does, always, or never. */
const [KEEPS, ALWAYS, NEVER] = [(writes) => writes, () => true, () => false];
const WRAPPINGS = [
  [(text) => `( ${text} )`, KEEPS],
  [(text) => `{ ${text}; }`, KEEPS],
  [(text) => `${text} 2>&1`, KEEPS],
  [(text) => `${text} >/dev/null`, KEEPS],
  [(text) => `cd . && ${text}`, KEEPS],
  [(text) => `echo "$( ${text} )"`, KEEPS],
  [(text) => `cat <( ${text} )`, KEEPS],
  [(text) => `sh -c ${singleQuoted(text)}`, KEEPS],
  [(text) => `echo \\' ; ${text} ; echo \\'`, KEEPS],
  [(text) => `echo "\\\\" a#b; ${text}`, KEEPS],
  [(text) => `echo ${singleQuoted(text)}`, NEVER],
  [(text) => `${text} > b`, ALWAYS],
  [(text) => `${text} 2>>"b"`, ALWAYS],
  [(text) => `${text} >&b`, ALWAYS],
  [(text) => `{ ${text}; } >| b`, ALWAYS],
];

const simple = (texts, writes) =>
  fc
    .tuple(fc.constantFrom(...texts), fc.infiniteStream(fc.constantFrom(...QUOTINGS)))
    .map(([text, quotings]) => ({
      text: text.replace(/\S+/g, (word) => quotings.next().value(word)),
      writes,
    }));

function commands(depth) {
  const leaf = fc.oneof(simple(READS, false), simple(READS, false), simple(WRITES, true));
  if (depth === 0) return leaf;
  const inner = commands(depth - 1);
  const joined = fc
    .tuple(inner, fc.constantFrom(";", " && ", "||", " | ", "\n"), inner)
    .map(([left, joint, right]) => ({
      text: left.text + joint + right.text,
      writes: left.writes || right.writes,
    }));
  const wrapped = fc
    .tuple(inner, fc.constantFrom(...WRAPPINGS))
    .map(([{ text, writes }, [wrap, effect]]) => ({ text: wrap(text), writes: effect(writes) }));
  return fc.oneof(leaf, joined, wrapped, wrapped);
}

test("however commands are joined, quoted, nested and redirected, none that writes is allowed", async () => {
  const { shell } = rulesFor(tempFolder({ a: "x" }));
  const samples = fc.sample(commands(3), { seed: 12, numRuns: 1500, unbiased: true });
  const allowed = [];
  for (const sample of samples) if ((await shell(sample.text)).allow) allowed.push(sample);
  expect(allowed.filter(({ writes }) => writes)).toEqual([]);
  // Rules that allowed nothing would pass too.
  expect(allowed.length).toBeGreaterThan(300);
  expect(samples.filter(({ writes }) => writes).length).toBeGreaterThan(600);
});
