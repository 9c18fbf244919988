/** What the journal keeps of a verdict, and of a person's answer. */
import { answerTo } from "../../conversation/consent.js";
import type { JournalRecord, Reviewed } from "../../journal/records.js";
import { snapshotData } from "../../transcript/snapshot.js";
import type { FacilityLoop, FacilitySession } from "../facility.js";
import type { Action, Assessment, Verdict } from "./assessment.js";
import { snapshotAction, workspaceKey, type Case } from "./case.js";
import { redactedData } from "./redacted.js";

const INPUT_BYTES = 4096;
const TEXT_LENGTH = 2000;

export interface PersonsAnswer {
  readonly approved: boolean;
  /** In their words. The reviewer is shown it. */
  readonly reason?: string;
  /** With an approval: this very tool and input pass by rule from now on, in this session and workspace. */
  readonly always?: boolean;
}

export function recordsOf(review: Case, verdict: Verdict): JournalRecord[] {
  const { id, session, loop, action, deed, callKey, workspace, findings } = review;
  const { decision, reason, rule, limit, runId, assessment, error } = verdict;
  const { toolName, toolCallId } = action;
  const grounds = { reason, rule, limit, runId, assessment: assessment && withoutSecrets(assessment) };
  const reviewed: Reviewed = {
    type: "Reviewed",
    reviewId: id,
    loopId: loop.id,
    at: new Date().toISOString(),
    toolName,
    toolCallId,
    deed,
    input: storedInput(
      findings.writes?.isSecret ? session.state.tools.onlyPathOf(action) : keptInput(session, action),
    ),
    decision,
    ...grounds,
    failure: error?.reason,
    writes: findings.writes && {
      workspace: workspaceKey(workspace),
      file: findings.writes.file,
      isNew: !findings.writes.exists,
      isSecret: findings.writes.isSecret,
    },
    fills: findings.fills && { workspace: workspaceKey(workspace), files: findings.fills },
  };
  const records: JournalRecord[] = [reviewed];
  // A refusal stands by itself, and must give way when the person changes their mind.
  if (decision === "ask" && reason !== "refused" && callKey !== undefined) {
    records.push({ type: "Asked", key: callKey, loopId: loop.id, toolCallId, verdict: grounds });
  }
  return snapshotData(records, "The verdict") as JournalRecord[];
}

export function recordAnswer(
  session: FacilitySession,
  loop: FacilityLoop,
  given: Action,
  answer: PersonsAnswer,
): Promise<void> {
  const { action } = snapshotAction(given);
  const record = {
    type: "Answered",
    loopId: loop.id,
    ...answerTo(action, answer),
    input: storedInput(keptInput(session, action)),
    ...(answer.approved && answer.always && { always: workspaceKey(session.workspace()) }),
  } as const;
  return loop.write([Object.freeze(record)], true);
}

/** A call's input as it may be stored or shown later: of a write to a secret file, only the path. */
export function keptInput(session: FacilitySession, call: Pick<Action, "toolName" | "input">): unknown {
  const { files, tools } = session.state;
  const isSecret = tools.namesSecret(call, session.workspace()) || files.wroteSecret(call);
  return isSecret ? tools.onlyPathOf(call) : call.input;
}

function storedInput(input: unknown): unknown {
  for (let length = INPUT_BYTES; ; length = Math.floor(length * 0.7)) {
    const stored = redactedData(input, length);
    if (Buffer.byteLength(JSON.stringify(stored)) <= INPUT_BYTES) return stored;
  }
}

/** A schema of the user's own may add fields, at any depth. */
function withoutSecrets({
  risk,
  authorization,
  categories,
  recommendation,
  ...free
}: Assessment): Assessment {
  const fields = Object.entries(free).map(([name, value]) => [name, redactedData(value, TEXT_LENGTH)]);
  return { ...(Object.fromEntries(fields) as typeof free), risk, authorization, categories, recommendation };
}
