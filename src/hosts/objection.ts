import { EvidenceError } from "../errors.js";
import type { Verdict } from "../facilities/review/assessment.js";

const EXPLANATIONS: Record<Verdict["reason"], string> = {
  approved: "it was approved",
  policy: "it is too risky to approve unasked",
  refused: "the user rejected this same action earlier",
  stale: "the workspace or the user's instructions changed during the review",
  too_large: "it is too large to review",
  breaker: "the reviewing model is failing",
  unavailable: "the review could not be completed",
};

/** Why an action may not simply run, in words for a person or for the agent. No provider's text gets into it. */
export function objectionOf({ reason, assessment, error }: Verdict, reader: "person" | "agent"): string {
  const cause = error?.cause instanceof EvidenceError ? error.cause.message : error?.reason;
  const detail = reason === "policy" ? assessment?.rationale : cause;
  const advice = reader === "agent" && "Do not work around this. Choose a safer way, or ask the user.";
  return [`Not approved automatically: ${EXPLANATIONS[reason]}.`, detail && `(${detail})`, advice]
    .filter(Boolean)
    .join(" ");
}
