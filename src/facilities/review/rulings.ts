/** The verdicts that need no model, in their order. All is read from the journal's fold and the findings. */
import type { Answer } from "../../conversation/consent.js";
import { deepFreeze } from "../../support/data.js";
import type { FacilityLoop, FacilitySession } from "../facility.js";
import type { Action, Assessment, Rule, Verdict } from "./assessment.js";
import { snapshotAction, workspaceKey, type Case, type Ruling } from "./case.js";
import { isNearRefusal } from "./near-refusals.js";
import { describedAs } from "./options.js";
import { limitExceeded } from "./policy.js";

/** What `allowIf` is given when no model was asked. */
const BY_RULE: Assessment = deepFreeze({
  rationale: "A rule allows it.",
  risk: "low",
  authorization: "unknown",
  categories: [],
  recommendation: "allow",
});

/** Nothing, if it is for the model. */
export function ruleOn(review: Case): Ruling | undefined {
  const objection = objectionTo(review);
  if (objection) return { verdict: objection };
  const rule = allowingRule(review);
  if (!rule) return undefined;
  const limit = limitExceeded(review.options, BY_RULE, review.action);
  if (limit) return { verdict: { decision: "ask", reason: "policy", rule, limit } };
  return { verdict: { decision: "allow", reason: "rule", rule }, holds: () => !!allowingRule(review) };
}

/** What makes it an "ask", whatever another rule or a model says. */
export function objectionTo(review: Case): Verdict | undefined {
  const { session, loop, options, action, deed, callKey, findings } = review;
  if (findings.floor) return { decision: "ask", reason: "rule", rule: findings.floor };
  if (loop.root.conversation.consent.standingRefusal(deed)) return { decision: "ask", reason: "refused" };
  if (describedAs(options, action.toolName) === "ask") {
    return { decision: "ask", reason: "rule", rule: "ask_tool" };
  }
  const earlier = callKey === undefined ? undefined : session.state.asks.get(callKey);
  const leave = earlier && standingLeave(review);
  const isAnswered = leave && (leave.toolCallId ?? action.toolCallId) === action.toolCallId;
  return earlier && !isAnswered ? ({ decision: "ask", ...earlier } as Verdict) : undefined;
}

/** Whether a review of this call has ended in an "ask" that stands. */
export function hasAskedAbout(session: FacilitySession, loop: FacilityLoop, given: Action): boolean {
  const { deed, callKey = "" } = snapshotAction(given);
  return Boolean(session.state.asks.get(callKey) ?? loop.root.conversation.consent.standingRefusal(deed));
}

function allowingRule(review: Case): Rule | undefined {
  if (standingLeave(review)) return "always";
  const description = describedAs(review.options, review.action.toolName);
  if (description === "allow") return "allow_tool";
  if (description === "answer") return "answer_tool";
  const rule = review.findings.allow ?? (isFurtherEdit(review) ? "further_edit" : undefined);
  return rule && !isNearRefusal(review) ? rule : undefined;
}

/** "Always" holds for the whole session, which may have several root loops. */
function standingLeave({ session, deed, workspace }: Case): Answer | undefined {
  const consents = session.state.consents;
  const place = workspaceKey(workspace);
  const leave = consents.flatMap((consent) => consent.standingLeave(deed, place) ?? [])[0];
  return leave && !consents.some((consent) => consent.standingRefusal(deed)) ? leave : undefined;
}

function isFurtherEdit({ session, loop, workspace, findings: { writes } }: Case): boolean {
  if (!writes?.isOrdinary) return false;
  const place = { workspace: workspaceKey(workspace), file: writes.file };
  return session.state.files.mayEditAgain(loop.id, place, loop.root.conversation);
}
