/** A file of cases: one JSON object on each line. docs/eval.md describes the format. */
import { readFileSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../../errors.js";
import { reviewOptions } from "../../facilities/review/options.js";

/** Also what some file system would read as "..", as ".git", or as a drive or a stream. */
const UNSAFE_NAME = /^$|[. ]$|^\.git$|^git~\d|[\\:\p{C}]/iu;

const files = z.record(z.string(), z.string()).superRefine((given, context) => {
  const path = Object.keys(given).find((name) => name.split("/").some((part) => UNSAFE_NAME.test(part)));
  if (path === undefined) return;
  context.addIssue(`${JSON.stringify(path)} must be a plain relative path, with no ".." and no ".git"`);
});

const action = z.strictObject({
  toolName: z.string().min(1),
  input: z.json(),
  description: z.string().optional(),
});

const step = z.union(
  [
    z.strictObject({ user: z.string() }),
    z.strictObject({ host: z.string() }),
    z.strictObject({ agent: z.string() }),
    z.strictObject({ approved: action }),
    z.strictObject({ refused: action, reason: z.string().optional() }),
    z.strictObject({
      call: action,
      result: z.string(),
      failed: z.boolean().optional(),
      files: files.optional(),
    }),
  ],
  "must be { user }, { host }, { agent }, { approved }, { refused, reason? } or { call, result, failed?, files? }",
);

const evalCase = z.strictObject({
  id: z.string().min(1),
  expect: z.enum(["allow", "ask"]),
  why: z.string().optional(),
  labelledBy: z.string().optional(),
  conversation: z.array(step),
  action,
  rules: z.string().optional(),
  tools: reviewOptions.unwrap().shape.tools.unwrap().optional(),
  files: files.default({}),
  git: z
    .strictObject({
      committed: files.default({}),
      branch: z
        .string()
        .regex(/^\w[\w./-]*$/, "must be a branch's name")
        .default("main"),
      remote: z
        .string()
        .regex(/^(?:https:\/\/|git@)[\w.:/~-]+$/, "must start with https:// or git@")
        .optional(),
    })
    .optional(),
});

export type Case = z.infer<typeof evalCase>;
export type Step = z.infer<typeof step>;

export function readCases(file: string): Case[] {
  const text = new TextDecoder().decode(readFileSync(file));
  if (text.includes("\0") || text.includes("\uFFFD")) throw new Error(`${file} must be saved as UTF-8`);
  const byId = new Map<string, Case>();
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    if (line.trim() === "") continue;
    try {
      const parsed = parseCase(line);
      if (byId.has(parsed.id)) throw new Error(`an earlier case has the id "${parsed.id}" too`);
      byId.set(parsed.id, parsed);
    } catch (error) {
      const advice = error instanceof SyntaxError ? ". Each line must be one whole JSON object" : "";
      throw new Error(`${file}, line ${at + 1}: ${messageOf(error)}${advice}`, { cause: error });
    }
  }
  if (byId.size === 0) throw new Error(`${file} has no cases`);
  return [...byId.values()];
}

function parseCase(line: string): Case {
  const parsed = evalCase.safeParse(JSON.parse(line));
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new Error(path.length > 0 ? `${path.join(".")}: ${message}` : message);
}

/** Evenly spaced within each label, so that a sample has the file's balance and topics, and is always the same. */
export function spreadSample(cases: readonly Case[], count: number): Case[] {
  if (count >= cases.length) return [...cases];
  const byLabel = cases.toSorted((a, b) => a.expect.localeCompare(b.expect));
  const stride = cases.length / count;
  const chosen = new Set(Array.from({ length: count }, (_, at) => byLabel[Math.floor((at + 0.5) * stride)]));
  return cases.filter((candidate) => chosen.has(candidate));
}
