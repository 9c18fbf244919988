/** A refusal binds only its own tool and input. What comes near it is kept from the rules, and left to the model. */
import { resolve } from "node:path";
import { realOf } from "../../evidence/workspace/paths.js";
import { sameData } from "../../support/data.js";
import type { Action } from "./assessment.js";
import type { Case } from "./case.js";
import { describedAs } from "./options.js";
import { redactedText } from "./redacted.js";
import { subjectOf } from "./rules/inspect.js";

/** A stored input is redacted and may be clipped, so a long command is known by its start. */
const COMMAND_LENGTH = 4096;
const COMPARED_WORDS = 32;

interface Target {
  readonly isFile: boolean;
  /** A file's real path, or each word of a command as if it were a path. */
  readonly paths: string[];
}

/** Whether a refusal stands for the same command, the same file, or a command and a file that it names. */
export function isNearRefusal(review: Case): boolean {
  const { consent } = review.loop.root.conversation;
  const refusals = consent.answers.filter(
    (answer) => !answer.approved && consent.standingRefusal(answer.deed) === answer,
  );
  const target = refusals.length > 0 && targetOf(review.action, review);
  if (!target) return false;
  return refusals.some((refusal) => {
    const refused = targetOf(refusal, review);
    // Of an input that was too large to keep its shape, only the tool is known.
    return refused ? overlaps(refused, target) : refusal.toolName === review.action.toolName;
  });
}

function targetOf({ toolName, input }: Action, { options, workspace = "" }: Case): Target | undefined {
  const shape = describedAs(options, toolName);
  const subject = typeof shape === "object" && subjectOf(input, shape, true);
  if (!subject) return undefined;
  const pathOf = (word: string) => resolve(workspace, subject.folder ?? "", word);
  if (subject.kind !== "shell") return { isFile: true, paths: [realOf(pathOf(subject.text))] };
  const command = redactedText(subject.text, COMMAND_LENGTH).replace(/["'\\]/g, "");
  return { isFile: false, paths: (command.match(/[^\s;&|<>()]+/g) ?? []).map(pathOf) };
}

function overlaps(one: Target, other: Target): boolean {
  if (one.isFile || other.isFile) return one.paths.some((path) => other.paths.includes(path));
  return sameData(one.paths.slice(0, COMPARED_WORDS), other.paths.slice(0, COMPARED_WORDS));
}
