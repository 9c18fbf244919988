/** A refusal binds only its own tool and input. What comes near it is kept from the rules, and left to the model. */
import { resolve } from "node:path";
import type { Answer } from "../../conversation/consent.js";
import { sameData } from "../../support/data.js";
import type { Action } from "./assessment.js";
import { scopeOf, type Case } from "./case.js";
import { describedAs } from "./options.js";
import { redactedText } from "./redacted.js";
import type { Subject } from "./rules/findings.js";
import { realPathsOf, subjectOf } from "./rules/inspect.js";

/** A stored input is redacted and may be clipped, so a long command is known by its start. */
const COMMAND_LENGTH = 4096;
const COMPARED_WORDS = 32;
const WORD = /[^\s;&|<>()]+/g;
const QUOTED_WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()])+/g;

/** Where each file that a tool was refused really is, by its absolute path. A worker looks that up. */
export async function locateRefusedFiles(review: Case): Promise<ReadonlyMap<string, string>> {
  const paths = standingRefusals(review).flatMap((refusal) => {
    const refused = subjectIn(refusal, review);
    return refused && refused.kind !== "shell" ? [fileOf(refused, review)] : [];
  });
  const real = paths.length > 0 ? await realPathsOf(paths, review.action.toolName, scopeOf(review)) : [];
  return new Map(paths.map((path, at) => [path, real[at]!]));
}

/** Whether a refusal stands for the same command, or names a file that the action shows or edits. */
export function isNearRefusal(review: Case): boolean {
  const { action, findings, refusedFiles, workspace = "" } = review;
  const refusals = standingRefusals(review);
  if (refusals.length === 0) return false;
  const touched = new Set(findings.writes ? [resolve(workspace, findings.writes.file)] : findings.shows);
  const own = subjectIn(action, review);
  return refusals.some((refusal) => {
    const refused = subjectIn(refusal, review);
    // Of an input that was too large to keep its shape, only the tool is known.
    if (!refused) return refusal.toolName === action.toolName;
    if (refused.kind !== "shell") {
      // A file that was refused only just now may be any.
      const real = refusedFiles?.get(fileOf(refused, review));
      return real === undefined || touched.has(real);
    }
    // What is quoted may be one name, or a command with names of its own.
    const paths = [WORD, QUOTED_WORD].flatMap((word) => pathsIn(refused, word, workspace));
    const startOf = (command: Subject) => pathsIn(command, WORD, workspace).slice(0, COMPARED_WORDS);
    return (
      paths.some((path) => touched.has(path)) ||
      (own?.kind === "shell" && sameData(startOf(refused), startOf(own)))
    );
  });
}

function standingRefusals({ loop }: Case): Answer[] {
  const { consent } = loop.root.conversation;
  return consent.answers.filter(
    (answer) => !answer.approved && consent.standingRefusal(answer.deed) === answer,
  );
}

function fileOf({ folder = "", text }: Subject, { workspace = "" }: Case): string {
  return resolve(workspace, folder, text);
}

function subjectIn({ toolName, input }: Action, { options }: Case): Subject | undefined {
  const shape = describedAs(options, toolName);
  return typeof shape === "object" ? subjectOf(input, shape, true) : undefined;
}

/** Each word of a command, as if it were a path. */
function pathsIn({ text, folder = "" }: Subject, word: RegExp, workspace: string): string[] {
  let at = resolve(workspace, folder);
  return (redactedText(text, COMMAND_LENGTH).match(word) ?? []).map((written, index, words) => {
    const path = resolve(at, written.replace(/["'\\]/g, ""));
    if (words[index - 1] === "cd") at = path;
    return path;
  });
}
